"""How far each of some good models is from their consensus, on inputs that none of them was fitted on.

The more a search tries, the more the best held-out error flatters its model. What independent searches agree on only
gets more reliable. A model's distance from that is the part of its error that the training data can't show.
"""

import numpy as np

from islands.core.arrays import Floats
from islands.core.records import Record
from islands.core.training import Training
from islands.fitting.choice.rules import DIFFERENT

_ROWS, _START_ROWS, _PIECE_ROWS = 6000, 50, 12
_SLOWER = 3
_LEAST_VOTERS = 3


def probes(training: Training, output: str) -> tuple[list[Record], int]:
    """The training inputs backwards, upside down within their ranges, in short pieces that are shuffled, and slowed.

    Each follows so many true start rows.
    """
    sample = training.measured.sample(_ROWS, output)
    start, stop = sample.spans[np.diff(sample.spans).argmax()]
    head, signals = sample.signals[:, start : min(start + sample.lag + _START_ROWS, stop)], sample.signals
    upturned = signals.min(axis=1, keepdims=True) + signals.max(axis=1, keepdims=True) - signals
    pieces = np.array_split(signals, max(signals.shape[1] // _PIECE_ROWS, 1), axis=1)
    shuffled = np.hstack([pieces[place] for place in np.random.default_rng(0).permutation(len(pieces))])
    slowed = np.repeat(signals, _SLOWER, axis=1)
    tables = (np.hstack([head, each]) for each in (signals[:, ::-1], upturned, shuffled, slowed))
    return [Record(dict(zip(sample.names, table, strict=True))) for table in tables], head.shape[1]


def different(runs: Floats) -> list[int]:
    """The first row, and each that is far from all before it. A row is a model's runs, in units of the error.

    Otherwise the many near copies of one model would outvote the rest. NaN marks a run that diverged.
    """
    kept = [0]
    for place in range(1, len(runs)):
        if not np.isnan(runs[place]).any() and not (_rms(runs[kept] - runs[place]) < DIFFERENT).any():
            kept.append(place)
    return kept


def distances(runs: Floats) -> Floats:
    """Each row's RMS distance from the median of the different ones. It is zero if those have no majority."""
    voters = [place for place in different(runs) if not np.isnan(runs[place]).any()]
    if len(voters) < _LEAST_VOTERS:
        return np.zeros(len(runs))
    return np.nan_to_num(_rms(runs - np.median(runs[voters], axis=0)), nan=np.inf, posinf=np.inf)


def _rms(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(rows**2, axis=1)))
