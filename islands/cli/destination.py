"""Keeps `--out` from replacing something that can't be made again."""

from pathlib import Path

from islands.core.errors import InputError

_RUN_SUFFIXES = (".json", ".parquet")


def check_destination(out: Path, *sources: Path) -> None:
    if not out.is_file():
        return
    if any(source.exists() and out.samefile(source) for source in sources):
        raise InputError(f"--out {out} is a file that this command reads; give another name")
    if out.suffix in _RUN_SUFFIXES and (out.parent / "run.json").exists():
        raise InputError(f"--out {out} belongs to a run; give another name")
