"""Writing CSV in which numbers lose nothing and text stays text."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from islands.core.atomic import atomic_file

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Other separators are quoted too, since a reader has to guess which one is meant.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^ | $')
_PIECE_ROWS = 65_536


def write_csv(path: str | PathLike[str], columns: Mapping[str, Any]) -> None:
    """Write a dict of arrays of one length as a CSV file, whole or not at all.

    `read_record` gives the same rows back. To include a record's times, write `record.time | record.signals`.
    """
    arrays = [
        each if isinstance(each, pa.ChunkedArray) else _with_gaps(np.asarray(each), len(columns))
        for each in columns.values()
    ]
    with atomic_file(Path(path), follow_link=True) as file:
        file.write(csv_text([list(columns)]).encode())
        for piece in pa.table(arrays, list(columns)).to_batches(_PIECE_ROWS):
            pyarrow.csv.write_csv(
                piece, text := pa.BufferOutputStream(), pyarrow.csv.WriteOptions(include_header=False)
            )
            file.write(text.getvalue())


def _with_gaps(values: np.ndarray, columns: int) -> pa.Array:
    """A gap is an empty cell, but is spelled out where bare separators or a blank line would be no row."""
    is_empty = np.isnan(values := np.asarray(values, np.float64)) & (columns > 1)
    is_empty[:1] = is_empty[-1:] = False
    return pa.array(values, mask=is_empty if is_empty.any() else None)


def csv_text(rows: Iterable[Sequence[str | float]]) -> str:
    """The rows as CSV: floats in their shortest exact form, and NaN as an empty cell."""
    # A lone empty cell is quoted, or its row would be a blank line.
    return "".join((",".join(map(_cell, row)) or '""') + "\n" for row in rows)


def neutralised(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it as a formula."""
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def _cell(value: str | float) -> str:
    if not isinstance(value, str):
        return "" if math.isnan(value) else str(value)
    text = neutralised(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
