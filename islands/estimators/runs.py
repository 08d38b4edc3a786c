"""Puts a search on the back end that suits it."""

from contextlib import AbstractContextManager
from typing import Any

from islands.core.search import Epoch, Genome, Search, State
from islands.runner.backends import Backend, available_cores, open_backend
from islands.runner.loop import RunResult, run_search
from islands.runner.settings import RunSettings

# Work is counted in about nanoseconds of one core. Below this much, starting Ray takes longer than it saves.
_WORK_WORTH_RAY = 15e9


def backend_for(settings: RunSettings, search: Search[Any, Any], work: float) -> AbstractContextManager[Backend]:
    """`work` is that of one generation on one island."""
    worth_ray = work * settings.islands * settings.generation_limit > _WORK_WORTH_RAY
    workers = settings.workers or (min(available_cores(), settings.islands) if worth_ray else 1)
    if workers > 1:
        # Otherwise each worker would compile the same kernels, and race to save them.
        state = search.start(0, 0)
        search.advance(state, Epoch(0, 0, 0, 1), search.front(state))
    return open_backend(workers)


def optimise(search: Search[State, Genome], settings: RunSettings | None = None) -> RunResult[Genome]:
    """Run any search on islands, in process unless `settings.workers` asks for more."""
    settings = settings or RunSettings()
    with backend_for(settings, search, work=0.0) as backend:
        return run_search(search, settings, backend)
