"""Opening a user's file, which may be compressed, and saying what a file of another kind is."""

import io
import lzma
import math
import re
import zipfile
from pathlib import Path
from typing import IO, Any, TextIO

import charset_normalizer
import pyarrow as pa

from islands.core.errors import InputError, listed

_SAMPLE_BYTES = 1 << 16
# A table has too few letters to tell code pages apart: given them all, a degree sign turns Japanese.
# Latin-1 accepts any byte, so the numbers and plain names of the other code pages still read.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_FOREIGN_KINDS = {
    r'\s*(\{\s*"|\[\s*[\[{"\d-])': "JSON",
    r"\s*<[?!a-zA-Z]": "XML or a web page",
    "%PDF": "a PDF document",
    ".?PNG|.{6}(JFIF|Exif)|GIF8": "a picture",
    ".?HDF|CDF[\1\2]": "an HDF5 or netCDF file",
    "TDSm": "a TDMS file",
    "MDF  ": "an MDF file",
    "SQLite format": "an SQLite database",
    "ARROW1": "an Arrow file",
    "RIFF": "a sound file",
    "#ROSBAG|.MCAP": "a ROS recording",
    "[\x80€][\2-\5]": "a Python pickle",
    "\x1f|BZh|.7zXZ|7z|Rar!|PK\3\4|PAR1|MATLAB|.{257}ustar": "an archive or a packed file that must be unpacked first",
}


def open_text(path: Path, part: str | None) -> TextIO:
    """The file's text, with every line end as LF."""
    with _open_bytes(path, part) as file:
        sample = file.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        sample = sample.rstrip(bytes(range(128, 256)))  # The cut may have split a character.
    # Numbers are no prose, so the library's scores say little: the order of the list decides.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match).partition("\n")[0]:
        refuse_foreign(sample.decode("latin_1"), path, "not a text file")
    assert match is not None
    if not str(match).strip():
        raise InputError(f"{path} is empty; export the data again")
    # A stray byte in another column is harmless, and in a wanted one it is reported as text.
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    return io.TextIOWrapper(_open_bytes(path, part), encoding, errors="replace")


def refuse_foreign(start: str, source: object, otherwise: str = "") -> None:
    kinds = (kind for pattern, kind in _FOREIGN_KINDS.items() if re.match(pattern, start, re.DOTALL))
    if kind := next(kinds, otherwise):
        raise InputError(
            f"{source} is {kind}; islands reads text tables, Excel, Parquet, MATLAB and NumPy files, "
            "so save it as CSV, with a column for each signal"
        )


def _open_bytes(path: Path, part: str | None) -> IO[Any]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)]
            if len(found := [name for name in names if part in (None, name)]) != 1:
                raise InputError(f"{path} holds {listed(names) or 'nothing'}; name one file after a colon")
            return archive.open(found[0])
    if part is not None:
        raise InputError(f"{path}:{part} does not exist, and {path} has no sheets or variables; check the path")
    return lzma.open(path) if path.suffix.lower() == ".xz" else pa.input_stream(path)
