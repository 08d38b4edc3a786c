"""Finding the wanted columns among a table's."""

import difflib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from islands.core.errors import InputError, listed, shown
from islands.io.csv_writer import neutralised


class MissingColumnError(InputError):
    columns: Sequence[str] = ()
    """Those that the table has."""


@dataclass(frozen=True)
class Request:
    """What is wanted from a table."""

    names: Sequence[str]
    time: str = "auto"
    """A column's name, `auto` or `none`."""
    columns: Sequence[str] = ()
    """The names of all columns, for a table that has none."""

    def by_position(self, width: int, source: str) -> list[str]:
        """The names of a table that has none."""
        if self.columns and len(self.columns) != width:
            raise InputError(f"--columns gives {len(self.columns)} names, but {source} has {width} columns; name each")
        return list(self.columns) or [f"c{number + 1}" for number in range(width)]


def matches(columns: Sequence[str], name: str, names: Sequence[str]) -> list[int]:
    """The positions of the columns that `name`, one of the wanted `names`, may mean."""
    exact = [at for at, column in enumerate(columns) if column in (name, neutralised(name))]
    loose = loosely(name)
    # When `t` and `T` are both wanted, neither may stand in for the other.
    if exact or any(other != name and loosely(other) == loose for other in names):
        return exact
    return [at for at, column in enumerate(columns) if loosely(column) == loose]


def count_found(columns: Sequence[str], names: Sequence[str]) -> int:
    return sum(bool(matches(columns, name, names)) for name in names)


def position(columns: Sequence[str], name: str, names: Sequence[str], source: str) -> int:
    found = matches(columns, name, names)
    if len(found) == 1:
        return found[0]
    if found:
        numbers = " and ".join(str(at + 1) for at in found)
        raise InputError(f"{source} has {name!r} more than once, in columns {numbers}; rename the others")
    message = f"{source} has no column {name!r}; it has {listed(columns) or 'none'}; {_cure(columns, name, names)}"
    (error := MissingColumnError(message)).columns = columns
    raise error


@lru_cache(4096)
def loosely(name: str) -> str:
    """The name without letter case, spacing, a comment sign or a spreadsheet's apostrophe."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("#%'").split())


def _cure(columns: Sequence[str], name: str, names: Sequence[str]) -> str:
    if list(columns[:1]) == ["c1"]:
        return "it has no header, so use these names, or give your own in order with --columns"
    free = {loosely(column): column for column in columns if column not in names}
    near = difflib.get_close_matches(loosely(name), free, n=1)
    near = near or [column for column in free if column.startswith(loosely(name))]
    cure = f"did you mean {shown(free[near[0]])}?" if near else "name one of these"
    return cure if name.isascii() else f"{cure} (if letters look wrong, save the file as UTF-8)"
