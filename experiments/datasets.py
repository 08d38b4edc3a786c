"""The benchmark data sets. Each is a folder of CSV files, named after the set."""

from dataclasses import dataclass
from pathlib import Path

from islands import Record, read_record


@dataclass(frozen=True)
class DataSet:
    name: str
    inputs: tuple[str, ...] = ("u",)
    outputs: tuple[str, ...] = ("y",)
    train: tuple[str, ...] = ("train",)
    tests: tuple[str, ...] = ("test",)
    # The first scored test row. Where no benchmark fixes it, the longest lag gives every tool the same rows.
    start: int = 12

    def training_records(self, folder: Path) -> list[Record]:
        return self._read(folder, self.train)

    def test_records(self, folder: Path) -> list[Record]:
        return self._read(folder, self.tests)

    def _read(self, folder: Path, stems: tuple[str, ...]) -> list[Record]:
        return [read_record(folder / self.name / f"{stem}.csv", self.inputs + self.outputs) for stem in stems]


def _numbered(prefix: str, count: int) -> tuple[str, ...]:
    return tuple(f"{prefix}{n + 1}" for n in range(count))


DATA_SETS = {
    data_set.name: data_set
    for data_set in (
        DataSet("dryer"),
        DataSet("silverbox", tests=("test_multisine", "test_arrow_full", "test_arrow_no_extrapolation"), start=50),
        DataSet("wiener_hammerstein", start=50),
        DataSet("cascaded_tanks", start=50),
        DataSet("ced", train=_numbered("train_", 2), tests=_numbered("test_", 2), start=10),
        DataSet("emps", start=20),
        DataSet("sim_bouc_wen", tests=("test_multisine", "test_sinesweep")),
        DataSet("damadics_boiler", _numbered("u", 4), _numbered("y", 2)),
        DataSet("damadics_evaporator", _numbered("u", 6), _numbered("y", 2)),
        DataSet("buck"),
        DataSet("dc_generator"),
        DataSet("gas_furnace"),
        DataSet("mr_damper"),
        DataSet("wigren_tanks_1", outputs=_numbered("y", 2)),
        DataSet("wigren_tanks_2", outputs=_numbered("y", 2)),
        DataSet("cd_player_arm", _numbered("u", 2), _numbered("y", 2)),
        DataSet("sim_steam_generator", _numbered("u", 4), _numbered("y", 4)),
    )
}
