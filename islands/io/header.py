"""Finding a table's header, and the wanted columns in it."""

import csv
import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from islands.core.errors import InputError
from islands.io.cells import is_gap, is_number, shown
from islands.io.csv_writer import neutralised

SEARCHED_LINES = 200
# No cell of a single column is split, and this character is in none.
NO_SEPARATOR = "\x1f"

# The rarer in a name, the earlier: `Flow, l/s;Level` is separated by its semicolon.
_SEPARATORS = "\t;,| "
_LISTED_COLUMNS = 30


@dataclass(frozen=True)
class Header:
    """The column names, without the unnamed ones at the end, and the file line on which they end."""

    last_line: int
    separator: str
    columns: list[str]
    width_with_unnamed: int

    def matches(self, name: str, names: Sequence[str]) -> list[int]:
        """The positions of the columns that `name`, one of the wanted `names`, may mean."""
        exact = [at for at, column in enumerate(self.columns) if column in (name, neutralised(name))]
        loose = _loosely(name)
        # When `t` and `T` are both wanted, neither may stand in for the other.
        if exact or any(other != name and _loosely(other) == loose for other in names):
            return exact
        return [at for at, column in enumerate(self.columns) if _loosely(column) == loose]

    def position(self, name: str, names: Sequence[str], source: str) -> int:
        matches = self.matches(name, names)
        if len(matches) == 1:
            return matches[0]
        if matches:
            numbers = " and ".join(str(at + 1) for at in matches)
            raise InputError(f"{source} has {name!r} more than once, in columns {numbers}; rename the others")
        listed = ", ".join(map(shown, self.columns[:_LISTED_COLUMNS]))
        if len(self.columns) > _LISTED_COLUMNS:
            listed += f" and {len(self.columns) - _LISTED_COLUMNS} more"
        raise InputError(f"{source} has no column {name!r}; it has {listed}; {self._cure(name, names)}")

    def _cure(self, name: str, names: Sequence[str]) -> str:
        free = {_loosely(column): column for column in self.columns if column not in names}
        near = difflib.get_close_matches(_loosely(name), free, n=1)
        near = near or [column for column in free if column.startswith(_loosely(name))]
        cure = f"did you mean {shown(free[near[0]])}?" if near else "name one of these"
        return cure if name.isascii() else f"{cure} (if letters look wrong, save the file as UTF-8)"


def find_header(lines: Sequence[str], names: Sequence[str], source: str) -> Header:
    """The line, among a file's first, that holds most of the wanted names. Those above it are titles."""
    candidates = [_as_header(lines[start:], start, names) for start in range(len(lines))]

    def found(header: Header) -> int:
        return sum(bool(header.matches(name, names)) for name in names)

    # A title may mention the names too, but as words of a sentence.
    best = max(candidates, key=lambda header: (found(header), header.separator != " "))
    if found(best):
        return best
    # No name fits, so look for the likeliest header, whose columns the message will list.
    worded = [h for h in candidates if not any(map(is_number, h.columns)) and not all(map(is_gap, h.columns))]
    if not worded:
        raise InputError(f"{source} has no header; add a first line that names the columns: {list(names)}")
    return max(worded, key=lambda header: (header.separator != " ", len(header.columns)))


def _as_header(lines: Sequence[str], lines_above: int, names: Sequence[str]) -> Header:
    # A quoted name may wrap over a few lines.
    lines = lines[:10]
    separator = _separator("".join(lines), names)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    columns = [cell.strip() for cell in next(reader)]
    if separator == " " and columns[:1] == ["#"]:
        del columns[0]  # numpy.savetxt writes the header as a comment.
    width_with_unnamed = len(columns)
    while columns and not columns[-1]:
        columns.pop()
    return Header(lines_above + reader.line_num, separator, columns, width_with_unnamed)


def _separator(text: str, names: Sequence[str]) -> str:
    """The separator of the text's first row. Only the header is asked: decimal commas would mislead."""
    # What stands inside quotes or a wanted name separates nothing.
    whole = ['"[^"]*"', *map(re.escape, sorted(names, key=len, reverse=True)), "['\"]"]
    row = re.sub("|".join(whole), "x", text, flags=re.IGNORECASE).partition("\n")[0]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(row.removeprefix("# ").strip(" "), _SEPARATORS).delimiter
    except csv.Error:
        return NO_SEPARATOR


def _loosely(name: str) -> str:
    """The name without letter case, spacing, a comment sign or a spreadsheet's apostrophe."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("#'").split())
