"""From a column of times to the sample time, and to the places where rows were dropped."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Flags, Floats, Ints
from islands.core.errors import InputError
from islands.core.records import stretches
from islands.io.time_column import Times

_JITTER, _NOTABLE_JITTER = 0.1, 0.02  # of a step
_DROPPED = 1.55  # steps
_SLOWER_RUN = 5  # so many long steps in a row are another rate, and not dropped rows
_CURE = "or give --time none to take the rows as they are"

Place = Callable[[int], str]
"""Names a row for a message."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Timing:
    sample_time: float
    breaks: Ints
    jitter: float


def timing_of(times: Times, place: Place, source: str) -> Timing:
    timings, failures = [], []
    for reading in times.readings:
        try:
            timings.append(_timing(reading, place))
        except InputError as failure:
            failures.append(failure)
    if not timings:
        raise failures[0]
    # Swapping day and month tears an even record apart at midnight.
    best, *others = sorted(timings, key=lambda timing: (len(timing.breaks), timing.sample_time))
    if others and len(others[0].breaks) == len(best.breaks) and others[0].sample_time != best.sample_time:
        raise InputError(f"{source}, {times.label}: the day or the month may come first; write dates like 2024-03-31")
    if best.jitter > _NOTABLE_JITTER:
        _log.warning("%s: steps in %s vary by %.0f%%, and are taken as equal", source, times.label, 100 * best.jitter)
    return best


def _timing(times: Floats, place: Place) -> Timing:
    rows = np.flatnonzero(~np.isnan(times))
    if rows[0] or rows[-1] < len(times) - 1:
        row = 0 if rows[0] else int(rows[-1]) + 1
        raise InputError(
            f"{place(row)}: values without a time may be no sample, such as totals; delete the row, {_CURE}"
        )
    steps = np.diff(times[rows]) / np.diff(rows)

    def refuse(where: Flags, flaw: str, cure: str) -> None:
        if where.any():
            raise InputError(f"{place(int(rows[where.argmax() + 1]))}: {flaw}; {cure}, {_CURE}")

    refuse(steps < 0, "the time goes backwards", "sort the rows, split separate recordings into files")
    refuse(steps == 0, "the time is repeated", "remove repeated rows, write times with more digits")
    usual = float(np.quantile(steps, 0.5, method="lower"))
    # Rows without a time hide where samples are missing among them, so each gets a break.
    dropped = steps > np.where(np.diff(rows) > 1, 1 + _JITTER, _DROPPED) * usual
    excess = np.abs(steps / usual - 1) * (~dropped & (not _is_rounded(steps[~dropped], int(dropped.sum()))))
    irregular = excess > _JITTER
    irregular[[start for start, stop in stretches(dropped) if stop - start >= _SLOWER_RUN]] = True
    flaw = f"the time is irregular, with a step of {steps[irregular.argmax()]:.4g} among steps of {usual:.4g}"
    refuse(irregular, flaw, "resample to equal steps")
    breaks = [np.arange(rows[step] + 1, rows[step + 1] + 1) for step in np.flatnonzero(dropped)]
    return Timing(float(f"{steps[~dropped].mean():.7g}"), np.concatenate([*breaks, rows[:0]]), float(excess.max()))


def _is_rounded(steps: Floats, jumps: int) -> bool:
    """Whether the steps are equal but for the last printed digit, as those of 128 Hz are in milliseconds."""
    digit = float(np.ptp(steps))
    if not digit or abs(math.log10(digit) - round(math.log10(digit))) > 1e-3:
        return False
    return bool(np.ptp(np.cumsum(steps - steps.mean())) <= 2 * digit * math.sqrt(1 + jumps))
