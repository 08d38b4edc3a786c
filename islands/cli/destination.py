"""Keeps `--out` from replacing something that can't be made again."""

from pathlib import Path

from islands.core.errors import InputError
from islands.io.names import (
    JOURNAL_FILE,
    RUN_FILE,
)
from islands.io.paths import split_part

_RUN_SUFFIXES = (".json", ".parquet", ".checkpoint", ".sqlite")


def check_destination(out: Path, *sources: Path) -> None:
    if not out.is_file():
        return
    if any(source.exists() and out.samefile(source) for source, *_ in map(split_part, sources)):
        raise InputError(f"--out {out} is a file that this command reads; give another name")
    if out.suffix in _RUN_SUFFIXES and any((out.parent / name).exists() for name in (RUN_FILE, JOURNAL_FILE)):
        raise InputError(f"--out {out} belongs to a run; give another name")
