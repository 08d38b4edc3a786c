"""Every finished run of a study, in an SQLite file. A kill loses only the runs that were in flight."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from islands.core.errors import InputError, UnknownFormatError
from islands.io.names import (
    JOURNAL_FILE,
)
from islands.study.trial import RunFigures

VERSION = 1


class Journal:
    """Runs are filed by key, so one whose setting has since changed or gone stays, and counts again if it returns."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def settled(self) -> set[str]:
        """The keys of runs that would end the same way again."""
        return {key for (key,) in self._connection.execute("SELECT key FROM runs WHERE settled")}

    def versions(self) -> set[str]:
        return {versions for (versions,) in self._connection.execute("SELECT DISTINCT versions FROM runs")}

    def add(self, entries: Iterable[tuple[str, RunFigures]], versions: str) -> None:
        rows = ((key, t.settled, versions, zlib.compress(json.dumps(vars(t)).encode(), 1)) for key, t in entries)
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", rows)

    def get(self, key: str) -> RunFigures | None:
        row = self._connection.execute("SELECT trial FROM runs WHERE key = ?", (key,)).fetchone()
        return RunFigures(**json.loads(zlib.decompress(row[0]))) if row else None


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    path = folder / JOURNAL_FILE
    try:
        with closing(sqlite3.connect(path)) as connection:
            # With an exclusive lock, the write-ahead log needs no shared memory and so works on a network disk.
            for pragma in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
                connection.execute(f"PRAGMA {pragma}")
            if connection.execute("PRAGMA user_version").fetchone()[0] > VERSION:
                raise UnknownFormatError(path)
            connection.execute(f"PRAGMA user_version = {VERSION}")
            connection.execute("CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, settled, versions, trial)")
            yield Journal(connection)
    except (sqlite3.Error, zlib.error) as error:
        cure = (
            "free some space" if "full" in str(error) or "I/O" in str(error) else "restore it, or choose a new folder"
        )
        raise InputError(f"cannot use {path}: {error}; {cure}") from None
