"""Puts a fit's searches on the back end that suits them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from joblib import cpu_count

from islands.core.search import Genome, Search, State
from islands.families.family import SearchRequest, group_name
from islands.families.settings import FitSettings
from islands.fitting.work import WORK_WORTH_RAY, WORK_WORTH_WORKERS
from islands.runner.backends import backend_at, has_joined_ray, is_private_ray_up, is_ray_worker
from islands.runner.checkpoint import Checkpoint
from islands.runner.each import Argument, Result, run_each
from islands.runner.loop import Plan, Progress, RunResult, run_searches
from islands.runner.settings import Placement, RunSettings
from islands.runner.tasks import Backend

OnEpoch = Callable[[str, Progress[Any]], None]
"""Is told the name of a group of outputs, and how far its search has come."""


def unwatched(output: str, progress: Progress[Any]) -> None:
    pass


def workers_for(placement: Placement, width: int, is_worth_ray: bool) -> Placement:
    """With the default made definite. A task of the caller's Ray has been given its share of the machine."""
    if (
        placement.workers is None
        and placement.address is None
        and is_worth_ray
        and os.name == "posix"
        and not is_ray_worker()
    ):
        return Placement(workers=min(cpu_count(), width), patience=placement.patience)
    return placement


def start_workers_early(settings: FitSettings, outputs: int, rows: int) -> None:
    """A private Ray takes seconds to come up, in which a command can load its code and survey the data."""
    if settings.address is None and settings.workers != 1 and _is_own(settings) and not has_joined_ray():
        with _backend_for(settings, outputs, rows):
            pass


@contextmanager
def _backend_for(settings: FitSettings, outputs: int, rows: int) -> Iterator[Backend]:
    work, width = outputs * settings.family.work(settings, rows), outputs * settings.islands
    is_worth_ray = work > (WORK_WORTH_WORKERS if is_private_ray_up() else WORK_WORTH_RAY)
    with backend_at(workers_for(settings, width, is_worth_ray), _is_own(settings)) as backend:
        backend.expect(width)
        yield backend


def _is_own(settings: FitSettings) -> bool:
    return type(settings).__module__.startswith("islands.")


@dataclass
class FitSearches:
    """The back end opens for the first search, so a mistake in the data or a fit without one never waits."""

    settings: FitSettings
    outputs: Sequence[str]
    rows: int
    on_epoch: OnEpoch
    checkpoint: Checkpoint | None
    cleanup: ExitStack
    was_interrupted: bool = False
    """Whether any search has been cut short, be it only one aside."""

    def run(
        self,
        outputs: Sequence[str],
        search: Search[State, Genome],
        part: object = None,
        aside: RunSettings | None = None,
    ) -> RunResult[Genome]:
        return self.run_all([SearchRequest(outputs, search, part, aside)])[0]

    def run_all(self, requests: Iterable[SearchRequest]) -> list[RunResult[Any]]:
        runs = run_searches(map(self._plan, requests), self._backend)
        self.was_interrupted |= any(run.stopped_by == "interrupt" for run in runs)
        return runs

    def each(self, function: Callable[[Argument], Result], arguments: Sequence[Argument]) -> list[Result]:
        return run_each(function, arguments, self._backend)

    def _plan(self, request: SearchRequest) -> Plan:
        outputs, search, part, aside = request
        checkpoint = self.checkpoint and self.checkpoint.part(self.outputs.index(outputs[0]) + 1)
        if checkpoint and part is not None:
            checkpoint = replace(checkpoint.part(part), is_aside=aside is not None)
        on_epoch = None if aside else partial(self.on_epoch, group_name(outputs))
        return Plan(search, aside or self.settings, on_epoch, checkpoint)

    @cached_property
    def _backend(self) -> Backend:
        return self.cleanup.enter_context(_backend_for(self.settings, len(self.outputs), self.rows))
