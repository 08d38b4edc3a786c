"""Writes the records of the small-sample studies: the dryer's, and those of a stand-in for its simulator.

The paper's Simulink model isn't published. The stand-in is a first-order lag with round, unfitted constants.
"""

import argparse
import math
from pathlib import Path

import numpy as np

from islands import Record, read_record, write_csv

REGRESSORS = "y[k-1],y[k-2],u[k-3]"
SIZES = (10, 50, 100, 150, 200, 250, 300)
SIMULATORS = {"sound": {}, "weak": {"gain": 0.5}, "late": {"delay": 5}}
_POLE = math.exp(-0.08 / 0.5)
_SETTLING_ROWS = 50


def measured(folder: Path, start: int, stop: int) -> Record:
    """Rows of the whole record, counted from 0."""
    halves = [read_record(folder / "dryer" / name, ["u", "y"]) for name in ("train.csv", "test.csv")]
    return Record({name: np.concatenate([half.signals[name] for half in halves])[start:stop] for name in "uy"})


def simulated(seed: int, rows: int, gain: float = 1.0, delay: int = 3) -> Record:
    switches = np.random.default_rng(seed).random(_SETTLING_ROWS + rows) < 0.2
    u, y = np.where(np.cumsum(switches) % 2, 3.5, 6.5), np.full(len(switches), 5.0 * gain)
    for k in range(delay, len(y)):
        y[k] = _POLE * y[k - 1] + (1 - _POLE) * gain * u[k - delay]
    return Record({"u": u[-rows:], "y": y[-rows:]})


def write_records(data: Path, out: Path) -> None:
    """Each has as many rows before its samples as the regressors reach back, but none reaches the test rows."""
    for history in (3, 6):
        (folder := out / f"history-{history}").mkdir(parents=True, exist_ok=True)
        for size in SIZES:
            write_csv(folder / f"{size}.csv", measured(data, 0, min(size + history, 300)).signals)
        for name, flaw in SIMULATORS.items():
            for repeat in range(30):
                write_csv(folder / f"{name}-{repeat}.csv", simulated(repeat, 50 + history, **flaw).signals)
    write_csv(out / "test.csv", measured(data, 294, 600).signals)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("out", type=Path, help="a folder for the records")
    write_records(**vars(parser.parse_args()))
