"""The wanted columns of delimited text."""

import csv
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.errors import InputError
from islands.io.cells import NumberParser, is_gap, is_number, shown
from islands.io.columns import Request, position
from islands.io.extract import Extract, require_size
from islands.io.header import SEARCHED_LINES, find_header
from islands.io.rows import sample_rows
from islands.io.time_column import time_columns
from islands.io.time_text import TimeParser

# Only this many rows are ever held as text.
_PIECE_ROWS = 16_384


def extract_text(lines: Iterator[str], request: Request, source: str, separator: str | None = None) -> Extract:
    try:
        return _extract(lines, request, source, separator)
    except csv.Error:
        raise InputError(f"{source} has a line too long for a table; save it as CSV, a row a sample") from None


def _extract(text: Iterator[str], request: Request, source: str, separator: str | None) -> Extract:
    top, names = list(islice(text, SEARCHED_LINES)), request.names
    header = find_header(top, request, source, separator)
    positions = [position(header.columns, name, names, source) for name in names]
    timed = time_columns(header.columns, positions, request, source)
    width = max(positions + timed) + 1
    rows = sample_rows(chain(top[header.last_line :], text), header, names, source)
    parser, clock = NumberParser(source, header.separator), TimeParser()
    pieces: dict[str, list[Floats]] = {name: [] for name in names}
    line_pieces: list[Ints] = []
    while True:
        # Flat lists: keeping a list for each row would keep the garbage collector busy.
        lines: list[int] = []
        cells: list[str] = []
        for line, row in islice(rows, _PIECE_ROWS):
            lines.append(line)
            cells += row[:width]
        if not lines:
            break
        require_size(lines[-1] - header.last_line, len(names), source)
        if 0 not in positions:
            _refuse_labels(cells[::width], lines, source)
        for name, at in zip(names, positions, strict=True):
            pieces[name].append(parser.parse(name, cells[at::width], lines))
        if timed:
            clock.add(with_dates(*(cells[at::width] for at in timed)))
            line_pieces.append(np.array(lines))
    if not pieces[names[0]]:
        raise InputError(f"{source} has a header but no rows below it; export the data again")
    parser.check_decimal_marks()
    signals = {name: np.concatenate(pieces.pop(name)) for name in names}
    extract = Extract(signals, [column for at, column in enumerate(header.columns) if at not in positions + timed])
    if titles := sum(bool(line.strip(f"\n {header.separator}")) for line in top[: header.lines_above]):
        extract.skipped.append(f"{titles} line(s) above the table")
    if timed:
        extract.times = clock.times(header.columns[timed[-1]])
        extract.lines = np.concatenate(line_pieces)
    return extract


def _refuse_labels(firsts: list[str], lines: list[int], source: str) -> None:
    """Among numbers, a word that starts the first or last row labels a summary or a channel's range."""
    for row in (0, -1) if len(firsts) > 2 and is_number(firsts[len(firsts) // 2]) else ():
        if firsts[row].strip()[:1].isalpha() and not is_gap(firsts[row]) and not is_number(firsts[row]):
            raise InputError(f"{source} line {lines[row]} starts with {shown(firsts[row])} and is no sample; delete it")


def with_dates(*columns: list[str]) -> list[str]:
    """The last column. Where it holds a bare clock reading, the date from the column before it joins that."""
    if len(columns) == 1:
        return columns[0]
    return [f"{date} {time}" if ":" in time[:4] else time for date, time in zip(*columns, strict=True)]
