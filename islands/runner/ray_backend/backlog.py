"""The tasks that wait for a worker."""

import heapq
import math
from collections.abc import Hashable, Iterable, Iterator
from typing import Generic, TypeVar

from islands.runner.tasks import Task

Home = TypeVar("Home", bound=Hashable)


class Backlog(Generic[Home]):
    """A task waits for its home, the worker that has its memory, unless another worker has nothing to do."""

    def __init__(self) -> None:
        self._queues: dict[Home | None, list[tuple[tuple[int, ...], Task]]] = {}

    def add(self, task: Task, home: Home | None) -> None:
        heapq.heappush(self._queues.setdefault(home, []), (task.order, task))

    def evict(self, home: Home) -> None:
        for _, task in self._queues.pop(home, ()):
            self.add(task, None)

    def deal(self, idle: dict[Home, None], workers: int, most: int) -> Iterator[tuple[Home, list[Task]]]:
        """Batches of at most `most` tasks. The caller takes each worker out of `idle` as it comes."""
        for home in [home for home in self._queues if home is not None and home in idle]:
            yield home, list(self._take(home, min(most, math.ceil(len(self._queues[home]) / 2))))
        while idle and self._queues:
            source = None if None in self._queues else max(self._queues, key=lambda home: len(self._queues[home]))
            share = math.ceil(len(self._queues[source]) / (2 * workers if source is None else 2))
            yield next(iter(idle)), list(self._take(source, min(most, share)))

    def _take(self, home: Home | None, count: int) -> Iterable[Task]:
        """A task that was lost goes alone: it may be the cause, and must not take others with it."""
        queue = self._queues[home]
        for taken in range(count):
            if taken and queue[0][1].losses:
                break
            task = heapq.heappop(queue)[1]
            yield task
            if task.losses:
                break
        if not queue:
            del self._queues[home]
