"""What a column's cells say as times: numbers, dates or clock readings."""

import itertools
import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from islands.core.arrays import Floats
from islands.io.cells import GAPS, Column, as_text, matching, numbers_in, tidied, unformatted
from islands.sampling.timing import DAY, TimeReading

CLOCK = r'^[\s"]*\d{1,6}:\d\d'
# The library reads each distinct day once, where cell by cell it would take a minute for a million rows.
_PARTS = (
    r"^(?P<day>.*?)[t_, ]*(?:(?P<hours>\d{1,6}):(?P<minutes>\d\d(?:[.,]\d+)?)"
    r"(?::(?P<seconds>\d\d(?:[.,:]\d+)?))?(?P<rest>.*))?$"
)
_ORDERS: tuple[dict[str, bool], ...] = ({}, {"dayfirst": True}, {"yearfirst": True})
_NO_YEAR = (datetime(1801, 1, 1), datetime(1804, 1, 1))  # a year that isn't given may be a leap year
_EPOCH = datetime(2000, 1, 1)
_YEARLESS = (datetime(1805, 1, 1) - _EPOCH).total_seconds()
_CLOCK_DIGITS = {3: 4, 4: 4, 5: 6, 6: 6, 8: 0, 10: 2, 12: 4, 14: 6}  # by the width of a number such as 20240331140500


def readings_of(cells: Column) -> list[TimeReading]:
    """The likeliest first. A date like 01/02/2024 has several, and so has a number that may be a clock's digits."""
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        return [_of_ticks(cells)]
    first = _numbers_of(cells[:200])
    if not pa.types.is_temporal(cells.type) and np.isfinite(first).sum() >= np.isinf(first).sum():
        return _of_numbers(_numbers_of(cells))
    for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        with suppress(pa.ArrowInvalid):  # Arrow reads ISO 8601 itself, at ten times the speed
            as_text(cells[:200]).cast(kind)
            return [_of_ticks(as_text(cells).cast(kind))]
    return _of_text(tidied(as_text(cells)))


def _numbers_of(cells: Column) -> Floats:
    numbers = numbers_in(cells)
    return numbers_in(unformatted(as_text(cells))) if np.isinf(numbers).any() else numbers


def _of_ticks(cells: Column) -> TimeReading:
    ticks, second = cells.cast(pa.int64()), int(np.timedelta64(1, "s") / np.timedelta64(1, cells.type.unit))
    days = (pc.min(ticks).as_py() or 0) // (second * int(DAY))
    times = numbers_in(pc.subtract(ticks, days * second * int(DAY))) / second
    if pa.types.is_duration(cells.type):
        return TimeReading(times + days * DAY, "s")
    return TimeReading(times, "s", np.datetime64(days, "D"), cells.type.tz is not None)


def _of_numbers(numbers: Floats) -> list[TimeReading]:
    plain, largest = TimeReading(numbers), np.max(numbers, where=np.isfinite(numbers), initial=0)
    if (digits := _CLOCK_DIGITS.get(len(str(int(largest))))) is None:
        return [plain]
    for part in (numbers[:: len(numbers) // 200 + 1], numbers):
        with np.errstate(invalid="ignore"):
            days, clock = np.divmod(part, 10.0**digits)
            hours, (minutes, seconds) = (clock := clock * 10 ** (6 - digits)) // 1e4, np.divmod(clock % 1e4, 100)
        if np.any((hours > 24) | (minutes >= 60) | (seconds >= 60) | (part < 0)):
            return [plain]
    times = 3600 * hours + 60 * minutes + seconds
    if largest < 1e7:
        return [plain, TimeReading(times, "s", period=DAY)]
    dates = pc.strptime(pa.array(days, from_pandas=True).cast(pa.int64()).cast(pa.string()), "%Y%m%d", "s", True)
    if dates.null_count > np.isnan(days).sum() or not 1950e4 < np.nanmin(days) < 2100e4:
        return [plain]
    midnights = _of_ticks(pa.chunked_array([dates]))
    return [TimeReading(midnights.times + times, "s", midnights.origin), plain]


def _of_text(text: Column) -> list[TimeReading]:
    parts = pc.extract_regex(pc.replace_substring_regex(text, r"(^|\s)(\d\d?) ?([ap]m)", r"\1\2:00\3"), _PARTS)
    day, *clock, rest = (pc.struct_field(parts, at).fill_null("?") for at in range(5))
    hours, minutes, seconds = (numbers_in(pc.replace_substring(each, ":", ".")) for each in clock)
    # The library is shown noon, and makes that midnight under "am".
    hours = np.where(matching(rest, r"^\s*[ap]\.?m"), hours % 12, np.nan_to_num(hours) - 12)
    times = 3600 * hours + 60 * np.nan_to_num(minutes) + np.nan_to_num(seconds)
    fine = matching(clock[1], "[.,]")  # a spreadsheet shows fine times as minutes and seconds, like 12:30.5
    times[fine] = (times[fine] + DAY / 2) / 60 - DAY / 2
    times[np.asarray(pc.is_in(text, pa.array(GAPS)))] = np.nan
    noons = pc.binary_join_element_wise(day, "12:00", rest, " ").combine_chunks().dictionary_encode()
    spelled, readings = noons.dictionary.to_pylist(), dict[bytes, TimeReading]()
    for default, order in itertools.product(_NO_YEAR, _ORDERS):
        found, zoned = np.array([_seconds(each, default, order) for each in spelled]).T
        own = times + found[np.asarray(noons.indices)]
        if np.all(own > _YEARLESS, where=np.isfinite(own)):
            reading = TimeReading(own, "s", np.datetime64(_EPOCH, "D"), bool(zoned.any()))
        elif (has_day := matching(day, ".")[np.isfinite(own)].any()) or not fine.any():
            unit = "s" + " (reading hours:minutes)" * bool(np.isnan(seconds).all() and not has_day)
            period = DAY * (365 + (default.year == 1804) if has_day else 1)
            reading = TimeReading(own - (default - _EPOCH).total_seconds(), unit, period=period)
        else:
            reading = TimeReading(own - (default - _EPOCH).total_seconds(), "s", period=3600.0)
        readings.setdefault((found - found.min()).tobytes() if np.isfinite(found).any() else b"", reading)
    return list(readings.values())


def _seconds(text: str, default: datetime, order: dict[str, bool]) -> tuple[float, bool]:
    """Since 2000, and whether it has a zone. A zone's name has no known offset, and is passed over."""
    try:
        order = {} if re.match(r"\d{4}", text) else order
        moment = parser.parse(text.upper(), default=default, tzinfos=lambda name, offset: offset, **order)
        naive = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return np.inf, False
    return (naive - _EPOCH).total_seconds(), moment.tzinfo is not None
