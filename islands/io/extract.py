"""What any kind of table yields, and the record that is made of it."""

from dataclasses import dataclass, field, replace

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.errors import InputError
from islands.core.records import Record
from islands.io.columns import Request, listed
from islands.io.time_column import Times, usable
from islands.io.timing import timing_of

MAX_ROWS = 50_000_000
MAX_VALUES = 500_000_000


@dataclass
class Extract:
    signals: dict[str, Floats]
    other_columns: list[str]
    times: Times | None = None
    lines: Ints | None = None
    """Of each row in a text file or a sheet."""
    sample_time: float | None = None
    skipped: list[str] = field(default_factory=list)

    def record(self, request: Request, source: str) -> Record:
        record, lines, others = Record(self.signals, source, self.sample_time), self.lines, list(self.other_columns)
        if not record.rows:
            raise InputError(f"{source} has no rows; export the data again")
        timed, times = f"sample time {self.sample_time:g}" if self.sample_time else "no time column", self.times

        def place(row: int) -> str:
            assert times
            return f"{source} {f'data row {row + 1}' if lines is None else f'line {lines[row]}'}, {times.label}"

        if times and usable(times, request, place, source):
            # The times tell whether an empty row stands for a sample.
            kept = ~np.isnan(times.readings[0])
            for signal in record.signals.values():
                kept |= ~np.isnan(signal)
            remaining = replace(times, readings=[reading[kept] for reading in times.readings])
            timing = timing_of(remaining, lambda row: place(np.flatnonzero(kept)[row]), source)
            signals = record.signals if kept.all() else {name: signal[kept] for name, signal in record.signals.items()}
            record = Record(signals, source, None if times.counts_rows else timing.sample_time, timing.breaks)
            if record.sample_time:
                timed = f"sample time {f'{record.sample_time:g} {times.unit}'.strip()} from {times.label}"
        elif times:
            others.append(times.column)
        record.note = self._note(record, timed, [column for column in others if column])
        return record

    def _note(self, record: Record, timed: str, others: list[str]) -> str:
        incomplete = record.rows - sum(stop - start for start, stop in record.spans(list(record.signals)))
        gaps = [f"{incomplete:,} row(s) with empty cells"] if incomplete else []
        if len(record.breaks):
            gaps.append(f"{len(record.breaks):,} jump(s) in time, the first before data row {record.breaks[0] + 1}")
        left_out = [*self.skipped, *([f"the column(s) {listed(others, 8)}"] if others else [])]
        parts = [f"{record.rows:,} rows of {listed(list(record.signals), 8)}", timed]
        parts += [
            f"{label}: {' and '.join(items)}" for label, items in (("gaps", gaps), ("left out", left_out)) if items
        ]
        return "; ".join(parts)


def require_size(rows: int, columns: int, source: str) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_VALUES:
        raise InputError(
            f"{source} has {rows:,} rows of {columns} columns, and the limits are {MAX_ROWS:,} rows and "
            f"{MAX_VALUES:,} values; keep a part, or resample it"
        )
