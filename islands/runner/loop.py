"""The epoch loop: evolve, merge, migrate, until a reason to stop."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal

from islands.core.pareto import in_order
from islands.core.search import Candidate, Genome, Search, State
from islands.runner.archive import Archive
from islands.runner.checkpoint import Checkpoint, Keeper
from islands.runner.host import IslandHost
from islands.runner.ledger import HistoryRow, Ledger
from islands.runner.migration import MigrationRow
from islands.runner.schedule import Schedule
from islands.runner.settings import RunSettings
from islands.runner.signals import SignalGuard
from islands.runner.tasks import Backend

StopReason = Literal["generations", "stagnation", "target", "time", "interrupt"]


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
    leaders: Sequence[tuple[Candidate[Genome], ...]] = ()
    """For each island, what the search's `leaders` gave at the end."""

    @property
    def nearest(self) -> Any:
        """If an `Nsga2` found no feasible member, the nearest one, with its `genome`, `objectives` and `violation`."""
        leaders = [] if self.archive else in_order(each for island in self.leaders for each in island)
        return leaders[0].genome if leaders else None


def run_search(
    search: Search[State, Genome],
    settings: RunSettings,
    backend: Backend,
    on_epoch: Callable[[Progress[Genome]], None] | None = None,
    checkpoint: Checkpoint | None = None,
) -> RunResult[Genome]:
    """Evolves the islands of a search, from its checkpoint if it has one.

    `on_epoch` is called at the first generation and after each epoch.
    """
    began, host = time.monotonic(), IslandHost(search, settings)
    keeper = Keeper(checkpoint, host)
    ledger = keeper.restore() or Ledger(Archive(settings.archive_size))
    backend.begin(host, settings.islands)
    schedule = Schedule(settings, backend, ledger.generation, ledger.outcomes)
    # Signals wait while the ledger changes or is saved, so that it is whole however the run ends.
    with SignalGuard() as signals:
        try:
            while True:
                with signals.released():
                    if ledger.outcomes:
                        if on_epoch is not None:
                            on_epoch(Progress(ledger.generation, settings.generation_limit, ledger.archive.candidates))
                        reason = _stop_reason(settings, ledger, time.monotonic() - began)
                        if reason := reason or ("interrupt" if checkpoint and checkpoint.halts else None):
                            break
                    generation, outcomes = schedule.next_stage()
                # A longer run wouldn't pause after a part of an epoch, so an extension starts before that part.
                whole = generation % settings.migration_interval == 0
                if not whole:
                    keeper.flush()
                ledger.enter(generation, outcomes, settings, getattr(search, "aims", tuple))
                if whole:
                    keeper.offer(ledger)
        finally:
            keeper.flush()
    leaders = [outcome.result.leaders for outcome in ledger.outcomes]
    return RunResult(ledger.archive.candidates, ledger.generation, reason, ledger.history, ledger.migrations, leaders)


def _stop_reason(settings: RunSettings, ledger: Ledger, seconds: float) -> StopReason | None:
    best = ledger.archive.candidates[:1]
    if settings.target_error is not None and best and best[0].objectives[0] <= settings.target_error:
        return "target"
    if ledger.generation >= settings.generation_limit:
        return "generations"
    if settings.generations is None and best and ledger.generation - ledger.improved_at >= settings.stagnation:
        return "stagnation"
    # Last, because it is the one reason that a repeat of the run may not share.
    if settings.time_limit is not None and seconds >= settings.time_limit:
        return "time"
    return None
