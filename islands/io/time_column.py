"""Which of a table's columns tells the time."""

import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.io.columns import Request, loosely, position

INDEX = "__index_level_0__"
"""What pandas calls an unnamed index in Parquet. In text it is a first column without a name."""

# The earlier, the likelier. Each may be followed by a unit, as in `Time (s)` or `t_ms`.
_NAMES = (
    *("time", "time ?stamp", "date ?time", "(elapsed|relative|abs|rel) ?time", "elapsed", "seconds", "tout"),
    *("zeit", "uhrzeit", "temps", "heure", "tiempo", "tempo", "t", "date", "datum"),
)
_UNIT = r"( ?[(\[].*[)\]]|( in)? (s|ms|us|ns|min|minutes|h|hours|utc)|( in)? ?sec(onds)?)?"
_DATE_NAMES = ("date", "datum")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Times:
    column: str
    readings: list[Floats]
    """One, or two for dates whose day and month could be swapped."""
    unit: str = ""
    """How the sample time is to be read, if the column holds more than numbers."""
    unread: tuple[int, int, str] | None = None
    """How many cells are no times, and the row and text of the first."""

    @property
    def is_index(self) -> bool:
        return self.column in ("", "Unnamed: 0", INDEX)

    @property
    def label(self) -> str:
        return "the index" if self.is_index else f"column {self.column!r}"

    @property
    def counts_rows(self) -> bool:
        """Row numbers show dropped and shuffled rows, but are no sample time."""
        return self.is_index and not self.unit and not np.nansum(self.readings[0] % 1)


def named_like_time(columns: Sequence[str]) -> list[int]:
    """Their positions, the likeliest first."""
    plain = [_plain(column) for column in columns]
    found = [at for name in _NAMES for at in range(len(columns)) if re.fullmatch(name + _UNIT, plain[at])]
    return sorted(found, key=lambda at: may_be_temperature(columns[at]))


def may_be_temperature(column: str) -> bool:
    return re.fullmatch(r"T(out|OUT|[\W_].*)?", column) is not None


def time_columns(
    columns: Sequence[str], taken: Sequence[int], request: Request, source: str, dated: Sequence[int] = ()
) -> list[int]:
    """The position of the time column, after that of a date column which goes with it. `dated` hold dates by type."""
    if request.time == "none":
        return []
    if request.time == "auto":
        indexes = [
            at for at, column in enumerate(columns) if column == INDEX or (not at and Times(column, []).is_index)
        ]
        named = named_like_time(columns)
        sure = [at for at in named if not may_be_temperature(columns[at])]
        found = [at for at in (*sure, *(dated if len(dated) == 1 else ()), *named, *indexes) if at not in taken]
    else:
        found = [position(columns, request.time, [request.time, *request.names], source)]
    dates = (
        at for at, column in enumerate(columns) if _plain(column) in _DATE_NAMES and at not in (*taken, *found[:1])
    )
    return list(dates)[: len(found[:1])] + found[:1]


def usable(times: Times, request: Request, place: Callable[[int], str], source: str) -> bool:
    """A column that only its name suggested may hold something else."""
    known = times.readings[0][~np.isnan(times.readings[0])]
    steps, flaw = np.diff(known), ""
    if request.time == "auto" and may_be_temperature(times.column) and not times.unit and len(steps):
        usual = np.median(steps)
        flaw = "" if usual and np.mean(np.abs(steps / usual - 1) < 0.15) > 0.6 else "it doesn't run like a clock"
    if times.unread and not flaw:
        count, row, cell = times.unread
        if request.time != "auto" or count < len(known):
            raise InputError(
                f"{place(row)} holds {cell}, which is not a time like the others; correct it, or delete the row"
            )
        flaw = f"it holds {cell}"
    if flaw and not times.is_index:
        _log.warning(
            "%s: %r is not taken for the time, since %s; the rows are taken as they are", source, times.column, flaw
        )
    return not flaw and len(known) > 1


def _plain(column: str) -> str:
    return re.sub("[_/ ]+", " ", loosely(column))
