"""Every finished run of a study, in an SQLite file. A kill loses only the runs that were in flight."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from islands.core.errors import InputError, UnknownFormatError
from islands.io.names import (
    JOURNAL_FILE,
)
from islands.study.design import Study
from islands.study.keys import Keys, defaults_in, version_1_settings
from islands.study.trial import RunFigures

VERSION = 2


class Journal:
    """Runs are filed by key, so one whose setting has since changed or gone stays, and counts again if it returns."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def keys_for(self, study: Study) -> Keys:
        """The journal learns the default of any setting that it meets for the first time."""
        with self._connection:
            _note_defaults(self._connection, defaults_in(study), always=False)
        rows = self._connection.execute("SELECT name, value, always FROM defaults").fetchall()
        defaults = {name: json.loads(value) for name, value, _ in rows}
        return Keys(defaults, {name: defaults[name] for name, _, always in rows if always})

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


def _note_defaults(connection: sqlite3.Connection, defaults: dict[str, Any], always: bool) -> None:
    rows = ((name, json.dumps(value), always) for name, value in defaults.items())
    connection.executemany("INSERT OR IGNORE INTO defaults VALUES (?, ?, ?)", rows)


def _bring_up_to_date(connection: sqlite3.Connection, version: int) -> None:
    """Each step may be repeated, and the version is set last, so a kill in between does no harm."""
    connection.execute("CREATE TABLE IF NOT EXISTS runs (key TEXT PRIMARY KEY, settled, versions, trial)")
    connection.execute("CREATE TABLE IF NOT EXISTS defaults (name TEXT PRIMARY KEY, value, always)")
    if version == 1:
        with connection:
            _note_defaults(connection, version_1_settings(), always=True)
    connection.execute(f"PRAGMA user_version = {VERSION}")


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    path = folder / JOURNAL_FILE
    try:
        with closing(sqlite3.connect(path)) as connection:
            # With an exclusive lock, the write-ahead log needs no shared memory and so works on a network disk.
            for pragma in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
                connection.execute(f"PRAGMA {pragma}")
            if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                raise UnknownFormatError(path)
            _bring_up_to_date(connection, version)
            yield Journal(connection)
    except (sqlite3.Error, zlib.error) as error:
        cure = (
            "free some space" if "full" in str(error) or "I/O" in str(error) else "restore it, or choose a new folder"
        )
        raise InputError(f"cannot use {path}: {error}; {cure}") from None
