"""Where tasks run: in this process, or on Ray."""

import heapq
import itertools
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from islands.runner.settings import PATIENCE_SECONDS, Placement
from islands.runner.tasks import Backend, Outcome, Service, Task, carried_out


class InProcess:
    """Runs one task at a time, when its outcome is asked for."""

    workers, is_parallel = 1, False

    def __init__(self) -> None:
        self._services: dict[int, Service] = {}
        self._waiting: list[Task] = []
        self._numbers = itertools.count()

    def expect(self, width: int) -> None:
        pass

    def add(self, service: Service) -> int:
        self._services[number := next(self._numbers)] = service
        return number

    def remove(self, service: int) -> None:
        del self._services[service]
        self._waiting = sorted(task for task in self._waiting if task.service != service)

    def submit(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            heapq.heappush(self._waiting, task)

    def collect(self) -> list[Outcome]:
        task = heapq.heappop(self._waiting)
        return [carried_out(task, self._services[task.service])]


@contextmanager
def open_backend(
    workers: int | None = None, address: str | None = None, patience: float = PATIENCE_SECONDS
) -> Iterator[Backend]:
    """A back end for any number of runs in turn: the cluster at an address, a local Ray, or this process."""
    with backend_at(Placement(workers=workers, address=address, patience=patience)) as backend:
        yield backend


def backend_at(placement: Placement, is_trusted: bool = False) -> AbstractContextManager[Backend]:
    """Services that are `trusted` are the package's own. They neither crash a process nor change their code.

    So this process works on them too, above all while a private Ray starts, and that Ray stays up for the next ones.
    """
    if placement.address is None and placement.workers in (None, 1):
        return nullcontext(InProcess())
    if placement.address or has_joined_ray():
        from islands.runner.ray_backend.connection import cluster_backend

        return cluster_backend(placement)
    from islands.runner.private_pool import private_backend

    return private_backend(placement, is_trusted)


def has_joined_ray() -> bool:
    """Whether the caller has."""
    return "ray" in sys.modules and bool(sys.modules["ray"].is_initialized())


def is_ray_worker() -> bool:
    """Whether this is a task or an actor of the caller's Ray."""
    if not has_joined_ray():
        return False
    ray = sys.modules["ray"]
    return bool(ray.get_runtime_context().worker.mode == ray.WORKER_MODE)


def is_private_ray_up() -> bool:
    """Whether an earlier fit has left one."""
    pool = sys.modules.get("islands.runner.private_pool")
    return bool(pool and pool.is_up())
