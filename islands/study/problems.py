"""What a study's runs learn from: data files, or a built-in plant with fresh noise for each repeat."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, field_validator

from islands.core.errors import InputError
from islands.core.plants import PLANTS, Plant
from islands.core.records import Record
from islands.core.settings import Settings
from islands.io.tables import read_log
from islands.jobs.job import Job, digest
from islands.sampling.log import records_of

Names = Annotated[tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)]
_Rows = Annotated[int, Field(ge=4, le=1_000_000)]
_REPEAT = "{repeat}"


class _Table(Settings):
    target: float | None = Field(default=None, ge=0)
    start: int = Field(default=0, ge=0)
    settings: dict[str, Any] = Field(default={})


class PlantTable(_Table):
    plant: str
    rows: _Rows = 500
    test_rows: _Rows = 500
    equation_noise: float | None = Field(default=None, ge=0)
    output_noise: float | None = Field(default=None, ge=0)
    prior_rows: _Rows | None = None
    prior_gain: float = 0.9

    @field_validator("plant")
    @classmethod
    def _check_plant(cls, name: str) -> str:
        if name not in PLANTS:
            raise ValueError(f"the built-in plants are {', '.join(PLANTS)}")
        return name


class FileTable(_Table):
    train: Names = Field(min_length=1)
    inputs: Names
    outputs: Names = Field(min_length=1)
    test: Names = ()
    prior: Names = ()
    time: str = "auto"
    columns: Names = ()
    sample_time: float | None = None


@dataclass(frozen=True)
class PlantProblem:
    table: PlantTable

    @property
    def plant(self) -> Plant:
        noise = self.table.model_dump(include={"equation_noise", "output_noise"}, exclude_none=True)
        return replace(PLANTS[self.table.plant], **noise)

    @property
    def rows(self) -> int:
        return self.table.rows

    def job(self, repeat: int, seed: int) -> Job:
        table, plant, priors = self.table, self.plant, []
        if table.prior_rows:
            clean = replace(plant, equation_noise=0.0, output_noise=0.0).record(table.prior_rows, 3 * seed + 2).signals
            priors.append(Record({"u": clean["u"], "y": table.prior_gain * clean["y"]}, "the simulator"))
        train, test = plant.record(table.rows, 3 * seed), plant.record(table.test_rows, 3 * seed + 1)
        return Job([train], ["u"], ["y"], priors=priors, tests=[test])

    def identity(self, repeat: int) -> object:
        return [self.table.model_dump(exclude={"settings"}), asdict(self.plant)]


class FileProblem:
    """It holds its records, so that workers need no files."""

    def __init__(self, table: FileTable, folder: Path, repeats: int) -> None:
        self.table, names = table, table.inputs + table.outputs
        patterns = table.train + table.prior + table.test
        if len(set(names)) < len(names):
            raise InputError("a column is named twice; list each once, as an input or an output")
        paths = (path for each in patterns for n in range(repeats) for path in _paths([each], n))
        distinct = list(dict.fromkeys(paths))
        logs = (read_log(folder / path, names, table.time, table.columns) for path in distinct)
        self._records = dict(zip(distinct, records_of(logs, table.inputs, table.sample_time), strict=True))
        self._digests = {
            path: digest(record, names) + str(record.sample_time or "") for path, record in self._records.items()
        }
        for path, record in self._records.items():
            record.source = path  # a failure's message must not depend on where the files lie
        self.rows = sum(self._records[path].rows for path in _paths(table.train, 0))

    def job(self, repeat: int, seed: int) -> Job:
        table = self.table
        train, priors, tests = (
            [self._records[path] for path in _paths(group, repeat)] for group in (table.train, table.prior, table.test)
        )
        return Job(train, table.inputs, table.outputs, priors=priors, tests=tests)

    def identity(self, repeat: int) -> object:
        table = self.table
        data = [
            [self._digests[path] for path in _paths(each, repeat)] for each in (table.train, table.prior, table.test)
        ]
        return [table.inputs, table.outputs, table.target, table.start, data]


Problem = PlantProblem | FileProblem


def _paths(patterns: tuple[str, ...] | list[str], repeat: int) -> list[str]:
    return [pattern.replace(_REPEAT, str(repeat)) for pattern in patterns]
