"""What the text of a cell means: a number, a gap, a status word or a mistake."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import accumulate
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from islands.core.arrays import Flags, Floats
from islands.core.errors import InputError, shown

# In lower case. After the common marks come Excel's errors in English, German and French.
GAPS = (
    *("", "na", "n/a", "<na>", "nan", "-nan", "null", "none", "missing"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nombre!"),
)
FIGURE = '^[\\s"]*[-+\N{MINUS SIGN}]?[.,]?\\d'
"""How a number starts, and most dates."""
MOST_WORDS = 0.25  # of a column's filled cells; with more, words are what it logs

_WORDS = dict.fromkeys(GAPS, "nan") | {"true": "1", "false": "0"}
_NUMBER = r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?"
# What parts thousands, and what must follow to show that it does.
_GROUPINGS = ((",", r"(\.\d+|,\d{3})"), (r"\.", r",\d+"), ("[ '\u00a0\u202f]", r"([.,]\d+)?"))

Column: TypeAlias = pa.ChunkedArray
Place = Callable[[int], str]
"""Names a row for a message."""


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in GAPS


def is_number(cell: str) -> bool:
    cell = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    return re.fullmatch(f"{_NUMBER}|true|false", cell) is not None


def is_number_type(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null
    return any(test(kind) for test in tests)


def as_text(cells: Column) -> Column:
    is_opaque = pa.types.is_nested(cells.type) or "binary" in str(cells.type)
    return pa.chunked_array([pa.repeat("?", len(cells))]) if is_opaque else cells.cast(pa.string())


def tidied(cells: Column) -> Column:
    return pc.ascii_lower(pc.utf8_trim(cells.fill_null(""), ' \t\n"\N{NO-BREAK SPACE}'))


def matching(cells: Column, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(cells, pattern).fill_null(False))


def numbers_in(cells: Column) -> Floats:
    """NaN for a gap, and infinity for any other cell that is no number."""
    if is_number_type(cells.type) and not pa.types.is_decimal(cells.type):  # only text rounds to the nearest float
        return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy())
    return np.concatenate([np.empty(0), *map(_numbers_in_piece, as_text(cells).chunks)])


def _numbers_in_piece(cells: pa.Array) -> Floats:
    if b"," in (characters := _characters(cells)):
        buffers = [*cells.buffers()[:2], pa.py_buffer(characters.replace(b",", b"."))]
        cells = pa.Array.from_buffers(pa.string(), len(cells), buffers, offset=cells.offset)
    with suppress(pa.ArrowInvalid):  # most pieces need no tidying, which takes several times as long
        is_empty = pc.equal(cells, "")
        return np.asarray((pc.if_else(is_empty, None, cells) if is_empty.true_count else cells).cast(pa.float64()))
    text = pc.replace_substring(tidied(cells), "\N{MINUS SIGN}", "-")
    text = pc.coalesce(pa.array(list(_WORDS.values())).take(pc.index_in(text, pa.array(list(_WORDS)))), text)
    return np.asarray(pc.if_else(matching(text, f"^({_NUMBER}|nan)$"), text, "inf").cast(pa.float64()))


def unformatted(cells: Column) -> Column:
    """Without what a spreadsheet's number format adds, where that can mean only one thing."""
    cells = pc.if_else(matching(cells, "[\uff10-\uff19]"), pc.utf8_normalize(cells, "NFKC"), cells)  # wide digits
    cells = pc.replace_substring_regex(cells, r"^\s*(?:\((\d[^()]*)\)|(\d[^-]*)-)\s*$", r"-\1\2")
    for mark, rest in _GROUPINGS:
        is_grouped = matching(cells, rf"^\s*[+-]?[1-9]\d{{0,2}}({mark}\d{{3}})+{rest}\s*$")
        cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, mark, ""), cells)
    return cells


def _characters(cells: pa.Array) -> bytes:
    """Of all cells, end to end."""
    return bytes(cells.buffers()[2] or b"")


def signals_in(columns: Mapping[str, Column], separator: str, place: Place) -> dict[str, Floats]:
    """The numbers in columns of text. Infinity marks a status word."""

    def holding(name: str, row: int) -> str:
        return f"{place(row)}, column {name!r} holds {shown(columns[name][row].as_py().strip())}"

    def first_use(mark: str, unless: str = "$^") -> str | None:
        for name, cells in columns.items():
            for first, piece in zip(accumulate(map(len, cells.chunks), initial=0), cells.chunks, strict=False):
                if mark.encode() in _characters(piece):
                    found = matching(piece, rf"[{mark}]\d") & ~matching(piece, unless)
                    if (found := found & np.isfinite(signals[name][first : first + len(piece)])).any():
                        return holding(name, first + int(found.argmax()))
        return None

    columns, signals = dict(columns), {name: numbers_in(cells) for name, cells in columns.items()}
    for name, signal in signals.items():
        if np.isinf(signal).any():
            columns[name] = unformatted(columns[name])
            signals[name] = signal = numbers_in(columns[name])
        if (words := np.isinf(signal)).any():
            is_few = words.sum() <= MOST_WORDS * np.sum(~np.isnan(signal))
            if len(wrong := np.flatnonzero(words)[matching(columns[name].filter(words), FIGURE if is_few else "")]):
                cure = "correct it, or empty the cell to mark a gap"
                raise InputError(f"{holding(name, int(wrong[0]))}, which is not a plain number; {cure}")
    if (comma := first_use(",")) and (point := first_use(".")):
        raise InputError(f"{comma} but {point}; use one decimal mark and no thousands separators")
    # Spreadsheets separate by semicolons just where the comma is the decimal mark. A point may then part thousands.
    mark, word = (".", "point") if separator == ";" else (",", "comma")
    is_mixed = ((has := matching(c, "[.]")).any() and np.isfinite(signals[n][~has]).any() for n, c in columns.items())
    is_open = (unsure := first_use(mark)) and not first_use(mark, rf'^[\s"]*[+-]?[1-9]\d{{0,2}}[{mark}]\d{{3}}[\s"]*$')
    if is_open and (mark == "," or any(is_mixed)):
        cure = "save it with commas between the cells, decimal points and no thousands separators"
        raise InputError(f"{unsure}, where the {word} may mark decimals or thousands; {cure}")
    return signals
