"""What any kind of file holds, and the log that is taken from it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from islands.core.arrays import Floats, Ints
from islands.core.errors import InputError, listed
from islands.core.records import require_size
from islands.io.cells import Column, as_text, is_number_type, numbers_in, signals_in
from islands.io.columns import Request, count_found, loosely, position
from islands.io.time_column import clock_of, time_columns, time_likeness
from islands.sampling.log import Log

HEAD_ROWS = 200
_LONG_WIDTH = 20  # a wider table has a column for each signal


@dataclass
class Table:
    source: str
    columns: list[str]
    head: Callable[[int], Column]
    """The first rows of the column at a position."""
    fetch: Callable[[list[int]], list[Column]]
    dated: Sequence[int] = ()
    """The columns that hold times by their type."""
    separator: str = ","
    lines: Ints | None = None
    """Of each fetched row in a text file or a sheet."""
    sample_time: float | None = None
    left_out: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)

    def place(self, row: int) -> str:
        return f"{self.source} {f'data row {row + 1}' if self.lines is None else f'line {self.lines[row]}'}"

    def log(self, request: Request) -> Log:
        names = request.names
        if count_found(self.columns, names) < len(names) and (log := self._long_log(request)):
            return log
        positions = [position(self.columns, name, names, self.source) for name in names]
        timed = time_columns(self, positions, request)
        if self.sample_time and request.time == "auto" and not any(time_likeness(self.columns[at]) for at in timed):
            timed = []
        fetched = self.fetch(positions + timed)
        return self._log_of(self._signals(dict(zip(names, fetched, strict=False))), timed, fetched, positions, request)

    def _long_log(self, request: Request) -> Log | None:
        """Of a table with a row for each tag and time, if the names are among one column's tags."""
        if len(self.columns) > _LONG_WIDTH or not (timed := time_columns(self, [], request)):
            return None
        others = [at for at in range(len(self.columns)) if at not in timed]
        values = [at for at in others if re.search("val|wert|reading", loosely(self.columns[at]))]
        values = values or [at for at in others if np.isfinite(numbers_in(self.head(at))).any()]
        for at in (at for at in others if values and at not in values):
            cells, *fetched = self.fetch([at, values[0], *timed])
            tags = pc.unique(cells := pc.utf8_trim(as_text(cells).fill_null(""), ' "')).to_pylist()
            if len(tags) > len(cells) / 2 or not count_found(tags, request.names):
                continue
            if len(values) > 1:
                raise InputError(f"{self.source} has tags, and numbers in several columns; call the right one 'value'")
            wanted = [tags[position(tags, name, request.names, self.source)] for name in request.names]
            owners = np.asarray(pc.index_in(cells, pa.array(wanted)).fill_null(-1))
            own = {name: pc.if_else(owners == n, fetched[0], None) for n, name in enumerate(request.names)}
            log = self._log_of(self._signals(own), timed, fetched, [at, *values], request)
            log.tags = owners
            log.left_out += [f"the tag(s) {listed(rest, 8)}"] if (rest := [t for t in tags if t not in wanted]) else []
            return log if log.clock else None
        return None

    def _log_of(
        self, signals: dict[str, Floats], timed: list[int], fetched: list[Column], used: list[int], request: Request
    ) -> Log:
        if not len(fetched[0]):
            raise InputError(f"{self.source} has no rows; export the data again")
        clock = clock_of(self, timed[-1], fetched[-len(timed) :], request) if timed else None
        others = [name for at, name in enumerate(self.columns) if name and at not in used + timed * bool(clock)]
        left_out = self.left_out + [f"the column(s) {listed(others, 8)}"] * bool(others)
        stated = self.sample_time if request.time != "none" else None
        log = Log(
            self.source, signals, clock, self.place, left_out, stated, request.time == "none", changes=self.changes
        )
        for name, signal in signals.items():
            if (words := np.isinf(signal)).any():
                line = self.place(int(words.argmax())).removeprefix(self.source)
                log.changes.append(f"{words.sum():,} word(s) in {name!r} are gaps, the first in{line}")
        return log

    def _signals(self, columns: dict[str, Column]) -> dict[str, Floats]:
        signals = {name: numbers_in(cells) for name, cells in columns.items() if is_number_type(cells.type)}
        for name, cells in columns.items():
            if pa.types.is_temporal(cells.type) or pa.types.is_nested(cells.type):
                raise InputError(f"{name!r} in {self.source} holds {cells.type}, not numbers; name another column")
            if name in signals and (infinite := np.isinf(signals[name])).any():
                raise InputError(f"{name!r} in {self.place(int(infinite.argmax()))} is infinite; empty that cell")
        texts = {name: as_text(cells) for name, cells in columns.items() if name not in signals}
        signals |= signals_in(texts, self.separator, self.place)
        return {name: signals[name] for name in columns}


def typed_table(schema: pa.Schema, column: Callable[[int], Column], rows: int, request: Request, source: str) -> Table:
    """Of a Parquet file, arrays, or a data frame. Only the columns that are needed are fetched."""
    require_size(rows, len(request.names), source)
    columns = schema.names
    if request.columns and count_found(columns, request.names) < len(request.names):
        columns = request.by_position(len(columns), source)
    dated = [at for at, kind in enumerate(schema.types) if pa.types.is_temporal(kind)]
    return Table(source, columns, lambda at: column(at)[:HEAD_ROWS], lambda wanted: list(map(column, wanted)), dated)
