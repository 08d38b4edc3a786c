"""The back end whose tasks run in Ray actors."""

import pickle
from collections.abc import Sequence

import ray
from ray import cloudpickle

from islands.core.errors import IslandsError
from islands.runner.ray_backend.backlog import Backlog
from islands.runner.ray_backend.crew import Actor, Crew, Loss
from islands.runner.ray_backend.shipping import Shipping
from islands.runner.tasks import Outcome, Packed, Service, Task

MOST_LOSSES = 4
_BATCH_SECONDS = 0.2  # a call takes about a millisecond, so short tasks share one
_ADVICE = {
    "died": "the search crashes its process, or memory ran out: try fewer workers",
    "stalled": "if the search has to wait that long, raise --patience",
}


class RayBackend:
    """The actors serve one service after another. The driver holds every line's memory, so it can replace any."""

    def __init__(self, crew: Crew, shipping: Shipping, most_workers: int) -> None:
        self._crew, self._shipping, self._most_workers = crew, shipping, most_workers
        self._closed = False

    @property
    def workers(self) -> int:
        return self._crew.up

    def begin(self, service: Service, width: int) -> None:
        self._require_open()
        self._service = self._shipping.put(service)
        self._backlog: Backlog[Actor] = Backlog()
        self._homes: dict[int | None, Actor] = {}
        self._departed: dict[Actor, list[int]] = {}  # for each actor that has the service, the lines to forget
        self._running: dict[Actor, list[Task]] = {}
        self._task_seconds = _BATCH_SECONDS
        self._crew.want(min(self._most_workers, width))

    def submit(self, tasks: Sequence[Task]) -> None:
        self._require_open()
        for task in tasks:
            self._backlog.add(task, self._home(task))
        most = max(int(_BATCH_SECONDS / self._task_seconds), 1)
        for actor, batch in self._backlog.deal(self._crew.idle, self._crew.up, most):
            self._send(actor, batch)

    def collect(self) -> list[Outcome]:
        outcomes: list[Outcome] = []
        while not outcomes:
            self.submit(())
            for actor, event in self._crew.wait():
                batch = self._running.pop(actor, [])  # none, if the call was for an earlier service
                if isinstance(event, Loss):
                    outcomes += self._recover(actor, batch, event)
                elif isinstance(event, IslandsError):
                    if batch:
                        raise event
                elif batch:
                    outcomes += self._unpack(batch, *event)
        return outcomes

    def close(self) -> None:
        self._closed = True
        self._shipping.close()

    def _require_open(self) -> None:
        # Without a connection, the next call would start a stock Ray, which is not private.
        if self._closed or not ray.is_initialized():
            raise IslandsError("this back end is closed, or its Ray was shut down; open another")

    def _home(self, task: Task) -> Actor | None:
        home = self._homes.get(task.line)
        return home if home in self._departed else None

    def _send(self, actor: Actor, batch: list[Task]) -> None:
        service, parts = None if actor in self._departed else self._service, []
        for task in batch:
            home = self._home(task)
            parts.append((task.argument, task.line, home is actor, None if home is actor else task.memory))
            if task.line is not None and home is not actor:
                self._homes[task.line] = actor
                if home:
                    self._departed[home].append(task.line)
        packed = cloudpickle.dumps(parts)  # type: ignore[no-untyped-call]
        self._running[actor] = batch
        self._crew.run(actor, batch[0].losses, service, self._departed.get(actor, []), packed)
        self._departed[actor] = []

    def _unpack(self, batch: list[Task], seconds: float, replies: list[tuple[bytes, bytes]]) -> list[Outcome]:
        self._task_seconds = (self._task_seconds + seconds / len(replies)) / 2
        for task in batch[len(replies) :]:
            self._homes.pop(task.line, None)  # the worker may not have taken in its memory
            self._backlog.add(task, None)
        outcomes = []
        for task, (reply, memory) in zip(batch, replies, strict=False):
            result, error = pickle.loads(reply)
            outcomes.append(Outcome(task.order, result, Packed(memory), error))
        return outcomes

    def _recover(self, actor: Actor, batch: list[Task], loss: Loss) -> list[Outcome]:
        """Its work goes back to the backlog. The outcomes are those of tasks that are given up."""
        self._departed.pop(actor, None)
        self._backlog.evict(actor)
        given_up = []
        for task in batch:
            task.losses += 1
            if task.losses < MOST_LOSSES:
                self._backlog.add(task, None)
            else:
                message = f"{MOST_LOSSES} workers in turn {loss.cause} on the same work; {_ADVICE[loss.cause]}"
                given_up.append(Outcome(task.order, error=IslandsError(message)))
        return given_up
