"""Step tests: records that begin at rest, in which the inputs move only a few times."""

from dataclasses import replace

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.training import Training

_MOST_MOVES = 4
_JUMP = 0.1  # of an input's range
_DRIFT = 0.05  # of an output's range, by which it may move at rest
REST_ROWS = 20


def level_count(signal: Floats) -> int:
    """Its distinct values, or the narrow bands that they lie in if a sensor has measured a few set levels."""
    values = np.unique(signal)
    extent = values[-1] - values[0]
    bands = np.split(values, 1 + np.flatnonzero(np.diff(values) > _JUMP * extent))
    return len(bands) if all(np.ptp(band) <= _JUMP / 2 * extent for band in bands) else len(values)


def is_step_test(training: Training) -> bool:
    """Whether every span is one, so that a block of rows may hold all that happens."""
    return all(_moves(training, start, stop) is not None for start, stop in training.spans)


def is_two_level_test(training: Training) -> bool:
    """Such a test shows one change of each input, and nothing of a curve between its two levels."""
    inputs = training.signals[: len(training.inputs)]
    moves = [_moves(training, start, stop) for start, stop in training.spans]
    few = all(each is not None for each in moves) and any(len(each) for each in moves if each is not None)
    return few and all(level_count(signal) <= 2 for signal in inputs)


def with_rest(training: Training, rows: int) -> Training:
    """Each step test gets so many further rows before it, in which the plant rests as it did before the first move."""
    pieces, added = [], []
    for start, stop in training.spans:
        rest = None if training.from_prior[start] else _rest(training, start, stop)
        added.append(0 if rest is None else rows)
        pieces += [] if rest is None else [np.repeat(rest[:, None], rows, axis=1)]
        pieces.append(training.signals[:, start:stop])
    if not any(added):
        return training
    places, edges = np.repeat(training.spans[:, 0], added), np.cumsum([0, *(np.diff(training.spans)[:, 0] + added)])
    return replace(
        training,
        signals=np.hstack(pieces),
        spans=np.column_stack([edges[:-1], edges[1:]]),
        from_prior=np.insert(training.from_prior, places, False),
        missing=np.insert(training.missing, places, False),
    )


def _moves(training: Training, start: int, stop: int) -> Ints | None:
    """The rows of a span at which an input jumps, or None unless they are few and all that the inputs do."""
    inputs = training.signals[: len(training.inputs), start:stop]
    jumps = _JUMP * np.ptp(inputs, axis=1, keepdims=True)
    moves = 1 + np.flatnonzero((np.abs(np.diff(inputs)) > jumps).any(axis=0))
    if len(moves) > min(_MOST_MOVES * len(inputs), (stop - start) // 8):
        return None
    holds = np.split(inputs, moves, axis=1)
    return moves if all((np.ptp(hold, axis=1, keepdims=True) <= jumps).all() for hold in holds) else None


def _rest(training: Training, start: int, stop: int) -> Floats | None:
    """Each signal's value before the first move, if the span is a step test and the outputs were steady."""
    moves = _moves(training, start, stop)
    if moves is None or not len(moves):
        return None
    before, outputs = training.signals[:, start : start + moves[0]], slice(len(training.inputs), None)
    if (third := moves[0] // 3) > 1:
        change = np.abs(before[outputs, :third].mean(axis=1) - before[outputs, -third:].mean(axis=1))
        chance = 4 * np.diff(before[outputs]).std(axis=1) / np.sqrt(third)
        if (change > _DRIFT * np.ptp(training.signals[outputs, start:stop], axis=1) + chance).any():
            return None
    return np.asarray(np.median(before[:, : 2 * REST_ROWS], axis=1))
