"""A data path, which may name a sheet, a variable or other columns after colons."""

import os
from pathlib import Path


def split_part(path: Path) -> tuple[Path, str | None, dict[str, str]]:
    """`book.xlsx:Sheet2:u=uTest,y=yTest` has a file, a part of it, and the columns that stand for some names."""
    file, after = str(path), list[str]()
    while not os.path.lexists(file) and ":" in file:
        file, _, last = file.rpartition(":")
        after.insert(0, last)
    if not os.path.isfile(file):  # noqa: PTH113, since Path's own raises for a long name
        return path, None, {}
    pairs = [each.partition("=") for each in after.pop().split(",")] if after and "=" in after[-1] else []
    return Path(file), ":".join(after) or None, {name.strip(): column.strip() for name, _, column in pairs}
