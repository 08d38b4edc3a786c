"""The epoch loop: evolve, merge, migrate, until a reason to stop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal

from islands.core.search import Candidate, Epoch, Genome, Search, State
from islands.runner.archive import Archive
from islands.runner.backends import Backend
from islands.runner.migration import MigrationRow, migrate
from islands.runner.settings import RunSettings

StopReason = Literal["generations", "stagnation", "target", "time"]


@dataclass(frozen=True, slots=True)
class HistoryRow:
    """One island's front after a generation. An empty front has an infinite error."""

    generation: int
    island: int
    front_size: int
    best_error: float


@dataclass(frozen=True)
class Progress(Generic[Genome]):
    """A run between two epochs."""

    generation: int
    generation_limit: int
    archive: tuple[Candidate[Genome], ...]


@dataclass(frozen=True)
class RunResult(Generic[Genome]):
    """A finished run. The archive is sorted by objectives, so the least error comes first."""

    archive: tuple[Candidate[Genome], ...]
    generations: int
    stopped_by: StopReason
    history: list[HistoryRow]
    migrations: list[MigrationRow]


def run_search(
    search: Search[State, Genome],
    settings: RunSettings,
    backend: Backend,
    on_epoch: Callable[[Progress[Genome]], None] | None = None,
) -> RunResult[Genome]:
    """Evolves the islands of a search. `on_epoch` is called at generation 0 and after each epoch."""
    began = time.monotonic()
    archive: Archive[Genome] = Archive(settings.archive_size)
    history: list[HistoryRow] = []
    migrations: list[MigrationRow] = []
    generation = improved_at = 0
    snapshots = backend.start(search, settings.seed, range(settings.islands))
    while True:
        fronts = [snapshot.front for snapshot in snapshots]
        if archive.merge(fronts):
            improved_at = generation
        history += (
            HistoryRow(generation, island, len(front), _best_error(front)) for island, front in enumerate(fronts)
        )
        if on_epoch is not None:
            on_epoch(Progress(generation, settings.generation_limit, archive.candidates))
        error, seconds = _best_error(archive.candidates[:1]), time.monotonic() - began
        if reason := _stop_reason(settings, generation, improved_at, error, seconds):
            return RunResult(archive.candidates, generation, reason, history, migrations)

        arrivals: list[list[Candidate[Genome]]] = [[] for _ in fronts]
        if generation > 0:
            arrivals, rows = migrate(fronts, settings, generation)
            migrations += rows
        stop = min(generation + settings.migration_interval, settings.generation_limit)
        epochs = (Epoch(settings.seed, island, generation, stop, settings.replace) for island in range(len(fronts)))
        snapshots = backend.advance(list(zip(epochs, arrivals, strict=True)))
        generation = stop


def _best_error(front: Sequence[Candidate[Genome]]) -> float:
    return min((elite.objectives[0] for elite in front), default=math.inf)


def _stop_reason(
    settings: RunSettings, generation: int, improved_at: int, error: float, seconds: float
) -> StopReason | None:
    if settings.target_error is not None and error <= settings.target_error:
        return "target"
    if generation >= settings.generation_limit:
        return "generations"
    if settings.generations is None and generation - improved_at >= settings.stagnation:
        return "stagnation"
    # Last, because it is the one reason that a repeat of the run may not share.
    if settings.time_limit is not None and seconds >= settings.time_limit:
        return "time"
    return None
