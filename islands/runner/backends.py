"""Where tasks run: in this process, or on Ray."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from islands.core.errors import IslandsError
from islands.runner.settings import PATIENCE_SECONDS, Placement
from islands.runner.tasks import Backend, Outcome, Service, Task


class InProcess:
    """Runs one task at a time, when its outcome is asked for."""

    workers = 1

    def begin(self, service: Service, width: int) -> None:
        self._service = service
        self._waiting: list[tuple[tuple[int, ...], Task]] = []

    def submit(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            heapq.heappush(self._waiting, (task.order, task))

    def collect(self) -> list[Outcome]:
        order, task = heapq.heappop(self._waiting)
        try:
            return [Outcome(order, *self._service.run(task.argument, task.memory))]
        except IslandsError as error:
            return [Outcome(order, error=error)]


@contextmanager
def open_backend(
    workers: int | None = None, address: str | None = None, patience: float = PATIENCE_SECONDS
) -> Iterator[Backend]:
    """A back end for any number of runs in turn: the cluster at an address, a local Ray, or this process."""
    placement = Placement(workers=workers, address=address, patience=patience)
    if address is None and workers in (None, 1):
        yield InProcess()
        return
    from islands.runner.ray_backend.connection import open_ray_backend

    with open_ray_backend(placement) as backend:
        yield backend
