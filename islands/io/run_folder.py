"""The folder that receives one run's results."""

import errno
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import filelock
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from islands.core.atomic import PARTIAL_PATTERN, atomic_file, write_text
from islands.core.errors import InputError, UnknownFormatError

FORMAT_VERSION = 1

_VERSION_KEY = b"islands.format_version"
_PIECE_ROWS = 4096
_LOCK_NAME = ".islands.lock"
_ARROW_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string(), bool: pa.bool_()}


@dataclass(frozen=True)
class RunFolder:
    """A claimed folder. Each file appears in it whole or not at all."""

    path: Path
    is_locked: bool

    def write_text(self, name: str, text: str) -> None:
        write_text(self.path / name, text)

    def write_parquet(self, name: str, rows: Iterable[Mapping[str, object]], columns: Mapping[str, type]) -> None:
        """Write a table whose `columns` are each int, float, str or bool. Every row has every column."""
        schema, remaining = pa.schema([(column, _ARROW_TYPES[kind]) for column, kind in columns.items()]), iter(rows)
        pieces = iter(lambda: list(islice(remaining, _PIECE_ROWS)), [])
        self._write(name, schema, (pa.Table.from_pylist(piece, schema) for piece in pieces))

    def write_columns(self, name: str, columns: Mapping[str, Any]) -> None:
        table = pa.table(dict(columns))
        self._write(name, table.schema, [table])

    def _write(self, name: str, schema: pa.Schema, pieces: Iterable[pa.Table]) -> None:
        schema = schema.with_metadata({_VERSION_KEY: str(FORMAT_VERSION)})
        # Arrow opens the file itself: holding a Python file, its threads can abort the exit.
        with atomic_file(self.path / name) as file, pq.ParquetWriter(file.name, schema) as writer:
            for piece in pieces:
                writer.write_table(piece)


def read_parquet(path: Path, columns: Sequence[str] = (), **equal: object) -> pa.Table:
    """A table that a run wrote, which must have these columns. Only rows with the `equal` values are read."""
    try:
        schema = pq.read_schema(path)
        if (schema.metadata or {}).get(_VERSION_KEY) != str(FORMAT_VERSION).encode():
            raise UnknownFormatError(path)
        if missing := [name for name in (*columns, *equal) if name not in schema.names]:
            raise InputError(f"{path} is damaged: it has no column {missing[0]!r}")
        pieces = []
        for piece in pq.ParquetFile(path).iter_batches(_PIECE_ROWS if equal else 1 << 20, use_threads=False):
            for name, value in equal.items():
                piece = piece.filter(pc.equal(piece[name], value))
            pieces.append(piece)
        return pa.Table.from_batches(pieces, schema)
    except (OSError, pa.ArrowException):
        raise InputError(f"can't read {path}; give the folder of a finished fit or study") from None


@contextmanager
def claim_run_folder(path: Path, is_ours: Callable[[Path], bool] = lambda entry: False) -> Iterator[RunFolder]:
    """Hold a folder for one run. It must be new, or empty but for entries that are the run's own.

    The claim is a lock of the operating system, which ends with the process however that dies.
    From the first result on, the folder is not empty, and that protects it.
    """
    with ExitStack() as claim:
        try:
            is_locked = _claim(path, is_ours, claim)
        except filelock.Timeout:
            raise InputError(f"another run is writing to {path}; wait for it, or choose another folder") from None
        except OSError as error:
            raise InputError(f"cannot write to {path}: {error.strerror}; choose another folder") from None
        yield RunFolder(path, is_locked)


def _claim(path: Path, is_ours: Callable[[Path], bool], claim: ExitStack) -> bool:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; choose a new or empty folder for the results")
    path.mkdir(parents=True, exist_ok=True)
    # Checked before locking to leave a user's folder untouched, and after, as a run may end in between.
    _require_empty(path, is_ours)
    lock = filelock.FileLock(path / _LOCK_NAME, timeout=0, fallback_to_soft=False)  # a marker would outlive a kill
    try:
        claim.enter_context(lock)
    except OSError as error:
        if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        logging.getLogger(__name__).warning("%s is on a file system without locks; start only one run in it", path)
    # Removed while still held; afterwards the file could already be the next run's lock.
    claim.callback(_remove_lock_file, path)
    _require_empty(path, is_ours)
    for partial in path.glob(PARTIAL_PATTERN):
        partial.unlink()
    return lock.is_locked


def _require_empty(path: Path, is_ours: Callable[[Path], bool]) -> None:
    for entry in path.iterdir():
        if entry.name != _LOCK_NAME and not entry.match(PARTIAL_PATTERN) and not is_ours(entry):
            raise InputError(f"{path} already holds {entry.name!r}; choose a new or empty folder")


def _remove_lock_file(path: Path) -> None:
    # Windows cannot remove an open file; there filelock removes it on release.
    with suppress(OSError):
        (path / _LOCK_NAME).unlink()
