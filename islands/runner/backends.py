"""Where the islands evolve: in this process, or on Ray."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

from islands.core.errors import InputError
from islands.core.search import Search
from islands.runner.cores import available_cores
from islands.runner.host import Assignment, IslandHost, Snapshot
from islands.runner.settings import MAX_WORKERS

__all__ = ["Backend", "available_cores", "open_backend"]


class Backend(Protocol):
    """Hosts the islands of one run at a time. Assignments and snapshots are in island order."""

    def start(self, search: Search[Any, Any], seed: int, islands: range) -> list[Snapshot]:
        """Begins a run, in place of any earlier one."""

    def advance(self, assignments: Sequence[Assignment]) -> list[Snapshot]:
        """Evolves every island through one epoch."""


@contextmanager
def open_backend(workers: int) -> Iterator[Backend]:
    """A back end for any number of runs in turn: this process for one worker, Ray for more."""
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers = {workers} is impossible: give a number from 1 to {MAX_WORKERS}")
    if workers == 1:
        yield IslandHost()
        return
    from islands.runner.ray_backend.connection import open_ray_backend

    with open_ray_backend(workers) as backend:
        yield backend
