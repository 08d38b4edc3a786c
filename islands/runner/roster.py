"""A pool's workers: which of them may be given tasks, and which have none."""

import itertools
from collections import deque

from islands.runner.tasks import Task

Batch = list[Task]


class Roster:
    """A worker is warm once it has loaded its code, and ready if it is warm and the job has room for it."""

    def __init__(self) -> None:
        self.batches: dict[int, deque[Batch]] = {}
        """For each worker that is up, those that it hasn't answered."""
        # Kept up to date, so that a deal costs the same however many are busy. Both are in the order of coming.
        self.ready: dict[int, None] = {}
        self.idle: dict[int, None] = {}
        self._warm, self._room = set[int](), 0

    def make_room(self, count: int) -> None:
        """An earlier job may have left more workers than this one may use."""
        self._room = count
        self._choose_ready()

    def add(self, worker: int, is_warm: bool) -> None:
        self.batches[worker] = deque()
        if is_warm:
            self._warm.add(worker)
        self._choose_ready()

    def remove(self, worker: int) -> deque[Batch]:
        """Returns the batches that it had."""
        self._warm.discard(worker)
        lost = self.batches.pop(worker)
        self._choose_ready()
        return lost

    def cold_and_idle(self) -> list[int]:
        return [worker for worker, batches in self.batches.items() if not (worker in self._warm or batches)]

    def give(self, worker: int, batch: Batch) -> None:
        self.batches[worker].append(batch)
        self.idle.pop(worker, None)

    def answered(self, worker: int) -> Batch:
        """Returns its oldest batch, which it has now done."""
        batch = self.batches[worker].popleft()
        if worker not in self._warm:
            self._warm.add(worker)
            self._choose_ready()
        if worker in self.ready and not self.batches[worker]:
            self.idle[worker] = None
        return batch

    def _choose_ready(self) -> None:
        """Those that were ready stay so, since tasks may wait for the memories that only they have."""
        workers = sorted(self.batches, key=lambda worker: worker not in self.ready)
        self.ready = dict.fromkeys(itertools.islice((each for each in workers if each in self._warm), self._room))
        self.idle = dict.fromkeys(worker for worker in self.ready if not self.batches[worker])
