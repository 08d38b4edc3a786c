"""The back end that shares tasks out among a crew of workers, and may be one of them."""

import itertools
import logging
import math
import pickle
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from islands.core.errors import IslandsError
from islands.runner.backlog import Backlog, Home
from islands.runner.crew import Answer, Arrival, Crew, Event, Loss
from islands.runner.roster import Roster
from islands.runner.tasks import Away, Outcome, Packed, Service, Task, carried_out

MOST_LOSSES = 4
_HERE = -1
_BATCH_SECONDS = 0.05  # a call takes about a millisecond, so short tasks share one
_LONGEST_REBUILD = 30  # tasks
_MOST_SHARING = 4  # with more workers than this, the driver is needed to serve them
_ADVICE = {
    "died": "the search crashes its process, or memory ran out: try fewer workers",
    "stalled": "if the search has to wait that long, raise --patience",
}

_log = logging.getLogger(__name__)


@dataclass
class _Served:
    service: Service
    is_sent: bool = False
    task_seconds: float = _BATCH_SECONDS
    homes: dict[int | None, tuple[int, Any]] = field(default_factory=dict)
    """For each line, its last worker and the memory that this has."""


class Pool:
    """The driver can rebuild every line's memory, so it can replace any worker.

    If it `helps`, it runs tasks itself until the crew is ready, and for good if the crew is small or fails.
    """

    is_parallel = True

    def __init__(
        self, crew: Crew, most_workers: int, helps: bool, pack: Callable[[Any], bytes] = cloudpickle.dumps
    ) -> None:
        self._crew: Crew | None = crew
        self._most_workers, self._helps, self._pack = most_workers, helps, pack
        self._served: dict[int, _Served] = {}
        self._roster = Roster()
        self._backlog, self._numbers = Backlog(), itertools.count()
        self._wanted, self._hunger, self._is_closed = 0, 0, False
        self.allow(most_workers)

    @property
    def workers(self) -> int:
        return len(self._roster.ready) + self._helps

    @property
    def has_crew(self) -> bool:
        return self._crew is not None

    def allow(self, most_workers: int) -> None:
        """For another job."""
        self._most_workers, self._wanted = most_workers, 0
        self._roster.make_room(most_workers - self._shares)

    def expect(self, width: int) -> None:
        self._require_open()
        self._wanted = max(self._wanted, min(self._most_workers - self._shares, width))
        if self._crew:
            self._crew.want(self._wanted)

    def add(self, service: Service) -> int:
        self._require_open()
        self._served[number := next(self._numbers)] = _Served(service)
        return number

    def remove(self, service: int) -> None:
        if self._served.pop(service).is_sent and self._crew and not self._is_closed:
            self._crew.remove(service)
        self._backlog.discard(lambda task: task.service == service)

    def submit(self, tasks: Sequence[Task]) -> None:
        self._require_open()
        for task in tasks:
            self._backlog.add(task, self._home(task))
        self._deal()

    def collect(self) -> list[Outcome]:
        may_block = False
        while not (outcomes := self._hear(may_block)):
            self._deal()
            if self._works_here and (batch := self._backlog.own(_HERE, 1, 1) or self._steal(1)):
                return [self._run_here(batch[0])]
            may_block = True
        return outcomes

    def close(self) -> None:
        self._is_closed = True

    def _require_open(self) -> None:
        if self._is_closed:
            raise IslandsError("this back end is closed; open another")

    @property
    def _shares(self) -> bool:
        return self._helps and self._most_workers <= _MOST_SHARING

    @property
    def _works_here(self) -> bool:
        return self._shares or (self._helps and 2 * len(self._roster.ready) < max(self._wanted, 1))

    def _home(self, task: Task) -> Home:
        worker, memory = self._served[task.service].homes.get(task.line, (None, None))
        is_there = memory is task.memory and (worker in self._roster.batches or (worker == _HERE and self._works_here))
        return worker if is_there else None

    def _deal(self) -> None:
        """While the driver computes it can't deal, so each worker then has a second batch in hand."""
        if not self._backlog.queues:
            return
        works_here, ready = self._works_here, self._roster.ready
        if not works_here:
            self._backlog.evict(_HERE)
        for number in self._roster.cold_and_idle() if len(ready) < self._wanted else ():
            self._rehearse(number)
        self._deal_to(self._roster.idle, 1)
        if works_here:
            self._deal_to({number: None for number in ready if len(self._roster.batches[number]) == 1}, 3)

    def _deal_to(self, free: dict[int, None], least_queue: int) -> None:
        """First to those whose own tasks wait. The others may steal from a queue of at least this length."""
        for number in free.keys() & self._backlog.queues.keys():
            self._send(number, self._own_batch(number))
            free.pop(number, None)
        for number in list(free) if self._backlog.queues else ():
            if not (batch := self._own_batch(number) or self._steal(least_queue)):
                return
            self._send(number, batch)

    def _own_batch(self, number: int) -> list[Task]:
        most = math.ceil(_BATCH_SECONDS / max(each.task_seconds for each in self._served.values()))
        return self._backlog.own(number, most, len(self._roster.ready))

    def _steal(self, least_queue: int) -> list[Task]:
        """If only memories that are away keep a worker idle, the next outcomes bring some."""
        if not (batch := self._backlog.stolen(least_queue)) and least_queue == 1 and self._backlog.queues:
            self._hunger = min(self._hunger + 1, len(self._roster.batches))
        return batch

    def _rehearse(self, number: int) -> None:
        """A new worker loads its code on a copy of a task, so that no line has to wait for that."""
        tasks = (task for queue in self._backlog.queues.values() for task in queue if not isinstance(task.memory, Away))
        if task := min(tasks, key=lambda task: task.service, default=None):
            self._ship(number, task, [(task.argument, None, False, task.memory, False)], [])

    def _send(self, number: int, batch: list[Task]) -> None:
        parts = []
        for task in batch:
            stays = self._home(task) == number
            is_long = isinstance(task.memory, Away) and len(task.memory.arguments) >= _LONGEST_REBUILD
            is_wanted = self._hunger > 0 and number in self._backlog.queues
            self._hunger -= is_wanted
            parts.append(
                (task.argument, task.line, stays, None if stays else task.memory, task.is_kept or is_long or is_wanted)
            )
        self._ship(number, batch[0], parts, batch)

    def _ship(self, number: int, first: Task, parts: list[Any], batch: list[Task]) -> None:
        assert self._crew
        if not (served := self._served[first.service]).is_sent:
            try:
                pickled = self._pack(served.service)
            except (TypeError, ValueError, pickle.PicklingError) as error:
                raise IslandsError(f"the search cannot be pickled for workers: {error}") from error
            self._crew.add(first.service, pickled)
            served.is_sent = True
        self._roster.give(number, batch)
        self._crew.run(number, first.service, first.losses, cloudpickle.dumps(parts))

    def _run_here(self, task: Task) -> Outcome:
        served, began = self._served[task.service], time.perf_counter()
        outcome = carried_out(task, served.service)
        served.task_seconds = (served.task_seconds + time.perf_counter() - began) / 2
        if task.line is not None:
            served.homes[task.line] = _HERE, outcome.memory
        return outcome

    def _hear(self, may_block: bool) -> list[Outcome]:
        try:
            events = self._crew.wait(may_block) if self._crew else []
        except IslandsError as error:
            if not self._helps:
                raise
            _log.warning("%s; the search goes on in this process", str(error).partition(";")[0])
            self._crew, events = None, [(number, Loss("died", False)) for number in self._roster.batches]
        outcomes, failures = [], []
        for number, event in events:
            try:
                outcomes += self._take_in(number, event)
            except IslandsError as error:  # the other events must not be lost with it
                failures.append(error)
        if failures:
            raise failures[0]
        return outcomes

    def _take_in(self, number: int, event: Event) -> list[Outcome]:
        if isinstance(event, Arrival):
            self._roster.add(number, is_warm=not self._helps)
            return []
        if isinstance(event, Loss):
            return self._recover(number, event)
        batch = self._roster.answered(number)
        if not (batch and batch[0].service in self._served):
            return []
        if isinstance(event, IslandsError):
            raise event
        return self._unpack(number, batch, event)

    def _unpack(self, number: int, batch: list[Task], answer: Answer) -> list[Outcome]:
        served, outcomes = self._served[batch[0].service], []
        served.task_seconds = (served.task_seconds + answer.seconds / len(answer.replies)) / 2
        for task in batch[len(answer.replies) :]:
            self._backlog.add(task, self._home(task))
        for task, (reply, packed) in zip(batch, answer.replies, strict=False):
            result, error = pickle.loads(reply)
            memory = None
            if task.line is not None:
                memory = Away.after(task.memory, task.argument) if packed is None else Packed(packed)
                served.homes[task.line] = number, memory
            outcomes.append(Outcome(task.service, task.order, result, memory, error))
        return outcomes

    def _recover(self, number: int, loss: Loss) -> list[Outcome]:
        """Its work goes back to the backlog. The outcomes are those of tasks that are given up."""
        self._backlog.evict(number)
        given_up = []
        for place, batch in enumerate(self._roster.remove(number)):
            for task in (each for each in batch if each.service in self._served):
                task.losses += loss.was_running and not place
                if task.losses < MOST_LOSSES:
                    self._backlog.add(task, None)
                else:
                    message = f"{MOST_LOSSES} workers in turn {loss.cause} on the same work; {_ADVICE[loss.cause]}"
                    given_up.append(Outcome(task.service, task.order, error=IslandsError(message)))
        return given_up
