"""From a column's times to rows in order, and to their step where that is even."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.core.records import stretches

DROPPED = 1.55  # steps
_JITTER, _OFF_GRID = 0.1, 0.75  # of a step: how far steps may differ, or else how widely stamps may lie about a grid
_SLOWER_RUN, _MOST_DROPPED = 5, 0.25  # more long steps than so many in a row, or this share, are no dropped rows
_SEEN_ROWS = 1000
DAY, _HOUR = 86_400.0, 3600.0


@dataclass(frozen=True)
class TimeReading:
    """One way to read a time column. NaN marks a gap, and infinity a cell that is no time."""

    times: Floats
    unit: str = ""
    origin: np.datetime64 | None = None
    """The midnight from which dates count their seconds."""
    is_utc: bool = False
    period: float = 0.0
    """After which it starts again, as a clock without a date does."""


@dataclass(frozen=True)
class Spacing:
    step: float
    holes: Flags
    """For each step, whether rows were dropped there."""
    is_exact: bool


def usual_step(times: Floats) -> float:
    """The median of those that aren't zero. It is negative if the newest row comes first."""
    starts = range(0, len(times), max(len(times) // 20, _SEEN_ROWS))
    for pieces in ([times[start : start + _SEEN_ROWS + 1] for start in starts], [times]):  # a sample mostly serves
        steps = np.concatenate([np.empty(0), *(np.diff(each[np.isfinite(each)]) for each in pieces)])
        if len(steps := steps[steps != 0]) > 20:
            break
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0.0


def summer_time_shifts(times: Floats, steps: Floats, reading: TimeReading) -> Floats:
    """What to add at each step where the clocks were changed: back on any night, or forward on a likely Sunday."""
    usual, shifts = usual_step(times), np.zeros(len(steps))
    is_local = (reading.period or reading.origin is not None) and not reading.is_utc
    if not (is_local and 0 < usual <= _HOUR and np.ptp(steps) > _HOUR / 2):
        return shifts
    for at in np.flatnonzero(np.abs(np.abs(steps - usual) - _HOUR) < usual / 2).tolist():
        days = np.timedelta64(int((times[at] + usual) // DAY), "D")
        day: Any = None if reading.origin is None else (reading.origin + days).item()
        is_due = day and day.weekday() == 6 and day.month in (3, 4, 9, 10, 11) and -times[at] % _HOUR < 1.5 * usual
        if (times[at] + usual) % DAY < 4.5 * _HOUR and (steps[at] < 0 or is_due):
            shifts[at] = math.copysign(_HOUR, usual - steps[at])
    return shifts


def spread_out(times: Floats, signals: list[Floats]) -> Floats | None:
    """Where stamps have too few digits, so that most repeat, the rows of each lie evenly up to the next."""
    firsts = np.flatnonzero(np.diff(times, prepend=-np.inf))
    # Rows that are copies, or that fill each other's empty cells, are one sample.
    differ = np.any(np.abs(np.diff(signals)) > 0, axis=0)[np.diff(times) == 0]
    if len(times) - len(firsts) <= max(3, _MOST_DROPPED * len(times)) or len(firsts) < 3 or not differ.any():
        return None
    counts, digit = np.diff(firsts, append=len(times)), float(np.diff(times[firsts]).min())
    usual = float(np.median(counts))
    if np.mean(np.abs(counts - usual) <= max(1, _JITTER * usual)) < 1 - _MOST_DROPPED:
        return None
    # The first stamp's rows are its last ones, and a stamp at an edge or a hole may have too few.
    places = np.arange(len(times)) - np.repeat(firsts, counts) + max(usual - counts[0], 0) * (times == times[0])
    return np.asarray(times + digit * places / np.repeat(np.maximum(counts, math.floor(counts[1:-1].mean())), counts))


def even_spacing(times: Floats) -> Spacing | None:
    """If the rows are those of an even grid, whose stamps may be late or rounded, and of which a few were dropped."""
    steps, usual = np.diff(times), usual_step(times)
    if not usual:
        return None
    if max(steps.max() - usual, usual - steps.min()) <= _JITTER * usual:
        return Spacing(float(f"{steps.mean():.7g}"), np.zeros(len(steps), bool), True)
    from scipy.ndimage import median_filter  # it takes longer to import than most files to read

    # Dropped rows delay all later stamps, and a late stamp only itself.
    nominal = usual * np.arange(len(times))
    steady = np.diff(nominal + median_filter(times - nominal, 5, mode="nearest"))
    holes = steady > (DROPPED + 1) * usual - np.clip(np.quantile(steps, 0.05), usual / 2, usual)
    if 0 < np.sum(steady < _JITTER * usual) <= 3:  # a further row; many are the rounding of a shorter step
        return None
    for tried in ([np.zeros_like(holes)] if holes.sum() > 3 else []) + ([holes] if _are_dropped_rows(holes) else []):
        step, starts = float(steady[~tried].mean()), np.flatnonzero(np.append(True, tried))
        if np.all(tried | (np.abs(steps - usual) <= _JITTER * usual)):
            return Spacing(float(f"{step:.7g}"), tried, True)
        drift = np.append(0, np.cumsum((steady - step) * ~tried))
        width = np.max(np.maximum.reduceat(drift, starts) - np.minimum.reduceat(drift, starts))
        if width < _OFF_GRID * step:
            blur = max(width, np.ptp(steps[~tried]) / 2)
            return Spacing(roundest(step, blur * math.sqrt(len(starts)) / len(steps)), tried, False)
    return None


def roundest(step: float, uncertainty: float) -> float:
    """With one or two digits, if so few are near enough."""
    rounded = (float(f"{step:.{digits}g}") for digits in (1, 2))
    return next((each for each in rounded if abs(each - step) <= uncertainty), float(f"{step:.7g}"))


def _are_dropped_rows(holes: Flags) -> bool:
    is_slower = any(stop - start >= _SLOWER_RUN for start, stop in stretches(holes))
    return not is_slower and holes.sum() <= max(3, _MOST_DROPPED * len(holes))
