"""Times that are written as text: numbers, dates or clock readings."""

import calendar
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from islands.core.arrays import Floats
from islands.io.cells import GAPS, shown
from islands.io.time_column import Times

# No library reads all of these without guessing, cell by cell, whether the day or the month comes first.
_STAMP = (
    r"^(?:(?P<a>\d{1,4}|[a-z]{3,9})[-./ ]+(?P<b>\d{1,2}|[a-z]{3,9})[-./, ]+(?P<c>\d{1,4})(?:[t, ]+|$))?"
    r"(?:(?P<hours>\d{1,6}):(?P<minutes>\d\d(?:[.,]\d+)?)(?::(?P<seconds>\d\d(?:[.,]\d+)?))?\s*(?P<half>[ap]m)?)?"
    r"\s*(?:z|utc|(?P<zone_hours>[+-]\d\d):?(?P<zone_minutes>\d\d)?)?$"
)
_NUMBER = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$"
_MONTHS = pa.array([name.lower() for name in calendar.month_abbr[1:]])
_DAY = 86_400.0


class TimeParser:
    """Takes a column piece by piece. A date like 01/02/2024 has two readings, and both are kept."""

    def __init__(self) -> None:
        self._pieces: list[tuple[Floats, Floats]] = []
        self._stamped: bool | None = None
        self._dated = self._has_seconds = False
        self._unread: tuple[int, int, str] | None = None

    def add(self, cells: Sequence[str]) -> None:
        text = pc.ascii_lower(pc.utf8_trim_whitespace(pa.array(cells, pa.string())))
        given = ~_flags(pc.is_in(text, pa.array(GAPS)))
        numeric = _flags(pc.match_substring_regex(text, _NUMBER))
        if self._stamped is None and given.any():
            self._stamped = bool(numeric[given].mean() < 0.5)
        readings = self._stamps(text) if self._stamped else (_numbers(pc.if_else(numeric, text, "")),) * 2
        if len(unread := np.flatnonzero(given & np.isnan(readings[0]) & np.isnan(readings[1]))):
            first = sum(len(piece[0]) for piece in self._pieces) + int(unread[0])
            count, row, cell = self._unread or (0, first, shown(cells[unread[0]].strip()))
            self._unread = count + len(unread), row, cell
        self._pieces.append(readings)

    def times(self, column: str) -> Times:
        """With the readings that make sense of the most cells."""
        both = [np.concatenate(pieces) for pieces in zip(*self._pieces, strict=True)]
        gaps = [np.isnan(reading).sum() for reading in both]
        if gaps[0] != gaps[1] or np.array_equal(both[0], both[1], equal_nan=True):
            both = [both[int(np.argmin(gaps))]]
        unit = "s" if self._stamped else ""
        if self._stamped and not self._dated:  # a clock passes midnight
            known = ~np.isnan(both[0])
            both[0][known] += _DAY * np.cumsum(np.diff(both[0][known], prepend=0) < -_DAY / 2)
            unit += " (reading hours:minutes)" * (not self._has_seconds)
        return Times(column, both, unit, self._unread)

    def _stamps(self, text: pa.Array) -> tuple[Floats, Floats]:
        parts = pc.extract_regex(text, _STAMP)
        field = {each.name: pc.struct_field(parts, each.name).fill_null("") for each in parts.type}
        hours, minutes, seconds, zone_hours, zone_minutes = (
            _numbers(field[name]) for name in ("hours", "minutes", "seconds", "zone_hours", "zone_minutes")
        )
        timed, half = ~np.isnan(hours), _flags(pc.not_equal(field["half"], ""))
        hours = np.where(half, hours % 12 + 12 * _flags(pc.equal(field["half"], "pm")), hours)
        clock = np.nan_to_num(3600 * hours + 60 * minutes) + np.nan_to_num(seconds)
        # A spreadsheet shows fine times as minutes and seconds, like 12:30.5.
        clock[fine := _flags(pc.match_substring_regex(field["minutes"], "[.,]"))] /= 60
        self._has_seconds = self._has_seconds or bool(fine.any()) or not np.isnan(seconds).all()
        clock -= np.nan_to_num(3600 * zone_hours + np.copysign(60 * np.nan_to_num(zone_minutes), zone_hours))
        self._dated = self._dated or pc.any(pc.not_equal(field["a"], "")).as_py()
        if not self._dated:
            return (np.where(timed, clock, np.nan),) * 2
        (a, a_named), (b, b_named), c = _date_part(field["a"]), _date_part(field["b"]), _numbers(field["c"])
        year = c + np.select([c < 69, c < 100], [2000, 1900])
        iso, day_first, month_first = _days(a, b, c), _days(year, b, a), _days(year, a, b)
        one = np.where(a > 31, iso, np.where(a_named, month_first, day_first))
        return _DAY * one + clock, _DAY * np.where((a > 31) | b_named, one, month_first) + clock


def _flags(array: pa.Array) -> np.ndarray:
    return np.asarray(array.to_numpy(zero_copy_only=False))


def _numbers(text: pa.Array) -> Floats:
    """NaN where it is empty."""
    return np.array(pc.replace_substring(pc.if_else(pc.equal(text, ""), "nan", text), ",", ".").cast(pa.float64()))


def _date_part(text: pa.Array) -> tuple[Floats, np.ndarray]:
    """The number, and whether it was a month's name."""
    month = pc.index_in(pc.utf8_slice_codeunits(text, 0, 3), _MONTHS).cast(pa.float64()).to_numpy(zero_copy_only=False)
    named = ~np.isnan(month)
    return np.where(named, month + 1, _numbers(pc.if_else(pc.ascii_is_decimal(text), text, ""))), named


def _days(year: Floats, month: Floats, day: Floats) -> Floats:
    """Since 2000, or NaN where there is no such month or day."""
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months = np.where(valid, 12 * (year - 1970) + month - 1, 0).astype("int64").astype("datetime64[M]")
    return np.where(valid, (months - np.datetime64("2000-01-01")).astype(np.float64) + day - 1, np.nan)
