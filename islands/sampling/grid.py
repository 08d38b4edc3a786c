"""Puts signals that were logged at any times on an even grid."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.core.records import Record, require_size
from islands.sampling.timing import DROPPED, Spacing, roundest, usual_step

_LONG = 3.0  # times the longer of the usual steps, beyond which a hole is a gap
_SPARSE = 1 / 3  # of an input's values, which an empty cell follows if it is logged on change
_USUAL = 0.95
_MANY, _STILL = 5, 1.5  # long steps; and the change in one, over the usual change in a short step


@dataclass(frozen=True)
class Rate:
    times: Floats
    """Those of the signal that is logged most often."""
    step: float
    is_even: bool
    may_be_hole: Flags | bool
    """In a log of changes, a long step is a hole only if an output jumps in it."""


def is_sparse(signal: Floats) -> bool:
    is_empty = np.isnan(signal)
    return bool(is_empty.any() and np.sum(is_empty[1:] & ~is_empty[:-1]) >= _SPARSE * max(np.sum(~is_empty), 1))


def held(signal: Floats) -> Floats:
    """With each empty cell holding the last value."""
    return np.asarray(signal[np.maximum.accumulate(np.arange(len(signal)) * ~np.isnan(signal))])


def rate_of(times: Floats, spacing: Spacing | None, signals: Mapping[str, Floats], inputs: Collection[str]) -> Rate:
    """In a log of changes, long steps are many, and the outputs move no further in them than in short ones."""
    if spacing and spacing.holes.sum() < _MANY:
        return Rate(times, spacing.step, True, True)
    densest = max((~np.isnan(signal) for signal in reversed(list(signals.values()))), key=np.sum)
    rows = densest if not spacing and densest.sum() > 1 else np.ones(len(times), bool)
    steps = np.diff(times := times[rows])
    is_long = steps > DROPPED * (scan := float(np.quantile(steps, 0.1, method="lower")))
    changes = [np.nan_to_num(np.abs(np.diff(held(s)[rows]))) for name, s in signals.items() if name not in inputs]
    with np.errstate(over="ignore"):
        moves = np.max([each / (np.median(each[~is_long]) or 1e-300) for each in changes or [steps]], axis=0)
    on_change = is_long.sum() >= _MANY and bool(np.quantile(moves[is_long], 0.9, method="higher") <= _STILL)
    if spacing and not on_change:
        return Rate(times, spacing.step, True, True)
    is_usual = np.abs(steps / (scan if on_change else usual_step(times)) - 1) < 0.1
    steps = steps[is_usual if on_change or is_usual.mean() > 0.5 else ~_long_holes(times, 0)]
    step = roundest(float(steps.mean()), 3 * float(steps.std()) / np.sqrt(len(steps)))
    return Rate(times, step, False, moves > _LONG * _STILL if on_change else True)


def on_grid(
    signals: Mapping[str, Floats], inputs: Collection[str], times: Floats, rate: Rate, step: float, source: str
) -> tuple[Record, Floats]:
    """The record, and its times.

    An input holds until its next value, and is averaged over the step that follows each grid point. An output is
    interpolated, and averaged about each grid point if that passes over some of its samples.
    """
    # Rounded, so that a stamp on the grid lies exactly there.
    positions, own = (np.round((each - rate.times[0]) / step, 4) for each in (times, rate.times))
    ends = np.flatnonzero(_long_holes(own, 1) & rate.may_be_hole)
    firsts, lasts = np.ceil(own[np.append(0, ends + 1)]), np.floor(own[np.append(ends, -1)])
    require_size(int((counts := lasts - firsts + 1).sum()), len(signals), f"{source} at steps of {step:g}")
    grid = np.repeat(firsts - np.cumsum(counts) + counts, counts.astype(int)) + np.arange(counts.sum())
    found, blur = {}, {}
    for name, signal in signals.items():
        if name in inputs:
            found[name] = _input_on(grid, positions, signal)
        else:
            found[name], blur[name] = _output_on(grid, positions, signal, rate.may_be_hole is True)
    record = Record(found, source, step, 1 + np.flatnonzero(np.diff(grid) > 1))
    record.blur = blur
    return record, rate.times[0] + np.round(grid * step, 12)


def _long_holes(times: Floats, step: float) -> Flags:
    return np.asarray((steps := np.diff(times)) > _LONG * max(float(np.quantile(steps, 0.9, method="lower")), step))


def _input_on(grid: Floats, positions: Floats, signal: Floats) -> Floats:
    return _means(grid, positions, lambda at: np.append(np.nan, signal)[np.searchsorted(positions, at)])


def _output_on(grid: Floats, positions: Floats, signal: Floats, has_holes: bool) -> tuple[Floats, float]:
    """With the RMS by which a straight line or a mean misses a curve of its usual bend."""
    positions, signal = positions[known := ~np.isnan(signal)], signal[known]
    if len(signal) < 2:
        return np.where(np.isin(grid, positions), signal.sum(), np.nan), 0.0
    after = np.searchsorted(positions, grid)
    if usual_step(positions) * DROPPED < 1:
        values = _means(grid - 0.5, positions, lambda at: np.interp(at, positions, signal))
        shares = np.full(len(grid), 1 / 24)
    else:
        ends = positions[np.clip([after - 1, after], 0, len(positions) - 1)]
        values, shares = np.interp(grid, positions, signal), np.prod(np.minimum(np.abs(ends - grid), 1), axis=0) / 2
    is_open = np.concatenate([[True], _long_holes(positions, 1) & has_holes, [True]])[after]
    values[is_open & ~np.isin(grid, positions)] = np.nan
    # A spike or a sentinel is no bend.
    misses = np.sort(np.abs(np.nan_to_num(np.diff(values, 2) * shares[1:-1])))[: int(_USUAL * len(values))]
    return values, float(np.hypot.reduce(misses, initial=0.0)) / math.sqrt(len(values))


def _means(starts: Floats, corners: Floats, value_at: Callable[[Floats], Floats]) -> Floats:
    """Over one step from each start, of a curve that is straight between its corners. A constant stays exact."""
    edges = np.union1d(corners, np.append(starts, starts + 1))
    middles = (edges[1:] + edges[:-1]) / 2
    windows = np.searchsorted(starts, middles) - 1
    inside = (windows >= 0) & (middles < starts[windows] + 1)
    values, windows = value_at(middles[inside]), windows[inside]
    firsts = values[np.searchsorted(windows, np.arange(len(starts)))]
    return np.asarray(firsts + np.bincount(windows, np.diff(edges)[inside] * (values - firsts[windows])))
