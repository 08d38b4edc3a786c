"""A run's ledger on disk, from which it continues as if it had never stopped."""

import gzip
import hashlib
import logging
import math
import pickle
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from islands.core.atomic import atomic_file
from islands.core.errors import InputError, IslandsError, UnknownFormatError
from islands.core.search import Candidate, Epoch
from islands.runner.archive import Archive
from islands.runner.codec import decode, encode
from islands.runner.host import IslandHost, Snapshot
from islands.runner.ledger import HistoryRow, Ledger
from islands.runner.migration import MigrationRow
from islands.runner.sealed import sealed
from islands.runner.settings import Placement
from islands.runner.tasks import Away, Outcome, unpacked

FORMAT, VERSION = "islands-checkpoint", 3
PATTERN = "*.checkpoint"
LEAST_PAUSE_SECONDS = 2.0
_PAUSE_FACTOR = 60  # times the last save's duration, which bounds the cost however large the run is
# These settings don't change what the islands hold at a given generation.
_FREE_SETTINGS = {*Placement.model_fields, "generations", "time_limit"}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    """Where one search is saved. Two files take turns, so that one is whole whatever happens to the other."""

    folder: Path
    name: str
    fingerprint: str
    """Of the search's data."""
    halts: bool = False
    """Return the run as it was saved, and write nothing."""
    is_aside: bool = False
    """Its budget follows from another search's, so it starts again if it has already gone beyond a new one."""

    def part(self, name: object) -> "Checkpoint":
        """For one of several searches."""
        return replace(self, name=f"{self.name}-{name}")

    @property
    def files(self) -> list[Path]:
        return [self.folder / PATTERN.replace("*", f"{self.name}-{turn}") for turn in "ab"]


class Saver:
    """Saves a run as often as is cheap. Without a checkpoint it does nothing."""

    def __init__(self, checkpoint: Checkpoint | None, host: IslandHost) -> None:
        self._checkpoint, self._host = checkpoint, host
        self._types: Mapping[str, type] | None = getattr(host.search, "stored_types", None)
        self._files = checkpoint.files if checkpoint else []  # the one to write next comes first
        self._unsaved: Ledger | None = None
        self._due, self._pause = -math.inf, LEAST_PAUSE_SECONDS

    def restore(self) -> Ledger | None:
        present = [path for path in self._files if path.exists()]
        documents = {path: document for path in present if (document := _read(path))}
        if damaged := " and ".join(str(path) for path in present if path not in documents):
            if not documents:
                raise InputError(f"no checkpoint of this search is whole; delete {damaged} to start it again")
            _log.warning("%s is damaged, so the run continues from the other checkpoint", damaged)
        if self._checkpoint and self._checkpoint.is_aside:
            limit = self._host.settings.generation_limit
            documents = {path: each for path, each in documents.items() if each["generation"] <= limit}
        if not documents:
            return None
        newest = max(documents, key=lambda path: documents[path]["generation"])
        self._files.sort(key=lambda path: path == newest)
        try:
            self._check(documents[newest], newest)
            return self._ledger(documents[newest])
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, pickle.UnpicklingError) as error:
            raise InputError(f"{newest} is damaged ({error!r}); delete it to go on without it") from None

    def wants_states(self, generation: int) -> bool:
        """Whether it will save the ledger at a generation that the islands are about to reach."""
        settings, now = self._host.settings, time.monotonic()
        is_last = generation + settings.migration_interval > settings.generation_limit
        if self._checkpoint is None or self._checkpoint.halts or not (is_last or now >= self._due):
            return False
        self._due = now + self._pause
        return True

    def offer(self, ledger: Ledger, is_wanted: bool) -> None:
        """One that isn't wanted is still saved if the run ends there, unless workers have kept its states."""
        self._unsaved = None if any(isinstance(each.memory, Away) for each in ledger.outcomes) else ledger
        if is_wanted:
            self.flush()

    def flush(self) -> None:
        """A disk that is full is no reason to end a long run."""
        ledger, self._unsaved = self._unsaved, None
        if ledger is None or self._checkpoint is None or self._checkpoint.halts:
            return
        began = time.monotonic()
        document = self._document(ledger)
        content = gzip.compress(msgpack.packb(document | {"sha256": _digest(document)}), compresslevel=1, mtime=0)
        try:
            with atomic_file(self._files[0]) as file:
                file.write(content)
            self._files.reverse()
        except InputError as error:
            _log.warning("generation %d has no checkpoint: %s", ledger.generation, error)
        self._pause = max(LEAST_PAUSE_SECONDS, _PAUSE_FACTOR * (time.monotonic() - began))

    def _identity(self) -> dict[str, Any]:
        assert self._checkpoint
        return {
            "data": self._checkpoint.fingerprint,
            "settings": self._host.settings.model_dump(exclude=_FREE_SETTINGS),
            "pickled": self._types is None,
        }

    def _check(self, document: dict[str, Any], path: Path) -> None:
        if document.get("format") != FORMAT or document.get("version") not in range(1, VERSION + 1):
            raise UnknownFormatError(path)
        identity, limit = self._identity(), self._host.settings.generation_limit
        for name, then in document["settings"].items():
            if (now := identity["settings"].get(name, then)) != then:
                raise InputError(f"{path} was saved with {name} = {then!r}, not {now!r}; undo that, or start a new run")
        if (document["data"], document["pickled"]) != (identity["data"], identity["pickled"]):
            raise InputError(f"{path} was saved with other data or another search; undo that, or start a new run")
        if document["generation"] > limit:
            raise InputError(f"{path} is already at generation {document['generation']}; ask for more than {limit}")

    def _document(self, ledger: Ledger) -> dict[str, Any]:
        archive = ledger.archive
        states = [unpacked(outcome.memory).state for outcome in ledger.outcomes]
        try:
            encoded = encode([states, [elite.genome.open() for elite in archive.candidates]], self._types)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise IslandsError(f"the search's states cannot be pickled for a checkpoint: {error}") from error
        return {"format": FORMAT, "version": VERSION, **self._identity()} | {
            "generation": ledger.generation,
            "improved_at": ledger.improved_at,
            "states_and_genomes": encoded,
            "archive": [(elite.key, _floats(elite.objectives)) for elite in archive.candidates],
            "milestones": None if archive.milestones is None else archive.milestones.tolist(),
            "history": [(r.generation, r.island, r.front_size, float(r.best_error)) for r in ledger.history],
            "migrations": [
                (r.generation, r.source, r.destination, r.key, _floats(r.objectives)) for r in ledger.migrations
            ],
        }

    def _ledger(self, document: dict[str, Any]) -> Ledger:
        settings, generation = self._host.settings, document["generation"]
        renamed = getattr(self._host.search, "renamed_fields", {})
        states, genomes = decode(document["states_and_genomes"], self._types, renamed)
        archive: Archive[Any] = Archive(settings.archive_size)
        archive.candidates = tuple(
            sealed(Candidate(k, o, g)) for (k, o), g in zip(document["archive"], genomes, strict=True)
        )
        archive.milestones = document["milestones"] and np.array(document["milestones"])
        outcomes = []
        for island, state in enumerate(states):
            epoch = Epoch(settings.seed, island, generation, generation)
            outcomes.append(Outcome(0, (generation, island), *self._host.describe(Snapshot(state, frozenset()), epoch)))
        history = [HistoryRow(*row) for row in document["history"]]
        migrations = [MigrationRow(*row) for row in document["migrations"]]
        return Ledger(archive, generation, document["improved_at"], history, migrations, outcomes)


def _floats(objectives: tuple[float, ...]) -> list[float]:
    """A user's search may give NumPy's numbers."""
    return list(map(float, objectives))


def _digest(document: dict[str, Any]) -> bytes:
    return hashlib.sha256(msgpack.packb(document)).digest()


def _read(path: Path) -> dict[str, Any] | None:
    """None if it is damaged, which gzip's checksum shows, or edited, which its own digest does."""
    try:
        document = dict(msgpack.unpackb(gzip.decompress(path.read_bytes()), use_list=False))
    except (OSError, EOFError, ValueError, TypeError, zlib.error):
        return None
    is_whole = document.get("version") not in range(2, VERSION + 1) or document.pop("sha256", None) == _digest(document)
    return document if is_whole and isinstance(document.get("generation"), int) else None
