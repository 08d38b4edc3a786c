"""`islands demo`."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Literal

from islands.families.settings import FitSettings

_ROWS, _FEW_ROWS, _SIMULATED_ROWS = 1000, 12, 100


def demo(*, method: Literal["narx", "kernel"] = "narx", out: Path | None = None) -> None:
    """Identify a noisy simulated plant on two Ray workers.

    Parameters
    ----------
    method
        An equation from a long record, or a kernel model from a dozen rows and a rough simulator.
    out
        A new or empty folder for the results and the data. Default: a new temporary one.
    """
    from islands.cli.identification import fit_and_show
    from islands.core.plants import PLANTS
    from islands.io.csv_writer import write_csv
    from islands.jobs.job import Job

    plant = PLANTS["B"]
    print(f"Plant\n  {plant}\n", flush=True)
    records = {"train": plant.record(_ROWS if method == "narx" else _FEW_ROWS, 1), "test": plant.record(_ROWS, 2)}
    if method == "kernel":
        rough = ((0.75, (), (1,)), (0.5, (1,), ()), (0.45, (1, 1), ()), (0.3, (1, 1, 1), ()))
        simulator = replace(plant, terms=rough, equation_noise=0.0)
        print(f"Rough simulator\n  {simulator}\n", flush=True)
        records["prior"] = simulator.record(_SIMULATED_ROWS, 3)
    out = out or Path(tempfile.mkdtemp(prefix="islands-demo-"))
    priors = [records["prior"]] if "prior" in records else []
    settings = FitSettings(method=method, workers=2)
    fit_and_show(Job([records["train"]], ["u"], ["y"], settings, priors, [records["test"]]), out)
    for name, record in records.items():
        write_csv(out / f"{name}.csv", record.signals)
