"""Which of a table's columns tells the time, by its name and by what it holds."""

import re
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import pyarrow.compute as pc

from islands.core.arrays import Floats
from islands.core.errors import InputError, shown
from islands.io.cells import MOST_WORDS, Column, as_text, matching
from islands.io.columns import Request, loosely, position
from islands.io.stamps import CLOCK, readings_of
from islands.sampling.log import Clock
from islands.sampling.timing import DROPPED, TimeReading, even_spacing, usual_step

if TYPE_CHECKING:
    from islands.io.table import Table

INDEX = "__index_level_0__"
"""What pandas calls an unnamed index in Parquet. In text it is a first column without a name."""

# The earlier, the likelier. Each may be followed by a unit, as in `Time (s)` or `t_ms`.
_NAMES = (
    *("time", "time ?stamp", "date ?time", "(elapsed|relative|abs|rel) ?time", "elapsed", "seconds", "tout"),
    *("zeit", "uhrzeit", "temps", "heure", "tiempo", "tempo", "t", "date", "datum"),
)
_UNIT = r"( ?[(\[].*[)\]]|( in)? (s|ms|us|ns|min|minutes|h|hours|utc)|( in)? ?sec(onds)?)?"
_HINT = r"time|zeit|stamp|clock|epoch|elapsed|millis|micros|^(ts|secs?|m?s|min(ute)?s?|hours?|days?)$"
_CAPITAL_T = r"T(out|OUT|[\W_].*)?"
_DATE = r"\d[-./ ]\w+[-./, ]+\d|^\d{8}$"
_LEAST_STEPS = 4
_FIRST = 3  # the columns in which stamps are looked for


def time_likeness(column: str) -> int:
    """How likely its name alone makes it the time, or 0. A capital T may be a temperature."""
    plain = re.sub("[_/ ]+", " ", loosely(column)).lstrip("~$@* ")
    ranks = (len(_NAMES) - rank for rank, name in enumerate(_NAMES) if re.fullmatch(name + _UNIT, plain))
    return 0 if re.fullmatch(_CAPITAL_T, column) else next(ranks, 0)


def time_columns(table: "Table", taken: list[int], request: Request) -> list[int]:
    """The position of the time column, after that of a date column which goes with it."""
    if request.time == "none":
        return []
    free = [at for at in range(len(table.columns)) if at not in taken]
    named = sorted(
        (at for at in free if time_likeness(table.columns[at])), key=lambda at: -time_likeness(table.columns[at])
    )
    if request.time == "auto":
        hinted = [at for at in free if _is_hinted(table.columns[at])]
        stamped = (at for at in free if at < _FIRST and matching(as_text(table.head(at)), f"{CLOCK}|{_DATE}").any())
        bare = [at for at in free if not at or re.fullmatch(f"{_CAPITAL_T}|{INDEX}", table.columns[at])]
        likely = dict.fromkeys([*named, *(at for at in table.dated if at in free), *hinted, *stamped, *bare])
        flawless = (at for at in likely if not _flaw(table.columns[at], _ranked(readings_of(table.head(at)))[0]))
        found = list(islice(flawless, 1)) or named[:1]
    else:
        found = [position(table.columns, request.time, [request.time, *request.names], table.source)]
    near = dict.fromkeys(found + named + [at for at in free if at < _FIRST or abs(at - found[0]) == 1] if found else ())
    heads = {at: _without_midnight(table.head(at)) for at in near}
    clocks = [at for at, head in heads.items() if matching(head, CLOCK).any()]
    dates = [at for at, head in heads.items() if matching(head, _DATE).any() and not matching(head, ":").any()]
    return [dates[0], clocks[0]] if dates and clocks and found[0] in (dates[0], clocks[0]) else found


def clock_of(table: "Table", at: int, columns: list[Column], request: Request) -> Clock | None:
    """None if a column that nobody named turns out to hold something else."""
    name, cells = table.columns[at], columns[-1]
    if len(columns) > 1:
        cells = pc.binary_join_element_wise(_without_midnight(columns[0]), as_text(cells), " ")
    (best, *others), is_index = _ranked(readings_of(cells)), _is_index(name)
    label = "the index" if is_index else f"column {name!r}"
    if request.time != "auto" and not _is_readable(best.times):
        if not np.isinf(best.times).any():
            return None
        row = int(np.isinf(best.times).argmax())
        cell = shown(as_text(cells[row : row + 1])[0].as_py() or "")
        raise InputError(f"{table.place(row)}, {label} holds {cell}, which is no time; correct it, or give --time none")
    if request.time == "auto" and (flaw := _flaw(name, best)):
        table.left_out += [f"{name!r} as the time, since {flaw}"] if time_likeness(name) else []
        return None
    step, counts = usual_step(best.times), not best.unit and not time_likeness(name) and not _is_hinted(name)
    if request.time == "auto" and step < 0 and not (best.unit or time_likeness(name) or is_index):
        cure = f"give --time {name!r} if the newest row comes first, or else --time none"
        raise InputError(f"{table.source}, {label} runs backwards like a clock; {cure}")
    for other in others if best.origin is not None else ():
        if other.origin is not None and _jumps(other) == _jumps(best) and usual_step(other.times) != step:
            raise InputError(
                f"{table.source}, {label}: the day or the month may come first; write dates like 2024-03-31"
            )
    counts_rows = counts and request.time == "auto" and (abs(step) == 1 or (is_index and not step % 1))
    return Clock("time" if is_index else name, label, cells, best, counts_rows)


def _flaw(name: str, best: TimeReading) -> str:
    """A number that no name calls the time must run like a clock, and only a hint allows it to do so unevenly."""
    if not _is_readable(best.times):
        return "it holds no times"
    if not (usual := usual_step(best.times)):
        return "it doesn't change"
    if best.unit or time_likeness(name) or _is_index(name):
        return ""
    with np.errstate(all="ignore"):
        steps = np.diff(times := (best.times[np.isfinite(best.times)] if _is_hinted(name) else best.times) / usual)
        is_steady = np.mean(np.abs(steps - 1) < (0.5 if _is_hinted(name) else 0.02)) > 0.6
    is_clock = is_steady and len(steps) >= _LEAST_STEPS and (steps >= 0).all()
    return "" if is_clock and (_is_hinted(name) or even_spacing(times)) else "it doesn't run like a clock"


def _ranked(readings: list[TimeReading]) -> list[TimeReading]:
    """A wrong reading tears an even record apart at midnight, or at each full minute."""
    readings = [replace(each, times=_unwrapped(each)) if each.period else each for each in readings]
    return sorted(readings, key=_jumps) if readings[1:] else readings


def _unwrapped(reading: TimeReading) -> Floats:
    times, known = reading.times.copy(), np.isfinite(reading.times)
    sign = -1 if usual_step(times) < 0 else 1
    wraps = sign * np.diff(times[known], prepend=times[known][:1]) < -reading.period / 2
    times[known] += sign * reading.period * np.cumsum(wraps)
    return times


def _jumps(reading: TimeReading) -> tuple[int, int]:
    steps = np.diff(reading.times[np.isfinite(reading.times)]) / (usual_step(reading.times) or 1.0)
    return int(np.isinf(reading.times).sum()), int(np.sum((steps < 0) | (steps > DROPPED)))


def _is_readable(times: Floats) -> bool:
    return bool(np.isfinite(times).sum() > max(1, np.isinf(times).sum() * (1 / MOST_WORDS - 1) - 1))


def _is_hinted(name: str) -> bool:
    return re.search(_HINT, loosely(name)) is not None


def _is_index(name: str) -> bool:
    return name in ("", "Unnamed: 0", INDEX)


def _without_midnight(cells: Column) -> Column:
    return pc.replace_substring_regex(as_text(cells), r" 00:00:00(\.0+)?$", "")
