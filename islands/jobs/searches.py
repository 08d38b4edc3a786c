"""Puts a fit's searches on the back end that suits them."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from joblib import cpu_count

from islands.core.search import Genome, Search, State
from islands.families.fit import group_name
from islands.fitting.work import WORK_WORTH_RAY
from islands.runner.backends import open_backend
from islands.runner.checkpoint import Checkpoint
from islands.runner.loop import Progress, RunResult, run_search
from islands.runner.settings import Placement, RunSettings
from islands.runner.tasks import Backend

OnEpoch = Callable[[str, Progress[Any]], None]
"""Is told the name of a group of outputs, and how far its search has come."""


def unwatched(output: str, progress: Progress[Any]) -> None:
    pass


def backend_for(placement: Placement, width: int, work: float) -> AbstractContextManager[Backend]:
    """For this much work in all, of which `width` parts can run at once."""
    workers = placement.workers
    if workers is None and placement.address is None and work > WORK_WORTH_RAY:
        workers = min(cpu_count(), width)
    return open_backend(workers, placement.address, placement.patience)


@dataclass
class FitSearches:
    """The back end opens for the first search, so a mistake in the data or a fit without one never waits."""

    settings: RunSettings
    outputs: Sequence[str]
    work: float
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
        checkpoint = self.checkpoint and self.checkpoint.part(self.outputs.index(outputs[0]) + 1)
        if checkpoint and part is not None:
            checkpoint = checkpoint.part(part)
        on_epoch = None if aside else partial(self.on_epoch, group_name(outputs))
        run = run_search(search, aside or self.settings, self._backend, on_epoch, checkpoint)
        self.was_interrupted |= run.stopped_by == "interrupt"
        return run

    @cached_property
    def _backend(self) -> Backend:
        return self.cleanup.enter_context(backend_for(self.settings, self.settings.islands, self.work))
