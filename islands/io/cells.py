"""What the text of a cell means: a number, a gap or a mistake."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from islands.core.arrays import Floats
from islands.core.errors import InputError

# In lower case. After the common marks come Excel's errors in English, German and French.
GAPS = (
    *("", "na", "n/a", "<na>", "nan", "-nan", "null", "none", "missing"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#bezug!", "#zahl!", "#valeur!", "#nombre!"),
)
_WORDS = dict.fromkeys(GAPS, "nan") | {"true": "1", "false": "0"}
_NUMBER = re.compile(r"[+-]?((\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?|inf|infinity)", re.IGNORECASE)
_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in GAPS


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def shown(cell: str) -> str:
    """The cell as a message quotes it: short, and on one line."""
    return repr(cell if len(cell) <= 40 else cell[:40] + "...")


class NumberParser:
    """Parses one file's cells piece by piece, and remembers which decimal marks they used."""

    def __init__(self, source: str, separator: str, row_word: str = "line") -> None:
        self._source, self._row_word = source, row_word
        self._first_use: dict[str, str] = {}
        # Spreadsheets separate by semicolons just where the comma is the decimal mark.
        self._comma_is_decimal = separator == ";"

    def parse(self, name: str, cells: Sequence[str], lines: Sequence[int]) -> Floats:
        """The numbers in a piece of the column `name`, whose cells stand on `lines` of the file."""

        def place(row: int) -> str:
            return f"{self._row_word} {lines[row]}, column {name!r} holds {shown(cells[row].strip())}"

        text = pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
        word = pc.index_in(pc.ascii_lower(text), pa.array(list(_WORDS)))
        text = pc.coalesce(pa.array(list(_WORDS.values())).take(word), text)
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        for mark in ".,":
            if mark not in self._first_use and (row := pc.index(_has(text, mark), True).as_py()) >= 0:
                self._first_use[mark] = place(row)
        if "," in self._first_use:
            if not self._comma_is_decimal:
                decimal = pc.and_not(_has(text, ","), pc.match_substring_regex(text, _THOUSANDS))
                self._comma_is_decimal = pc.any(decimal).as_py()
            text = pc.replace_substring(text, ",", ".")
        try:
            numbers: Floats = text.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            row = next(row for row, cell in enumerate(text) if not _parses(cell))
            raise InputError(
                f"{self._source} {place(row)}, which is not a plain number; correct it, or empty the cell to mark a gap"
            ) from None
        if (infinite := np.isinf(numbers)).any():
            raise InputError(
                f"{self._source} {place(int(infinite.argmax()))}, which is infinite; "
                "correct it, or empty the cell to mark a gap"
            )
        return numbers

    def check_decimal_marks(self) -> None:
        """After the last piece: refuse a file in which a mark may separate thousands."""
        comma, point = self._first_use.get(","), self._first_use.get(".")
        if comma and point:
            raise InputError(f"{self._source} {comma} but {point}; use one decimal mark and no thousands separators")
        if comma and not self._comma_is_decimal:
            raise InputError(
                f"{self._source} {comma}, where the comma may mark decimals or thousands; "
                "use decimal points and no thousands separators"
            )


def _has(text: pa.Array, mark: str) -> pa.Array:
    return pc.match_substring(text, mark)


def _parses(cell: pa.Scalar) -> bool:
    try:
        cell.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True
