"""The tasks that wait for a worker."""

import heapq
import math
from collections.abc import Callable

from islands.runner.tasks import Away, Task

Home = int | None
"""The worker that has a task's memory, if any does."""


class Backlog:
    """A task waits for its home, unless another worker has nothing to do and the memory can travel."""

    def __init__(self) -> None:
        self.queues: dict[Home, list[Task]] = {}

    def add(self, task: Task, home: Home) -> None:
        heapq.heappush(self.queues.setdefault(home, []), task)

    def evict(self, home: Home) -> None:
        for task in self.queues.pop(home, ()):
            self.add(task, None)

    def discard(self, is_unwanted: Callable[[Task], bool]) -> None:
        kept = {home: sorted(task for task in queue if not is_unwanted(task)) for home, queue in self.queues.items()}
        self.queues = {home: queue for home, queue in kept.items() if queue}

    def own(self, home: Home, most: int, sharers: int) -> list[Task]:
        """A batch from a worker's queue, or else from the tasks that have no home, which so many workers share."""
        if home in self.queues:
            return self._take(home, min(most, math.ceil(len(self.queues[home]) / 2)))
        return (
            self._take(None, min(most, math.ceil(len(self.queues[None]) / (2 * sharers))))
            if None in self.queues
            else []
        )

    def stolen(self, least_queue: int = 1) -> list[Task]:
        """One task whose memory can travel, from the longest queue that has one."""
        for home in sorted(self.queues, key=lambda home: -len(self.queues[home])):
            queue = self.queues[home]
            movable = [task for task in queue if not isinstance(task.memory, Away)] if len(queue) >= least_queue else []
            if movable:
                queue.remove(task := min(movable))
                heapq.heapify(queue)
                if not queue:
                    del self.queues[home]
                return [task]
        return []

    def _take(self, home: Home, count: int) -> list[Task]:
        """Of one service. A task that was lost goes alone: it may be the cause, and must not take others with it."""
        queue = self.queues[home]
        batch = [heapq.heappop(queue)]
        while len(batch) < count and not (batch[0].losses or queue[0].losses) and queue[0].service == batch[0].service:
            batch.append(heapq.heappop(queue))
        if not queue:
            del self.queues[home]
        return batch
