"""From a table's time column to its sample time, and to the places where rows were dropped."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.errors import InputError
from islands.core.records import stretches
from islands.io.columns import Request, loosely, position

# The earlier, the likelier. Each may be followed by a unit, as in `Time (s)` or `t_ms`.
_NAMES = (
    "time|timestamp|time stamp|datetime|date time|elapsed time|elapsed|seconds|zeit|temps|tiempo|tempo|t|date|datum"
)
_UNIT = r"( ?[(\[].*[)\]]| (s|sec|seconds|ms|us|ns|min|minutes|h|hours|utc))?"
_DATE_NAMES = ("date", "datum")
_JITTER, _NOTABLE_JITTER = 0.1, 0.02  # of a step
_DROPPED = 1.5  # steps
_SLOWER_RUN = 5  # so many long steps in a row are another rate, and not dropped rows
_CURE = "or give --time none to take the rows as they are"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Times:
    column: str
    readings: list[Floats]
    """One, or two for dates whose day and month could be swapped."""
    in_seconds: bool
    flaw: str | None = None


@dataclass(frozen=True)
class Timing:
    sample_time: float
    breaks: Ints
    jitter: float


def time_columns(columns: Sequence[str], taken: Sequence[int], request: Request, source: str) -> list[int]:
    """The position of the time column, after that of a date column which goes with it."""
    if request.time == "none":
        return []
    plain = [re.sub("[_/ ]+", " ", loosely(column)) for column in columns]
    free = [at for at in range(len(columns)) if at not in taken]
    if request.time == "auto":
        found = [at for name in _NAMES.split("|") for at in free if re.fullmatch(name + _UNIT, plain[at])]
    else:
        found = [position(columns, request.time, [request.time, *request.names], source)]
    return [at for at in free if found and plain[at] in _DATE_NAMES and at != found[0]][:1] + found[:1]


def usable(times: Times, request: Request, source: str) -> bool:
    """A column that only its name suggested may hold something else, such as T for a temperature."""
    known = times.readings[0][~np.isnan(times.readings[0])] if times.readings else np.empty(0)
    flaw = times.flaw
    if not flaw and len(known) < 2:
        return False
    if request.time != "auto":
        if flaw:
            raise InputError(
                f"{source}, column {times.column!r}: {flaw}; write numbers, or dates like 2024-03-31 14:05:00"
            )
        return True
    one_letter = re.fullmatch(r"T(\W.*)?", times.column) and not times.in_seconds
    if not flaw and one_letter and abs(np.sign(np.diff(known)).mean()) < 0.8:
        flaw = "it doesn't run like a clock"
    if flaw:
        _log.warning(
            "%s: %r is not taken for the time, since %s; dropped rows go unnoticed", source, times.column, flaw
        )
    return not flaw


def timing_of(times: Times, place: Callable[[int], str], source: str) -> Timing:
    """`place` names a row for a message."""
    timings, failures = [], []
    for reading in times.readings:
        try:
            timings.append(_timing(reading, lambda row: f"{source} {place(row)}, column {times.column!r}"))
        except InputError as failure:
            failures.append(failure)
    if not timings:
        raise failures[0]
    # Swapping day and month tears an even record apart at midnight.
    best, *others = sorted(timings, key=lambda timing: (len(timing.breaks), timing.sample_time))
    if others and len(others[0].breaks) == len(best.breaks) and others[0].sample_time != best.sample_time:
        raise InputError(
            f"{source}, column {times.column!r}: the day or the month may come first; write dates like 2024-03-31"
        )
    if best.jitter > _NOTABLE_JITTER:
        _log.warning(
            "%s: the steps of %r vary by %.0f%%, and are taken as equal", source, times.column, 100 * best.jitter
        )
    return best


def _timing(times: Floats, place: Callable[[int], str]) -> Timing:
    rows = np.flatnonzero(~np.isnan(times))
    steps = np.diff(times[rows]) / np.diff(rows)

    def refuse(where: np.ndarray, flaw: str, cure: str) -> None:
        if where.any():
            raise InputError(f"{place(int(rows[where.argmax() + 1]))}: {flaw}; {cure}, {_CURE}")

    refuse(steps < 0, "the time goes backwards", "sort the rows, split separate recordings into files")
    refuse(steps == 0, "the time is repeated", "remove repeated rows, write times with more digits")
    usual = float(np.quantile(steps, 0.5, method="lower"))
    excess = np.abs(steps / usual - 1)
    dropped = steps > _DROPPED * usual
    # Rows without a time hide where samples are missing among them, so each gets a break.
    dropped |= (np.diff(rows) > 1) & (steps > (1 + _JITTER) * usual)
    slower = np.zeros(len(steps), bool)
    slower[[start for start, stop in stretches(dropped) if stop - start >= _SLOWER_RUN]] = True
    if (irregular := slower | (~dropped & (excess > _JITTER))).any():
        flaw = f"the time is irregular, with a step of {steps[irregular.argmax()]:.4g} among steps of {usual:.4g}"
        refuse(irregular, flaw, "resample to equal steps")
    breaks = [np.arange(rows[step] + 1, rows[step + 1] + 1) for step in np.flatnonzero(dropped)]
    sample_time = float(f"{steps[~dropped].mean():.7g}")
    return Timing(sample_time, np.concatenate([*breaks, rows[:0]]), float(excess[~dropped].max()))
