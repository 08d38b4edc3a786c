"""Reading a record from a delimited text file. The writers are offered beside the reader."""

import csv
from collections.abc import Sequence
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TextIO

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.records import Record
from islands.io.cells import NumberParser
from islands.io.csv_writer import csv_text, write_csv
from islands.io.header import SEARCHED_LINES, find_header
from islands.io.rows import sample_rows
from islands.io.text_file import open_text

__all__ = ["csv_text", "read_record", "write_csv"]

# Only this many rows are ever held as text.
_PIECE_ROWS = 16_384


def read_record(path: str | PathLike[str], names: Sequence[str]) -> Record:
    """The named columns of a text table with a header, keyed by `names`. Gaps are NaN."""
    if not names:
        raise InputError(f"name at least one column to read from {path}")
    try:
        with open_text(Path(path)) as file:
            return Record(_read_signals(file, list(dict.fromkeys(names)), str(path)), source=str(path))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path and its permissions") from None
    except csv.Error:
        raise InputError(f"{path} has a line too long for a table; save it as CSV, a row a sample") from None


def _read_signals(file: TextIO, names: Sequence[str], source: str) -> dict[str, Floats]:
    top = list(islice(file, SEARCHED_LINES))
    header = find_header(top, names, source)
    positions = [header.position(name, names, source) for name in names]
    width = max(positions) + 1
    rows = sample_rows(chain(top[header.last_line :], file), header, names, source)
    parser = NumberParser(source, header.separator)
    pieces: dict[str, list[Floats]] = {name: [] for name in names}
    while True:
        # Flat lists: keeping a list for each row would keep the garbage collector busy.
        lines: list[int] = []
        cells: list[str] = []
        for line, row in islice(rows, _PIECE_ROWS):
            lines.append(line)
            cells += row[:width]
        if not lines:
            break
        for name, position in zip(names, positions, strict=True):
            pieces[name].append(parser.parse(name, cells[position::width], lines))
    if not pieces[names[0]]:
        raise InputError(f"{source} has a header but no rows below it; export the data again")
    parser.check_decimal_marks()
    return {name: np.concatenate(pieces.pop(name)) for name in names}
