"""The epoch loop: evolve, merge, migrate, until a reason to stop."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any, Generic, Literal

from islands.core.errors import IslandsError
from islands.core.pareto import in_order
from islands.core.search import Candidate, Genome, Search, State
from islands.runner.archive import Archive
from islands.runner.checkpoint import Checkpoint, Saver
from islands.runner.host import IslandHost
from islands.runner.ledger import HistoryRow, Ledger
from islands.runner.migration import MigrationRow
from islands.runner.schedule import Schedule
from islands.runner.sealed import opened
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


@dataclass(frozen=True)
class Plan:
    """The arguments of `run_search`, but for the back end."""

    search: Search[Any, Any]
    settings: RunSettings
    on_epoch: Callable[[Progress[Any]], None] | None = None
    checkpoint: Checkpoint | None = None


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
    return run_searches([Plan(search, settings, on_epoch, checkpoint)], backend)[0]


def run_searches(plans: Iterable[Plan], backend: Backend) -> list[RunResult[Any]]:
    """Side by side, as far as it takes to keep the workers busy. More would only fill their memory."""
    # Signals wait while a ledger changes or is saved, so that it is whole however the runs end.
    with SignalGuard() as signals:
        return _SideBySide(plans, backend, signals).results()


class _SideBySide:
    def __init__(self, plans: Iterable[Plan], backend: Backend, signals: SignalGuard) -> None:
        self._waiting, self._backend, self._signals = enumerate(plans), backend, signals
        self._runs: dict[int, tuple[int, _Run]] = {}  # by service, each with its plan's place
        self._results: dict[int, RunResult[Any]] = {}
        self._failures: dict[int, IslandsError] = {}

    def results(self) -> list[RunResult[Any]]:
        """The earliest plan's error is raised, so that it is the same on any number of workers."""
        try:
            self._begin_more()
            while any(place < min(self._failures, default=math.inf) for place, _ in self._runs.values()):
                if any(self._has_ended(*each) for each in list(self._runs.values())):
                    self._begin_more()
                else:
                    self._wait()
        finally:
            for _, run in self._runs.values():
                run.end()
        if self._failures:
            raise self._failures[min(self._failures)]
        return [self._results[place] for place in sorted(self._results)]

    def _begin_more(self) -> None:
        with self._signals.released():
            while not self._failures and _has_room([run.islands for _, run in self._runs.values()], self._backend):
                if not (planned := next(self._waiting, None)):
                    return
                run = _Run(planned[1], self._backend, self._signals)
                self._runs[run.service] = planned[0], run
                run.begin()

    def _has_ended(self, place: int, run: "_Run") -> bool:
        try:
            if not (result := run.go_on()):
                return False
            self._results[place] = result
        except IslandsError as error:
            self._failures[place] = error
        del self._runs[run.service]
        run.end()
        return True

    def _wait(self) -> None:
        with self._signals.released():
            for service, outcomes in groupby(self._backend.collect(), attrgetter("service")):
                self._runs[service][1].schedule.take_in(list(outcomes))
        self._begin_more()  # workers may have joined


def _has_room(islands: list[int], backend: Backend) -> bool:
    """Beside searches with so many islands each. A second one fills the gaps in the first."""
    return len(islands) < 1 + backend.is_parallel or sum(islands) < backend.workers


class _Run:
    def __init__(self, plan: Plan, backend: Backend, signals: SignalGuard) -> None:
        self._plan, self._backend, self._signals, self._began = plan, backend, signals, time.monotonic()
        host, self.islands = IslandHost(plan.search, plan.settings), plan.settings.islands
        self._saver = Saver(plan.checkpoint, host)
        self._ledger = self._saver.restore() or Ledger(Archive(plan.settings.archive_size))
        self._is_reported = not self._ledger.outcomes
        backend.expect(self.islands)
        self.service = backend.add(host)
        self.schedule = Schedule(plan.settings, backend, self.service, self._saver.wants_states)

    def begin(self) -> None:
        self.schedule.begin(self._ledger.generation, self._ledger.outcomes)

    def go_on(self) -> RunResult[Any] | None:
        """Through the generations that all islands have reached. The result comes once there is a reason to stop."""
        plan, ledger, settings = self._plan, self._ledger, self._plan.settings
        while True:
            if not self._is_reported and (reason := self._report()):
                leaders = [opened(outcome.result.leaders) for outcome in ledger.outcomes]
                logs = ledger.history, ledger.migrations
                return RunResult(opened(ledger.archive.candidates), ledger.generation, reason, *logs, leaders)
            if not (stage := self.schedule.next_stage()):
                return None
            generation, outcomes, is_wanted = stage
            # A longer run wouldn't pause after a part of an epoch, so an extension starts before that part.
            if not (is_whole := generation % settings.migration_interval == 0):
                self._saver.flush()
            ledger.enter(generation, outcomes, settings, getattr(plan.search, "aims", tuple))
            if is_whole:
                self._saver.offer(ledger, is_wanted)
            self._is_reported = False

    def end(self) -> None:
        self._saver.flush()
        self._backend.remove(self.service)

    def _report(self) -> StopReason | None:
        plan, ledger, self._is_reported = self._plan, self._ledger, True
        with self._signals.released():
            if plan.on_epoch is not None:
                plan.on_epoch(
                    Progress(ledger.generation, plan.settings.generation_limit, opened(ledger.archive.candidates))
                )
        reason = _stop_reason(plan.settings, ledger, time.monotonic() - self._began)
        return reason or ("interrupt" if plan.checkpoint and plan.checkpoint.halts else None)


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
