"""Reading a record from a file of any kind."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache, partial
from os import PathLike
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from islands.core.errors import InputError
from islands.core.records import Record
from islands.core.settings import require_known
from islands.io.arrays import array_table, numpy_variables
from islands.io.columns import Request
from islands.io.files import open_text
from islands.io.matlab import matlab_variables
from islands.io.paths import split_part
from islands.io.sheets import sheet_table
from islands.io.table import Table, typed_table
from islands.io.text_table import TextTable, require_bytes
from islands.sampling.log import Log, records_of

_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGE = (pa.ArrowException, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, RuntimeError)


def read_record(
    path: str | PathLike[str],
    names: Sequence[str],
    time: str = "auto",
    columns: Sequence[str] = (),
    *,
    inputs: Sequence[str] | None = None,
    sample_time: float | None = None,
) -> Record:
    """The columns called `names` in a data file, as a `Record`. Gaps are NaN, and its `note` says what was read.

    `time` is the time column's name, `auto` or `none`. `columns` names all columns of a table without a header.
    `inputs` are those of the names that hold their values between uneven times, or in the empty cells of a log of
    changes. `sample_time` states the step of a file without times, and resamples one that has them.
    """
    require_known(inputs or (), names, "named column")
    return records_of([read_log(path, names, time, columns)], inputs, sample_time)[0]


def read_log(path: str | PathLike[str], names: Sequence[str], time: str, columns: Sequence[str]) -> Log:
    source, (file, part, others) = str(path), split_part(Path(path))
    if not names:
        raise InputError(f"name at least one column to read from {source}")
    require_known(others, names, "named column")
    request = Request(list(dict.fromkeys(others.get(name, name) for name in names)), time, columns)
    try:
        if file.is_dir():
            raise InputError(f"{file} is a folder; name a file in it")
        if not file.exists():
            raise InputError(f"{file} does not exist; check the path")
        if not file.is_file():
            raise InputError(f"{file} is a pipe or a device; save the table to a file first")
        log = _table(file, part, request, source).log(request)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}; check the path and the file") from None
    except csv.Error:
        raise InputError(f"{source} has a cell that runs on and on; save it as CSV, with its quotes closed") from None
    except _DAMAGE as error:
        raise InputError(f"{source} is damaged ({' '.join(str(error).split())}); export it again") from None
    log.signals = {name: log.signals[others.get(name, name)] for name in names}
    return log


def _table(path: Path, part: str | None, request: Request, source: str) -> Table:
    """The first bytes tell the kind, since loggers write text under names like .xls and .mat."""
    with path.open("rb") as file:
        start, suffix = file.read(128), path.suffix.lower()
    if start.startswith(b"\x93NUMPY") or (start.startswith(_ZIP) and suffix == ".npz"):
        return array_table(numpy_variables(path), part, request, source)
    if start.startswith((_ZIP, _OLD_OFFICE)) and suffix != ".zip":
        return sheet_table(path, part, request, source)
    if b"MAT-file" in start[:20] or (suffix == ".mat" and b"\0" in start):
        return array_table(matlab_variables(path), part, request, source)
    if start.startswith(b"PAR1\x15") and part is None:
        schema, rows = pq.read_schema(path), pq.read_metadata(path).num_rows
        column = cache(lambda at: pq.ParquetFile(path).read([schema.names[at]]).column(0))
        return typed_table(schema, column, rows, request, source)
    require_bytes(path.stat().st_size, source)
    return TextTable(partial(open_text, path, part), request, source).table
