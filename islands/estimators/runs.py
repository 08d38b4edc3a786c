"""Puts a search on the back end that suits it."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from islands.core.search import Genome, Search, State
from islands.io.run_folder import claim_run_folder
from islands.runner.backends import open_backend
from islands.runner.checkpoint import PATTERN, Checkpoint
from islands.runner.cores import available_cores
from islands.runner.loop import Progress, RunResult, run_search
from islands.runner.settings import Placement, RunSettings
from islands.runner.tasks import Backend

OnEpoch = Callable[[str, Progress[Any]], None]
"""Is told an output's name, and how far its search has come."""

# Work is counted in about nanoseconds of one core. Below this much, starting Ray takes longer than it saves.
_WORK_WORTH_RAY = 15e9


def unwatched(output: str, progress: Progress[Any]) -> None:
    pass


def backend_for(placement: Placement, width: int, work: float) -> AbstractContextManager[Backend]:
    """For this much work in all, of which `width` parts can run at once."""
    workers = placement.workers
    if workers is None and placement.address is None and work > _WORK_WORTH_RAY:
        workers = min(available_cores(), width)
    return open_backend(workers, placement.address, placement.patience)


def optimise(
    search: Search[State, Genome], settings: RunSettings | None = None, checkpoints: str | PathLike[str] | None = None
) -> RunResult[Genome]:
    """Run any search on islands, in process unless the settings give workers or an address.

    Given a folder for checkpoints, the same call continues the run after any interruption.
    """
    settings, checkpoint = settings or RunSettings(), None
    with ExitStack() as stack:
        if checkpoints is not None:
            folder = stack.enter_context(claim_run_folder(Path(checkpoints), lambda entry: entry.match(PATTERN)))
            checkpoint = Checkpoint(folder.path, "search", _first_front(search, settings.seed))
        backend = stack.enter_context(backend_for(settings, settings.islands, work=0.0))
        return run_search(search, settings, backend, checkpoint=checkpoint)


def _first_front(search: Search[Any, Any], seed: int) -> str:
    """A fingerprint. The code and data of a user's search can't be compared, but what they do can."""
    front = search.front(search.start(seed, 0))
    return hashlib.sha256(repr([(elite.key, [*map(float, elite.objectives)]) for elite in front]).encode()).hexdigest()
