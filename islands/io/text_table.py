"""The run of sample rows in delimited text. No row is dropped or joined to another without a word."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from statistics import mode
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from islands.core.arrays import Flags, Ints
from islands.core.errors import InputError
from islands.core.records import require_size
from islands.io.cells import FIGURE, Column, is_gap, is_number, matching
from islands.io.columns import Request, count_found, matches
from islands.io.files import refuse_foreign
from islands.io.header import SEARCHED_LINES, find_header
from islands.io.table import Table

MAX_BYTES = 8 * 10**9
_BLOCK = 1 << 20  # characters
_FORMATTED = r"\(?[+-]?\d[\d.,'\s]*[-)]?"  # a number in a spreadsheet's format
_SUMMARY = (
    r"(?i)\s*(grand )?(totals?|sum|s[ou]mme|gesamt|mean|average|mittelwert|moyenne|median|std|min|max|count):?\s*"
)


class TextTable:
    """Finds the header and the first sample at once. Its `table` parses the rest when columns are fetched."""

    def __init__(
        self, reopen: Callable[[], TextIO], request: Request, source: str, separator: str | None = None
    ) -> None:
        with reopen() as text:
            top = list(islice(iter(partial(text.readline, _BLOCK), ""), 2 * SEARCHED_LINES))
        header = find_header(top[:SEARCHED_LINES], request, source, separator)
        if count_found(header.columns, request.names) < len(request.names):
            refuse_foreign(start := "".join(top), source, "not a text file" * ("\0" in start))
        self._reopen, self._header, self._separator = reopen, header, header.separator
        self._empty = f"\n\t {header.separator}"
        self._wanted = [at for name in request.names for at in matches(header.columns, name, request.names)]
        rows = [self._cells(line) for line in top[header.last_line :]]
        self._has_figures = 2 * sum(bool(re.match(FIGURE, row[0])) for row in rows if row) >= sum(map(bool, rows))
        first = next((n for n, line in enumerate(top[header.last_line :]) if self._is_sample(line)), 0)
        self._above, head = header.last_line + first, [row for row in rows[first:] if any(row)] or [[""]]
        # Names beyond the usual row are spare. Between spaces, they may instead be the words of one name.
        self._width = len(header.columns) if self._separator == " " else min(mode(map(len, head)), len(header.columns))
        self._most = max(header.width_with_unnamed, *map(len, rows + head)) + 1
        columns = header.columns[: max(map(len, head))] if self._separator != " " else header.columns
        self.table = Table(source, columns, partial(_column_of, head), self._fetch, separator=header.separator)
        if titles := self._count_filled(top[: header.lines_above]):
            self.table.left_out.append(f"{titles} line(s) above the table")
        self._tell_skipped(self._count_filled(top[header.last_line : self._above]), "line(s) before the first sample")
        if not any(map(any, head)):
            raise InputError(f"{source} has a header but no rows below it; export the data again")

    def _fetch(self, positions: list[int]) -> list[Column]:
        spare = {*range(self._header.width_with_unnamed, self._most)[:3], self._most - 1}
        pieces, numbers, shorts, fulls, blanks, line = [], [], [], list[int](), 0, self._above + 1
        for block in self._blocks():
            cells, lines = self._parsed(block, line, {0, 1, self._width - 1, *positions, *spare})
            line = int(lines[-1]) + 1 + sum(str(each[-1]).count("\n") for each in cells.values())
            require_size(int(lines[-1]) - self._above, len(positions), self.table.source)
            for at in spare:
                self._refuse_ragged(lines[_is_filled(cells[at])], "more", "name every column, and use decimal points")
            is_short = np.asarray(cells[self._width - 1].is_null())
            is_blank = np.asarray(cells[self._most - 1].is_valid())
            if is_short.any():  # a note has no figure to misplace
                is_note = np.asarray(cells[1].is_null()) & ~matching(cells[0], FIGURE)
                is_short, is_blank = is_short & ~is_note, is_blank | (is_note & ~_is_filled(cells[0]))
            kept = ~is_blank | (len(self._header.columns) == 1)  # that is how a lone column's empty cell looks
            pieces.append([cells[at] if kept.all() else cells[at].filter(kept) for at in positions])
            numbers.append(lines[kept])
            shorts += lines[is_short][:1].tolist()
            fulls += lines[_is_filled(cells[self._width - 1])][-1:].tolist() if shorts else []
            blanks += len(kept) - int(kept.sum())
        # Cells may run out for good, as the outputs do in a file to simulate, but may not come back.
        if shorts and (self._separator == " " or max(fulls, default=0) > shorts[0]):
            self._refuse_ragged(np.array(shorts), "fewer", "write NaN in each empty cell")
        self._tell_skipped(blanks, "blank line(s) between rows")
        self.table.lines = np.concatenate(numbers)
        return [
            pa.chunked_array([c for piece in each for c in piece.chunks], pa.string())
            for each in zip(*pieces, strict=True)
        ]

    def _blocks(self) -> Iterator[str]:
        """Whole rows, from the first sample to the last."""
        block, size = "", 0
        with self._reopen() as text:
            list(islice(text, self._above))
            while more := text.read(_BLOCK):
                require_bytes(size := size + len(more), self.table.source)  # unpacked, it may be larger than its file
                if block and len(more) == _BLOCK and more.strip(self._empty):
                    yield block
                    block = ""
                block += (more := more + text.readline(_BLOCK))
                quotes = more.count('"') if '"' in more else 0
                for line in islice(text, SEARCHED_LINES * (quotes % 2)):  # a quoted cell may go on
                    block += line
                    if not (quotes := quotes + line.count('"')) % 2:
                        break
        above, *last = ("\n" + block).rsplit("\n", SEARCHED_LINES + block.count("\n", len(block.rstrip(self._empty))))
        stop = next((n for n in range(len(last), 0, -1) if self._is_sample(last[n - 1])), len(last))
        self._tell_skipped(self._count_filled(last[stop:]), "line(s) after the last sample")
        yield "\n".join([above, *last[:stop], ""])[1:]

    def _parsed(self, block: str, first_line: int, wanted: set[int]) -> tuple[dict[int, Column], Ints]:
        """Some columns, in which a cell that a row lacks is null, and each row's line. A blank line lacks none."""
        block, names, sink = self._plain(block), list(map(str, range(self._most))), pa.BufferOutputStream()
        sink.write(block.encode(errors="replace"))  # holding Python's memory, Arrow's threads can abort the exit
        included = sorted(wanted)
        try:
            table = pyarrow.csv.read_csv(
                sink.getvalue(),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=4 * len(block) + 1),
                pyarrow.csv.ParseOptions(delimiter=self._separator, ignore_empty_lines=False, pad_short_rows=True),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, default_column_type=pa.string(), include_columns=list(map(str, included))
                ),
            )
        except pa.ArrowInvalid:
            table = None
        lines = first_line + np.arange(len(table or ()))
        if table is None or ('"' in block and len(table) != block.count("\n")):
            lines = np.array(list(self._row_lines(block, first_line)))
        if table is None or len(table) != len(lines):
            raise InputError(f'{self.table.source} has a stray quote (") below line {first_line}; close or remove it')
        return dict(zip(included, table.columns, strict=True)), lines

    def _row_lines(self, block: str, first_line: int) -> Iterator[int]:
        """Where rows have several lines or too many cells, which Arrow can't locate."""
        reader, line = csv.reader(block.splitlines(True), delimiter=self._separator), first_line
        for cells in reader:
            self._refuse_ragged(np.array([line] * (len(cells) > self._most)), "more", "name every column")
            # After a ditto mark, a cell of several lines holds samples, and not just a long remark.
            inner = (each for cell in cells for each in cell.split("\n")[1:])
            if any(is_number(piece) for each in inner for piece in each.split(self._separator)):
                cure = 'close or remove its quote (")'
                raise InputError(f"{self.table.source} line {line} has a cell that runs on and on; {cure}")
            yield line
            line = first_line + reader.line_num

    def _plain(self, text: str) -> str:
        """Without the padding that would be taken for cells, or hide a quote."""
        if self._separator == " ":
            return "\n".join(" ".join(line.split()) for line in text.split("\n"))
        return re.sub(f'(^|[\n{self._separator}]) +"', r'\1"', text) if '"' in text and ' "' in text else text

    def _cells(self, line: str) -> list[str]:
        return [cell.strip() for cell in next(csv.reader([self._plain(line)], delimiter=self._separator), [])]

    def _is_sample(self, line: str) -> bool:
        """Unlike a row of units or a summary, which starts with a label or has only words for the signals."""
        cells = self._cells(line)
        if not any(cells) or line.count('"') % 2:
            return '"' in line and (len(cells) == 1 or any(cells))
        is_word = [not (is_gap(cell) or is_number(cell) or re.fullmatch(_FORMATTED, cell)) for cell in cells]
        has_label = is_word[0] and self._has_figures and not re.match(FIGURE, cells[0])
        own = [at for at in self._wanted or range(len(cells)) if at < len(cells) and not is_gap(cells[at])]
        return not (has_label or re.fullmatch(_SUMMARY, cells[0]) or (own and all(is_word[at] for at in own)))

    def _count_filled(self, lines: list[str]) -> int:
        return sum(bool(line.strip(self._empty)) for line in lines)

    def _tell_skipped(self, count: int, what: str) -> None:
        if count and (note := f"skipped {count:,} {what}") not in self.table.changes:
            self.table.changes.append(note)

    def _refuse_ragged(self, lines: Ints, amount: str, cure: str) -> None:
        if len(lines):
            raise InputError(f"{self.table.source} line {lines[0]} has {amount} cells than the header; {cure}")


def require_bytes(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{source} is larger than {MAX_BYTES / 1e9:g} GB; keep a part")


def _column_of(rows: list[list[str]], at: int) -> Column:
    return pa.chunked_array([["".join(row[at : at + 1]) for row in rows]], pa.string())


def _is_filled(cells: Column) -> Flags:
    if cells.null_count == len(cells):
        return np.zeros(len(cells), bool)
    return np.asarray(pc.not_equal(pc.utf8_trim_whitespace(cells), "").fill_null(False))
