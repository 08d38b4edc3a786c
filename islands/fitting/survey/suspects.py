"""Cells that look wrong in one signal, taken alone. NaN marks a gap, and is never a suspect."""

import numpy as np
from scipy.ndimage import median_filter

from islands.core.arrays import Flags, Floats
from islands.core.records import stretches

_BULK = (0.15, 0.85)  # the quantiles from which a signal's own values are traced outwards
_FAR = 3.0  # widths of those values, with nothing in between
_MANY = 10  # distinct values
_BRIEF = 2  # rows
_SPIKE = 7.0  # deviations
_VISIBLE = 0.03  # of the signal's range
_CHANCE = 1e-6  # of so long a run of equal values in a working sensor
_LEAST_FROZEN, _RARELY = 4, 0.05


def far_values(signal: Floats) -> Flags:
    """Values far from all others that are brief, or that repeat exactly as a logger's sentinel does."""
    values = np.unique(signal[~np.isnan(signal)])
    if len(values) < 3:
        return np.zeros(len(signal), bool)
    # A sentinel may fill many of the rows, but it is only one of the values.
    bulks = [np.nanquantile(each, _BULK, method="nearest") for each in (signal, values)[: 1 + (len(values) > _MANY)]]
    lows, highs = zip(*(_traced(values, *bulk) for bulk in bulks), strict=True)
    far: Flags = (signal < max(lows)) | (signal > min(highs))
    for start, stop in stretches(far):
        far[start:stop] = stop - start <= _BRIEF or not np.ptp(signal[start:stop])
    return far


def _traced(values: Floats, low: float, high: float) -> tuple[float, float]:
    """The range of the sorted `values` that can be reached from this one, with no far leap."""
    if low == high:
        low, high = sorted((low, values[np.argsort(np.abs(values - low))[1]]))
    while True:
        near = values[(values >= low - _FAR * (high - low)) & (values <= high + _FAR * (high - low))]
        if (near[0], near[-1]) == (low, high):
            return low, high
        low, high = near[0], near[-1]


def spike_sizes(signal: Floats, extent: float, resolution: float) -> Floats:
    """How far each brief excursion lies from its neighbours' median, and zero elsewhere. A step has none."""
    known, sizes = np.flatnonzero(~np.isnan(signal)), np.zeros(len(signal))
    if len(known) <= 4 * _BRIEF:
        return sizes
    values = signal[known]
    departures = values - median_filter(values, 2 * _BRIEF + 1, mode="mirror")
    deviation = max(np.quantile(np.abs(departures), 0.9) / 1.6, resolution / 2)
    is_spike = np.abs(departures) > max(_SPIKE * deviation, _VISIBLE * extent)
    # A trend sets the rows at either end apart from their neighbours, so those must also miss its line.
    bends = np.abs(values[: -2 * _BRIEF] - 2 * values[_BRIEF:-_BRIEF] + values[2 * _BRIEF :])
    off_line = bends > _SPIKE * max(np.median(bends) / 0.67, resolution / 2)
    is_spike[:_BRIEF] &= off_line[:_BRIEF]
    is_spike[-_BRIEF:] &= off_line[-_BRIEF:]
    for after_gap in 1 + np.flatnonzero(np.diff(known) > 2 * _BRIEF):  # its two sides are no neighbours
        is_spike[max(after_gap - _BRIEF, 0) : after_gap + _BRIEF] = False
    sizes[known] = departures * is_spike
    return sizes


def resolution_of(signal: Floats) -> float:
    """The least distance between two of its values."""
    return float(np.diff(np.unique(signal[~np.isnan(signal)])).min(initial=np.inf))


def frozen_stretches(signal: Floats) -> list[tuple[int, int]]:
    """Runs of one value, after its first row, that are too long for chance and lie at no limit of the signal.

    A coarse sensor repeats often, and it leaves a value for the next one. A frozen one catches up with a jump.
    """
    repeats, changes = np.append(False, np.diff(signal) == 0), np.abs(np.diff(signal))
    if not (changes > 0).any():
        return []
    edges = np.flatnonzero(np.diff(repeats, append=False)).reshape(-1, 2) + 1
    starts, stops = edges[np.diff(edges)[:, 0] >= _LEAST_FROZEN].T
    # The suspects themselves say nothing of how often a working sensor repeats.
    counted = repeats.sum() - np.sum(stops - starts) + _LEAST_FROZEN * len(starts)
    rate = counted / (counted + (changes > 0).sum())
    jumps = np.append(changes, 0)[stops - 1] > 3 * np.quantile(changes[changes > 0], 0.9)
    is_unlikely = rate ** (stops - starts) * len(signal) < _CHANCE
    is_inside = (np.nanmin(signal) < signal[starts]) & (signal[starts] < np.nanmax(signal))
    is_frozen = is_unlikely & is_inside & (jumps | (rate < _RARELY))
    return list(zip(starts[is_frozen].tolist(), stops[is_frozen].tolist(), strict=True))
