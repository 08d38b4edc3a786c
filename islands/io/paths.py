"""A data path, which may name a sheet or a variable after a colon."""

import os
from pathlib import Path


def split_part(path: Path) -> tuple[Path, str | None]:
    name, _, part = path.name.rpartition(":")
    if name and not os.path.lexists(path) and (path.parent / name).is_file():
        return path.parent / name, part
    return path, None
