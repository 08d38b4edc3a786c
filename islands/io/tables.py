"""Reading a record from a file of any kind."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from islands.core.errors import InputError
from islands.core.records import Record
from islands.io.arrays import extract_matlab, extract_numpy
from islands.io.arrow_table import extract_parquet
from islands.io.columns import Request
from islands.io.extract import Extract
from islands.io.paths import split_part
from islands.io.sheets import extract_sheet
from islands.io.text_file import open_text
from islands.io.text_table import extract_text

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_record(
    path: str | PathLike[str], names: Sequence[str], time: str = "auto", columns: Sequence[str] = ()
) -> Record:
    """The columns called `names` in a data file, as a `Record`. Gaps are NaN, and its `note` says what was read.

    `time` is the time column's name, `auto` or `none`. `columns` names all columns of a table without a header.
    """
    source, (file, part) = str(path), split_part(Path(path))
    if not names:
        raise InputError(f"name at least one column to read from {source}")
    request = Request(list(dict.fromkeys(names)), time, columns)
    try:
        if file.is_dir():
            raise InputError(f"{file} is a folder; name a file in it")
        if not file.exists():
            raise InputError(f"{file} does not exist; check the path")
        if not file.is_file():
            raise InputError(f"{file} is a pipe or a device; save the table to a file first")
        return _extract(file, part, request, source).record(request, source)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}; check the path and the file") from None


def _extract(path: Path, part: str | None, request: Request, source: str) -> Extract:
    """The first bytes tell the kind, since loggers write text under names like .xls and .mat."""
    with path.open("rb") as file:
        start = file.read(128)
    if start.startswith(b"\x93NUMPY") or (start.startswith(_ZIP) and path.suffix.lower() == ".npz"):
        return extract_numpy(path, part, request, source)
    if start.startswith((_ZIP, _OLD_OFFICE)):
        return extract_sheet(path, part, request, source)
    if b"MAT-file" in start[:20] or (path.suffix.lower() == ".mat" and b"\0" in start):
        return extract_matlab(path, part, request, source)
    if part is not None:
        raise InputError(f"{source} does not exist, and {path} has no sheets or variables; check the path")
    if start.startswith(b"PAR1\x15"):
        return extract_parquet(path, request, source)
    with open_text(path) as text:
        return extract_text(text, request, source)
