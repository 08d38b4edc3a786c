"""Every finished run of a study, in an SQLite file. A kill loses only the runs that were in flight."""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from islands.core.errors import InputError, UnknownFormatError
from islands.io.names import JOURNAL_FILE
from islands.io.run_folder import RunFolder
from islands.study.design import Study
from islands.study.keys import Keys, defaults_in, version_1_settings
from islands.study.measures import RUN_COLUMNS
from islands.study.trial import RunFigures

VERSION = 3
_FORMER = "began with former defaults"
_FIGURES = TypeAdapter(RunFigures)


class Journal:
    """Runs are filed by key, so one whose setting has since changed or gone stays, and counts again if it returns."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def as_begun(self, study: Study) -> Study:
        """Otherwise new defaults would make all of an older journal's runs be done again."""
        is_former = self._connection.execute("SELECT 1 FROM defaults WHERE name = ?", (_FORMER,)).fetchone()
        return replace(study, cells=study.cells | study.former_cells) if is_former else study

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

    def versions(self) -> list[dict[str, str]]:
        """Each set of library versions and processor with which runs were made."""
        return [json.loads(each) for (each,) in self._connection.execute("SELECT DISTINCT versions FROM runs")]

    def add(self, entries: Iterable[tuple[str, RunFigures]]) -> None:
        rows = []
        for key, trial in entries:
            fields = {name: value for name, value in vars(trial).items() if name != "versions"}
            rows.append((key, trial.settled, json.dumps(trial.versions), zlib.compress(json.dumps(fields).encode(), 1)))
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?)", rows)

    def get(self, key: str) -> RunFigures | None:
        row = self._connection.execute("SELECT trial, versions FROM runs WHERE key = ?", (key,)).fetchone()
        try:
            fields = row and json.loads(zlib.decompress(row[0])) | {"versions": json.loads(row[1])}
            trial = row and _FIGURES.validate_python(fields)
            for name, value in trial.figures.items() if trial else ():
                if not isinstance(value, str | None if RUN_COLUMNS[name] is str else int | float | None):
                    raise TypeError(name)
        except (ValueError, TypeError, KeyError, zlib.error):
            with self._connection:
                self._connection.execute("UPDATE runs SET settled = 0 WHERE key = ?", (key,))
            raise InputError(f"a run in {JOURNAL_FILE} is damaged; give the command again to repeat that run") from None
        return trial or None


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
    if version in (1, 2):
        with connection:
            _note_defaults(connection, {_FORMER: True}, always=False)
    connection.execute(f"PRAGMA user_version = {VERSION}")


@contextmanager
def open_journal(folder: RunFolder) -> Iterator[Journal]:
    path = folder.path / JOURNAL_FILE
    for link in (each for each in folder.path.glob(f"{JOURNAL_FILE}*") if each.is_symlink()):
        raise InputError(f"{link} is a link, through which the study would write elsewhere; put a copy in its place")
    address = path.resolve().as_uri() + ("" if folder.is_locked else "?vfs=unix-none")
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            # With an exclusive lock, the write-ahead log needs no shared memory and so works on a network disk.
            for pragma in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
                connection.execute(f"PRAGMA {pragma}")
            if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                raise UnknownFormatError(path)
            _bring_up_to_date(connection, version)
            yield Journal(connection)
    except (sqlite3.Error, json.JSONDecodeError) as error:
        is_full = any(word in str(error) for word in ("full", "I/O", "unable to open"))
        cure = "free some space, and give the command again" if is_full else "restore it, or choose a new folder"
        raise InputError(f"cannot use {path}: {error}; {cure}") from None
