"""Writing CSV in which numbers lose nothing and text stays text."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from islands.core.arrays import Floats
from islands.core.atomic import atomic_file

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Other separators are quoted too, since a reader has to guess which one is meant.
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]|^ | $')
_PIECE_ROWS = 16_384


def write_csv(path: str | PathLike[str], columns: Mapping[str, Floats]) -> None:
    """Write a dict of arrays of one length as a CSV file, whole or not at all.

    `read_record` gives the same rows back.
    """
    table = np.column_stack(list(columns.values()))
    with atomic_file(Path(path)) as file:
        file.write(csv_text([list(columns)]).encode())
        for start in range(0, len(table), _PIECE_ROWS):
            rows = table[start : start + _PIECE_ROWS].tolist()
            # Bare separators before or after the data are not read as rows, so gaps there are spelled out.
            for edge in (0, len(table) - 1):
                if len(columns) > 1 and 0 <= edge - start < len(rows) and np.isnan(table[edge]).all():
                    rows[edge - start] = ["NaN"] * len(columns)
            file.write(csv_text(rows).encode())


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
