"""Finding a text table's header, or the first row of one that has none."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from islands.core.errors import InputError
from islands.io.cells import is_gap, is_number
from islands.io.columns import Request, count_found, matches

SEARCHED_LINES = 200
# No cell of a single column is split, and this character is in none.
NO_SEPARATOR = "\x1f"

# The rarer in a name, the earlier: `Flow, l/s;Level` is separated by its semicolon.
_SEPARATORS = "\t;,| "


@dataclass(frozen=True)
class Header:
    """The column names, without the unnamed ones at the end, and the file line on which they end."""

    lines_above: int
    last_line: int
    separator: str
    columns: list[str]
    width_with_unnamed: int


def find_header(lines: Sequence[str], request: Request, source: str, separator: str | None = None) -> Header:
    """The line, among a file's first, that holds most of the wanted names. Those above it are titles."""
    names = request.names
    candidates = [_as_header(lines[start:], start, names, separator) for start in range(len(lines))]
    # A title may mention the names too, but as words of a sentence, or with other cells than the samples have.
    width = len(candidates[(len(candidates) - 1) * 9 // 10].columns)
    best = max(candidates, key=lambda h: (count_found(h.columns, names), h.separator != " ", len(h.columns) == width))
    filled = (h for h in candidates if not all(map(is_gap, h.columns)))
    worded = [h for h in filled if not any(_is_value(cell) and cell not in names for cell in h.columns)]
    # Names that come in row after row, beside numbers, are the tags of a long table.
    are_tags = best not in worded and sum(count_found(h.columns, names) > 0 for h in candidates if h not in worded) > 2
    if count_found(best.columns, names) == len(names) and not are_tags:
        return best
    by_position = request.columns or all(re.fullmatch(r"c\d+", name, re.IGNORECASE) for name in names)
    if (by_position or not worded) and (missing := _in_place_of_header(candidates, request, source)):
        return missing
    # The likeliest header, whose columns the message will list.
    return max(worded or candidates, key=lambda h: (count_found(h.columns, names), h.separator != " ", len(h.columns)))


def _is_value(cell: str) -> bool:
    return is_number(cell) or re.search(r"\d:\d\d", cell) is not None


def _in_place_of_header(rows: list[Header], request: Request, source: str) -> Header | None:
    """The samples start at the first row that is laid out like the last ones, with numbers in the wanted columns."""
    numeric = [row for row in rows if any(map(is_number, row.columns))]
    if not numeric:
        return None
    separator = numeric[-1].separator
    alike = [row for row in numeric if row.separator == separator]
    width = max(len(row.columns) for row in alike[len(alike) // 2 :])
    columns = request.by_position(width, source)
    wanted = [at for name in request.names for at in matches(columns, name, request.names)]
    for row in alike:
        cells = row.columns + [""] * (row.width_with_unnamed - len(row.columns))
        if len(row.columns) <= width <= len(cells) and all(is_number(cells[at]) or is_gap(cells[at]) for at in wanted):
            if width > 1 and [cell for cell in cells if cell] in (
                [*map(str, range(width))],
                [*map(str, range(width - 1))] * (not cells[0]),
            ):
                raise InputError(
                    f"{source} line {row.last_line} may number the columns, as pandas does, or be a sample; "
                    "give the columns names in a first line"
                )
            return Header(row.lines_above, row.lines_above, separator, columns, width)
    return None


def _as_header(lines: Sequence[str], lines_above: int, names: Sequence[str], separator: str | None) -> Header:
    # A quoted name may wrap over a few lines.
    lines = lines[:10]
    separator = separator or _separator("".join(lines), names)
    if separator == " ":
        lines = [" ".join(line.split()) + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    columns = [cell.strip() for cell in next(reader)]
    if separator == " " and columns[:1] in (["#"], ["%"]):
        del columns[0]  # NumPy and MATLAB write the header as a comment.
    width_with_unnamed = len(columns)
    while columns and not columns[-1]:
        columns.pop()
    return Header(lines_above, lines_above + reader.line_num, separator, columns, width_with_unnamed)


def _separator(text: str, names: Sequence[str]) -> str:
    """The separator of the text's first row. Only that row is asked: decimal commas below would mislead."""
    # What stands inside quotes or a wanted name separates nothing.
    whole = ['"[^"]*"', *map(re.escape, sorted(names, key=len, reverse=True)), "['\"]"]
    row = re.sub("|".join(whole), "x", text, flags=re.IGNORECASE).partition("\n")[0]
    # Between numbers, a tab among spaces is padding, and so is a comma within them a decimal mark.
    if " " in row.strip() and len(cells := row.split()) > 1 and all(map(_is_one_number, cells)):
        return " "
    return next((each for each in _SEPARATORS if each in row.removeprefix("# ").strip(" ")), NO_SEPARATOR)


def _is_one_number(cell: str) -> bool:
    return is_number(cell) and cell.strip(",") == cell
