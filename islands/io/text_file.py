"""Opening a user's file as text."""

import math
from pathlib import Path
from typing import TextIO

import charset_normalizer

from islands.core.errors import InputError
from islands.io.extract import MAX_ROWS

MAX_BYTES = 8 * 10**9
MAX_LINES = MAX_ROWS

_SAMPLE_BYTES = 1 << 16
# A table has too few letters to tell code pages apart: given them all, a degree sign turns Japanese.
# Latin-1 accepts any byte, so the numbers and plain names of the other code pages still read.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_KINDS = "islands reads text tables, Excel, Parquet, MATLAB and NumPy files"


def open_text(path: Path) -> TextIO:
    """The file's text, with every line end as LF."""
    _check_size(path)
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rstrip(bytes(range(128, 256)))  # The cut may have split a character.
    # Numbers are no prose, so the library's scores say little: the order of the list decides.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not a text file; {_KINDS}, so save it as CSV")
    if not str(match).strip():
        raise InputError(f"{path} is empty; {_KINDS}")
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    # A stray byte in another column is harmless, and in a wanted one it is reported as text.
    return path.open(encoding=encoding, errors="replace")


def _check_size(path: Path) -> None:
    size = path.stat().st_size
    if size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES / 1e9:g} GB; keep fewer rows or columns")
    if size <= MAX_LINES:
        return
    lines = 0
    with path.open("rb") as file:
        while block := file.read(1 << 22):
            lines += block.count(b"\n") or block.count(b"\r")
            if lines > MAX_LINES:
                raise InputError(f"{path} has more than {MAX_LINES:,} lines; keep a part, or resample it")
