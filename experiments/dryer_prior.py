"""The dryer's record and a stand-in for its simulator, as the small-sample benchmarks use them.

The paper's Simulink model isn't published. The stand-in is a first-order lag with round, unfitted constants.
"""

import math
from pathlib import Path

import numpy as np
from datasets import DATA_SETS

from islands import Record

REGRESSORS = "y[k-1],y[k-2],u[k-3]"
TEN_LAGS = "y=1:4,u=1:6"
_POLE = math.exp(-0.08 / 0.5)
_SETTLING_ROWS = 50


def measured(folder: Path, start: int, stop: int) -> Record:
    """Rows of the whole record, counted from 0."""
    halves = DATA_SETS["dryer"].training_records(folder) + DATA_SETS["dryer"].test_records(folder)
    return Record({name: np.concatenate([half.signals[name] for half in halves])[start:stop] for name in "uy"})


def simulated(seed: int, rows: int, gain: float = 1.0, delay: int = 3) -> Record:
    switches = np.random.default_rng(seed).random(_SETTLING_ROWS + rows) < 0.2
    u, y = np.where(np.cumsum(switches) % 2, 3.5, 6.5), np.full(len(switches), 5.0 * gain)
    for k in range(delay, len(y)):
        y[k] = _POLE * y[k - 1] + (1 - _POLE) * gain * u[k - delay]
    return Record({"u": u[-rows:], "y": y[-rows:]})
