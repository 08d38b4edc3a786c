"""Signals as they were logged, and the record at even steps that is made of them."""

import logging
import math
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from islands.core.arrays import Floats, Ints
from islands.core.errors import InputError, listed
from islands.core.records import Record, Timeline, is_same_step
from islands.sampling import grid
from islands.sampling.timing import TimeReading, even_spacing, spread_out, summer_time_shifts, usual_step

_OTHER_UNIT = 50  # steps that differ so many times are more likely seconds and minutes than two rates
_MOST_RIVALS = 0.25  # of the rows, which may have other values than the row before at the same time
_CURE = "or give --time none to take the rows as they are"

Inputs = Collection[str] | None

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clock:
    name: str
    label: str
    cells: pa.ChunkedArray
    reading: TimeReading
    counts_rows: bool = False
    """Row numbers show dropped and shuffled rows, but are no sample time."""

    def column(self, rows: Ints | None, times: Floats) -> dict[str, Any]:
        """To be written: the stamps of the `rows` as they were given, or else these times."""
        reading = self.reading
        if rows is not None and reading.unit:
            return {self.name: self.cells if len(rows) == len(self.cells) and not rows[0] else self.cells.take(rows)}
        if reading.origin is None:
            return {self.name: times}
        stamps = reading.origin + np.round(1e6 * times).astype("timedelta64[us]")
        return {self.name: pa.chunked_array([stamps]).cast(pa.timestamp("us", "UTC" if reading.is_utc else None))}


@dataclass
class Log:
    """In its `signals`, infinity marks a status word. It is a gap that no earlier value holds through."""

    source: str
    signals: dict[str, Floats]
    clock: Clock | None
    place: Callable[[int], str]
    """Names a row for a message."""
    left_out: list[str]
    sample_time: float | None = None
    as_it_is: bool = False
    tags: Ints | None = None
    """In a table with a row for each tag and time: the signal that each row belongs to, or -1."""
    changes: list[str] = field(default_factory=list)
    breaks: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    places: Floats | None = None
    """Where each of its rows lies among the record's, if those differ."""
    blur: dict[str, float] = field(default_factory=dict)
    """That of a record which it stands for."""

    @property
    def rows(self) -> int:
        return len(next(iter(self.signals.values())))

    def record(self, inputs: Inputs, step: float | None = None, expected: float | None = None) -> Record:
        """At the stated `step`, or else at the `expected` one where the times allow, or else at their own.

        Unless the `inputs` are known, a signal is held if it mostly stands still, and an empty cell stays a gap.
        """
        if step is not None and not 0 < step < math.inf:
            raise InputError(f"the sample time must be a positive number, not {step}")
        rows, own = self.rows, self.sample_time
        if own and not (self.clock or len(self.breaks) or is_same_step(step or expected or own, own)):
            self.clock = Clock("time", "its sample time", None, TimeReading(own * np.arange(rows, dtype=np.float64)))
        if self.clock:
            record = self._timed(self.clock, inputs, step, expected)
        else:
            record = Record(self._filled(self.signals, inputs), self.source, step or own, self.breaks)
            record.blur = self.blur
            record.time = {"time": np.round(record.sample_time * np.arange(rows), 12)} if record.sample_time else {}
        record.note = self._note(record)
        return record

    def _timed(self, clock: Clock, inputs: Inputs, step: float | None, expected: float | None) -> Record:
        rows, times = logged = self._in_order(clock)
        signals = {name: signal[rows] for name, signal in self.signals.items()}
        if not (spacing := even_spacing(times) if self.tags is None else None):
            signals, rows, times = self._without_repeats(signals, rows, times)
            spacing = even_spacing(times)
        if len(times) < 2:
            raise InputError(f"{self.source}, {clock.label} has only one time; give more rows, {_CURE}")
        if inputs is None and not spacing:
            held = [name for name, signal in signals.items() if np.mean(np.diff(signal) == 0) > 0.5]
        else:
            held = list(inputs or ())
        rate = grid.rate_of(times, spacing, signals, held)
        signals, wanted = self._filled(signals, inputs), None if clock.counts_rows else step
        if expected and not (wanted or clock.counts_rows) and _can_resample(rate, expected):
            wanted = expected
        if spacing and rate.is_even and is_same_step(wanted or rate.step, rate.step):
            if not spacing.is_exact:
                self.changes.append(f"its stamps jitter, and are taken as an even grid of {rate.step:g}")
            record = Record(signals, self.source, wanted or rate.step, 1 + np.flatnonzero(spacing.holes))
            record.time = clock.column(rows, times)
        else:
            record, times = grid.on_grid(signals, held, times, rate, wanted or rate.step, self.source)
            record.time = clock.column(None, times)
            before = f"steps of {rate.step:g}" if rate.is_even else "uneven times"
            self.changes.append(f"{len(rows):,} rows at {before} were put on an even grid of {record.sample_time:g}")
        if clock.counts_rows:
            record.sample_time = step or self.sample_time
        else:
            origin = None if clock.reading.origin is None else str(clock.reading.origin)
            label = clock.name + f", {clock.reading.unit}" * bool(clock.reading.unit and not origin)
            record.timeline = Timeline(label, times[np.append(0, record.breaks)].tolist(), origin)
        if self.changes or record.rows != len(clock.reading.times):
            places, self.places = np.arange(record.rows), np.full(len(clock.reading.times), np.nan)
            self.places[logged[0]] = places if times is logged[1] else np.interp(logged[1], times, places)
        return record

    def _in_order(self, clock: Clock) -> tuple[Ints, Floats]:
        """The rows that are samples, and their times. Among other rows, one without a time lies evenly between them."""
        times = clock.reading.times
        rows, known = np.arange(len(times)), np.isfinite(times)
        if not known.all():
            has_values = np.isfinite(list(self.signals.values())).any(axis=0)
            is_inner = (rows > known.argmax()) & (rows < rows[known][-1]) & (self.tags is None)
            if lost := np.sum(has_values & ~known & ~is_inner):
                self.changes.append(f"{lost:,} row(s) without a time were left out")
            rows = rows[known | (has_values & is_inner)]
            times = np.interp(np.arange(len(rows)), np.flatnonzero(known[rows]), times[known])
        if self.tags is None:
            return self._rising(clock, rows, times)
        # Where the tags take turns, the frequent ones show a change of the clocks that a rare one can't.
        if np.count_nonzero(np.diff(self.tags)) > 4 * len(self.signals):
            with suppress(InputError):
                rows, times = self._rising(clock, rows, times)
                return rows[self.tags[rows] >= 0], times[self.tags[rows] >= 0]
        owned = [self.tags[rows] == tag for tag in range(len(self.signals))]
        rows, times = map(np.concatenate, zip(*(self._rising(clock, rows[o], times[o]) for o in owned), strict=True))
        return rows[order := np.argsort(times, kind="stable")], times[order]

    def _rising(self, clock: Clock, rows: Ints, times: Floats) -> tuple[Ints, Floats]:
        changes = []
        if usual_step(times) < 0:
            rows, times = rows[::-1], times[::-1]
            changes.append("the newest row came first, so the rows were reversed")
        if (shifts := summer_time_shifts(times, steps := np.diff(times), clock.reading)).any():
            times, steps = times + np.append(0, np.cumsum(shifts)), steps + shifts
            changes.append("a daylight-saving change was taken out")
        if steps.min(initial=0) < 0:
            place = self.place(rows[np.argmax(steps < 0) + 1])
            cure = "sort the rows, split separate recordings into files"
            raise InputError(f"{place}, {clock.label}: the time goes backwards; {cure}, {_CURE}")
        if not steps.all() and (spread := spread_out(times, [s[rows] for s in self.signals.values()])) is not None:
            times = spread
            changes.append("rows that share a stamp were spread evenly up to the next")
        self.changes += [each for each in changes if each not in self.changes]
        return rows, times

    def _without_repeats(
        self, signals: dict[str, Floats], rows: Ints, times: Floats
    ) -> tuple[dict[str, Floats], Ints, Floats]:
        """At one time the last value counts. At the very first, other earlier values are the rest before a step."""
        if np.diff(times).all():
            return signals, rows, times
        are_rivals = (np.diff(times) == 0) & np.any(np.abs(np.diff(list(signals.values()))) > 0, axis=0)
        if are_rivals.sum() > max(_MOST_RIVALS * len(times), 2):
            place = self.place(rows[are_rivals.argmax() + 1])
            raise InputError(f"{place}: the time is repeated, as in many rows; write it with more digits, {_CURE}")
        if are_rivals[0] and times[-1] > times[0]:
            times = np.append(times[0] - usual_step(times), times[1:])
            self.changes.append("the first time is repeated, so the first row is taken as the rest before it")
        groups = np.cumsum(np.diff(times, prepend=times[0]) > 0)
        lasts, merged = np.flatnonzero(np.diff(groups, append=-1)), {}
        for name, signal in signals.items():
            filled = np.flatnonzero(~np.isnan(signal))
            newest, merged[name] = filled[np.diff(groups[filled], append=-1) != 0], np.full(len(lasts), np.nan)
            merged[name][groups[newest]] = signal[newest]
        if self.tags is None and len(lasts) < len(rows):
            self.changes.append(f"{len(rows) - len(lasts):,} row(s) gave way to a later one with the same time")
        return merged, rows[lasts], times[lasts]

    def _filled(self, signals: dict[str, Floats], inputs: Inputs) -> dict[str, Floats]:
        """An input that is logged on change holds its value. Without times, an empty row ends that."""
        filled = dict(signals)
        for name in (name for name in inputs or () if not self.as_it_is):
            signal = signals[name]
            if not self.clock and np.isnan(signal).any():
                signal = np.where(np.isnan(list(signals.values())).all(axis=0), np.inf, signal)
            if grid.is_sparse(signal) or (self.tags is not None and np.isnan(signal).any()):
                filled[name] = grid.held(signal)
                self.changes.append(f"{name!r} holds its last value in the rows that lack one")
        return {name: np.where(np.isinf(s), np.nan, s) if np.isinf(s).any() else s for name, s in filled.items()}

    def _note(self, record: Record) -> str:
        incomplete = np.logical_or.reduce([np.isnan(signal) for signal in record.signals.values()]).sum()
        gaps = [f"{incomplete:,} row(s) with empty cells"] if incomplete else []
        if len(record.breaks):
            gaps.append(f"{len(record.breaks):,} jump(s) in time, the first before data row {record.breaks[0] + 1}")
        timed = f"sample time {record.sample_time:g}" if record.sample_time else "no time column"
        if self.clock and not self.clock.counts_rows:
            timed = f"{f'{timed} {self.clock.reading.unit}'.strip()} from {self.clock.label}"
        parts = [f"{record.rows:,} rows of {listed(list(record.signals), 8)}", timed, *self.changes]
        lists = ("gaps", gaps), ("left out", self.left_out)
        return "; ".join(parts + [f"{label}: {' and '.join(items)}" for label, items in lists if items])


def records_of(logs: Iterable[Log], inputs: Inputs, step: float | None, expected: float | None = None) -> list[Record]:
    """On one grid, with a warning of what was changed. Unless a sample time is `expected`, the first one's is."""
    records: list[Record] = []
    for log in logs:
        records.append(log.record(inputs, step, expected))
        expected = expected or records[0].sample_time
        if log.changes:
            _log.warning("%s: %s", log.source, "; ".join(log.changes))
    return records


def _can_resample(rate: grid.Rate, step: float) -> bool:
    """Unasked. An even record gets no finer step, which would invent samples."""
    if rate.is_even:
        return 1 < step / rate.step < _OTHER_UNIT and not is_same_step(step, rate.step)
    return 1 / _OTHER_UNIT < step / rate.step < _OTHER_UNIT
