"""Starts actors, watches them, and replaces those that die or stall."""

import itertools
import logging
import queue
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal

import ray
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from islands.core.errors import InputError, IslandsError
from islands.runner.crew import Answer, Arrival, Event, Loss
from islands.runner.ray_backend import worker
from islands.runner.ray_backend.environment import SINGLE_THREADED
from islands.runner.ray_backend.failures import summary
from islands.runner.ray_backend.worker import Worker, is_computing, processor, versions

START_SECONDS = 15.0  # for a process to start, on top of the patience
_TICK_SECONDS = 0.25
_PROBE_SECONDS = 5.0  # more, for the process that is asked to start
_PULSES = 4  # within the patience
_MOST_FAILED_STARTS = 3  # for each actor that was asked for

_log = logging.getLogger(__name__)

_registry: Any = cloudpickle
_registry.register_pickle_by_value(worker)  # so that a node without the package can say so

_Call = Literal["introduce", "run", "pulse", "probe", "recheck"]


@dataclass(eq=False)
class Actor:
    number: int
    handle: Any
    call: _Call | None = "introduce"
    """What it is busy with."""
    batches: deque[tuple[int, int, bytes]] = field(default_factory=deque)
    """Those that wait, each after its service and its losses."""
    services: set[int] = field(default_factory=set)
    node: str | None = None
    """Its address, once it is up."""
    node_id: str = ""
    pid: int = 0
    probed: bool = False
    """Whether another process has been asked about it, and hasn't answered."""
    limit: float = 0.0
    """The seconds of silence that its present call may take."""
    silence: float = 0.0
    next_pulse: float = 0.0


@dataclass(eq=False)
class RayCrew:
    """Ray never restarts one of these actors itself, since it would carry on without its islands."""

    patience: float
    shares_cluster: bool
    """Each actor reserves a CPU, and waits for one. Otherwise they reserve none, and keep to this machine."""
    check_head: Callable[[], None]

    def __post_init__(self) -> None:
        self._actors: dict[int, Actor] = {}
        self._services: dict[int, Any] = {}
        self._inbox: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._events: list[tuple[int, Event]] = []
        self._up = self._wanted = self._failed_starts = 0
        self._last_tick, self._deserted, self._longest_silence = time.monotonic(), 0.0, 0.0
        self._processors, self._numbers = {processor()}, itertools.count()

    def want(self, count: int) -> None:
        self._wanted, self._deserted, self._failed_starts = count, 0.0, 0
        self._hire()

    def add(self, service: int, pickled: bytes) -> None:
        """Each node fetches one copy for all of its actors."""
        self._require_ray()
        self._services[service] = ray.put(pickled)

    def remove(self, service: int) -> None:
        del self._services[service]

    def run(self, worker: int, service: int, losses: int, batch: bytes) -> None:
        if actor := self._actors.get(worker):  # or else its loss is on its way
            actor.batches.append((service, losses, batch))
            self._go_on(actor)

    def wait(self, may_block: bool) -> list[tuple[int, Event]]:
        try:
            self._inbox.get(may_block and not self._events, _TICK_SECONDS)()
            while True:
                self._inbox.get_nowait()()
        except queue.Empty:
            pass
        if time.monotonic() - self._last_tick >= _TICK_SECONDS:
            for actor in self._tick():
                self._lose(actor, "stalled")
            self._hire()
        events, self._events = self._events, []
        return events

    def call_soon(self, function: Callable[[], object]) -> None:
        """From any thread. It is called within `wait`."""
        self._inbox.put(function)

    def dismiss(self) -> None:
        while self._actors:
            ray.kill(self._actors.popitem()[1].handle)

    @cached_property
    def _versions(self) -> dict[str, str]:
        return versions()

    def _require_ray(self) -> None:
        # Without a connection, the next call would start a stock Ray, which is not private.
        if not ray.is_initialized():
            raise IslandsError("the Ray of this back end was shut down; open another")

    def _hire(self) -> None:
        """On a cluster, those that wait for a CPU take each node that joins, and tell an autoscaler the whole need."""
        if len(self._actors) >= self._wanted:
            return
        self._require_ray()
        self.check_head()
        actor_class: Any = ray.remote(Worker)
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        options = actor_class.options(
            num_cpus=int(self.shares_cluster),
            max_restarts=0,
            max_concurrency=2,
            scheduling_strategy="SPREAD" if self.shares_cluster else here,
            enable_task_events=False,
        )
        for number in itertools.islice(self._numbers, self._wanted - len(self._actors)):
            self._actors[number] = actor = Actor(number, options.remote(SINGLE_THREADED))
            self._expect(actor, "introduce", actor.handle.introduce.remote())

    def _go_on(self, actor: Actor) -> None:
        """Work that was lost before gets longer each time, in case it is silent by nature."""
        while actor.batches and not actor.call:
            service, losses, batch = actor.batches.popleft()
            if service not in self._services:
                self._events.append((actor.number, Answer(0.0, [])))
                continue
            self._require_ray()
            pickled, removed = self._services[service], actor.services - self._services.keys()
            reply = actor.handle.run.remote(
                service, None if service in actor.services else pickled, list(removed), batch
            )
            actor.call, actor.services = "run", actor.services - removed | {service}
            actor.limit = max(self.patience * 4**losses, 3 * self._longest_silence)
            actor.silence, actor.next_pulse = 0.0, self.patience / _PULSES
            self._expect(actor, "run", reply)

    def _expect(self, actor: Actor, call: _Call, reply: Any) -> None:
        # Waiting on a list of replies would cost time for every actor, at every reply.
        reply.future().add_done_callback(
            lambda future, held=reply: self.call_soon(partial(self._hear, actor, call, future))
        )

    def _hear(self, actor: Actor, call: _Call, future: Future[Any]) -> None:
        if actor.number not in self._actors:
            return
        if call == "probe":
            actor.probed = False
            actor.silence = 0.0 if not future.exception() and future.result() else actor.silence
            return
        try:
            answer = future.result()
        except RayTaskError as error:
            answer = IslandsError(f"a worker on {actor.node} failed: {summary(error.cause)}")
            if call != "run":
                raise answer from error
        except RayError as error:
            self._mourn(actor, error)
            return
        if call == "pulse":
            actor.silence = 0.0 if answer else actor.silence
            actor.next_pulse = actor.silence + self.patience / _PULSES
            return
        if call == "introduce":
            self._admit(actor, *answer)
        elif call == "run":
            self._events.append((actor.number, answer if isinstance(answer, IslandsError) else Answer(*answer)))
        self._longest_silence, actor.call = max(self._longest_silence, actor.silence), None
        self._go_on(actor)

    def _mourn(self, actor: Actor, error: RayError) -> None:
        if actor.node is not None:
            self._lose(actor, "died")
            return
        del self._actors[actor.number]
        self._failed_starts += 1
        asked = self._wanted if self.shares_cluster else min(self._wanted, 4)  # a lost node takes all that wait for it
        if not self._up and self._failed_starts > _MOST_FAILED_STARTS * asked:
            raise IslandsError(f"workers die as they start: {summary(error)}") from error

    def _admit(self, actor: Actor, node: str, node_id: str, pid: int, theirs: dict[str, str], kind: str) -> None:
        for name, ours in self._versions.items():
            if theirs[name] != ours:
                raise InputError(
                    f"the node {node} has {name} {theirs[name]}, and this machine {ours}; install the same on each"
                )
        if kind not in self._processors:
            self._processors.add(kind)
            _log.warning(
                "the node %s has another kind of processor (%s), so this run may not repeat exactly", node, kind
            )
        actor.node, actor.node_id, actor.pid, self._failed_starts = node, node_id, pid, 0
        self._up += 1
        self._events.append((actor.number, Arrival()))

    def _tick(self) -> list[Actor]:
        """The actors that have stalled. Time in which the driver wasn't listening doesn't count against them."""
        self.check_head()
        now = time.monotonic()
        elapsed, self._last_tick = min(now - self._last_tick, 2 * _TICK_SECONDS), now
        self._deserted = 0.0 if self._up or not self._wanted else self._deserted + elapsed
        if self._deserted > (limit := self.patience + START_SECONDS):
            if not self.shares_cluster:
                raise IslandsError(f"no worker started within {limit:g} seconds; try fewer, or raise --patience")
            raise IslandsError(f"the cluster had no free CPU for {limit:g} seconds; add a node, or raise --patience")
        working = [actor for actor in self._actors.values() if actor.node and actor.call]
        for actor in working:
            actor.silence += elapsed
            if actor.silence >= actor.next_pulse:
                actor.next_pulse = float("inf")  # until it answers
                self._expect(actor, "pulse", actor.handle.pulse.remote())
            if actor.silence - elapsed <= actor.limit / 2 < actor.silence:
                self._probe(actor)
        return [actor for actor in working if actor.silence > actor.limit + _PROBE_SECONDS * actor.probed]

    def _probe(self, actor: Actor) -> None:
        beside = NodeAffinitySchedulingStrategy(actor.node_id, soft=False)
        probe = ray.remote(is_computing).options(num_cpus=0, max_retries=0, scheduling_strategy=beside)
        actor.probed = True
        self._expect(actor, "probe", probe.remote(actor.pid))

    def _lose(self, actor: Actor, cause: Literal["died", "stalled"]) -> None:
        self.check_head()
        how = "died" if cause == "died" else f"stalled for {actor.silence:.0f} seconds"
        _log.warning("a worker on %s %s, and is replaced", actor.node, how)
        ray.kill(actor.handle)
        del self._actors[actor.number]
        self._up -= 1
        self._events.append((actor.number, Loss(cause, actor.call == "run")))
        # Its neighbours may be gone too, and must not use up the lost work's further chances.
        for neighbour in (each for each in self._actors.values() if each.node == actor.node and not each.call):
            neighbour.call, neighbour.limit, neighbour.silence = "recheck", self.patience, 0.0
            self._expect(neighbour, "recheck", neighbour.handle.pulse.remote())
