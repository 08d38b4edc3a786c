"""Starts actors, watches them, and replaces those that die or stall."""

import logging
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from islands.core.errors import InputError, IslandsError
from islands.runner.ray_backend.environment import SINGLE_THREADED
from islands.runner.ray_backend.failures import summary
from islands.runner.ray_backend.worker import Worker, is_computing, processor, versions

START_SECONDS = 15.0  # for a process to start, on top of the patience
_TICK_SECONDS = 0.25
_PROBE_SECONDS = 5.0  # more, for the process that is asked to start
_PULSES = 4  # within the patience
_MOST_FAILED_STARTS = 3  # for each actor that was asked for

_log = logging.getLogger(__name__)

_Call = Literal["introduce", "run", "pulse", "probe", "recheck"]


@dataclass(eq=False)
class Actor:
    handle: Any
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


@dataclass(frozen=True)
class Loss:
    cause: Literal["died", "stalled"]


@dataclass(eq=False)
class Crew:
    """Ray never restarts one of these actors itself, since it would carry on without its islands."""

    patience: float
    shares_cluster: bool
    """Each actor reserves a CPU, and waits for one."""
    check_head: Callable[[], None]
    idle: dict[Actor, None] = field(default_factory=dict)
    up: int = 0

    def __post_init__(self) -> None:
        self._actors: set[Actor] = set()
        self._answers: queue.SimpleQueue[tuple[Actor, _Call, Future[Any]]] = queue.SimpleQueue()
        self._wanted = self._failed_starts = 0
        self._last_tick, self._deserted, self._longest_silence = time.monotonic(), 0.0, 0.0
        self._processors = {processor()}

    def want(self, count: int) -> None:
        self._wanted, self._deserted, self._failed_starts = count, 0.0, 0
        self._hire()

    def run(self, actor: Actor, losses: int, *arguments: Any) -> None:
        """Work that was lost before gets longer each time, in case it is silent by nature."""
        del self.idle[actor]
        actor.limit = max(self.patience * 4**losses, 3 * self._longest_silence)
        actor.silence, actor.next_pulse = 0.0, self.patience / _PULSES
        self._expect(actor, "run", actor.handle.run.remote(*arguments))

    def wait(self) -> list[tuple[Actor, Any]]:
        """For a moment. Each actor that has ended a call comes with its answer, an IslandsError or a Loss."""
        events = []
        try:
            answers = [self._answers.get(timeout=_TICK_SECONDS)]
        except queue.Empty:
            answers = []
        while not self._answers.empty():
            answers.append(self._answers.get())
        for actor, call, future in answers:
            if actor in self._actors and (event := self._hear(actor, call, future)) is not None:
                events.append((actor, event))
        if time.monotonic() - self._last_tick >= _TICK_SECONDS:
            events += [(actor, self._lose(actor, "stalled")) for actor in self._tick()]
            self._hire()
        return events

    def dismiss(self) -> None:
        while self._actors:
            ray.kill(self._actors.pop().handle)

    @cached_property
    def _versions(self) -> dict[str, str]:
        return versions()

    def _hire(self) -> None:
        # On a cluster, the actors that wait for a CPU take each node that joins, and tell an autoscaler of the need.
        count = min(self._wanted, max(2 * self.up, 2)) if self.shares_cluster else self._wanted
        if len(self._actors) >= count:
            return
        self.check_head()
        actor_class: Any = ray.remote(Worker)
        options = actor_class.options(
            num_cpus=int(self.shares_cluster),
            max_restarts=0,
            max_concurrency=2,
            scheduling_strategy="SPREAD",
            enable_task_events=False,
        )
        for _ in range(count - len(self._actors)):
            actor = Actor(options.remote(SINGLE_THREADED))
            self._actors.add(actor)
            self._expect(actor, "introduce", actor.handle.introduce.remote())

    def _expect(self, actor: Actor, call: _Call, reply: Any) -> None:
        # Waiting on a list of replies would cost time for every actor, at every reply.
        reply.future().add_done_callback(lambda future, held=reply: self._answers.put((actor, call, future)))

    def _hear(self, actor: Actor, call: _Call, future: Future[Any]) -> Any:
        if call == "probe":
            actor.probed = False
            actor.silence = 0.0 if not future.exception() and future.result() else actor.silence
            return None
        try:
            answer = future.result()
        except RayTaskError as error:
            answer = IslandsError(f"a worker on {actor.node} failed: {summary(error.cause)}")
            if call != "run":
                raise answer from error
        except RayError as error:
            if actor.node is not None:
                return self._lose(actor, "died")
            self._actors.remove(actor)
            self._failed_starts += 1
            if not self.up and self._failed_starts > _MOST_FAILED_STARTS * min(self._wanted, 4):
                raise IslandsError(f"workers die as they start: {summary(error)}") from error
            return None
        if call == "pulse":
            actor.silence = 0.0 if answer else actor.silence
            actor.next_pulse = actor.silence + self.patience / _PULSES
            return None
        if call == "introduce":
            self._admit(actor, *answer)
        self._longest_silence = max(self._longest_silence, actor.silence)
        self.idle[actor] = None
        return answer if call == "run" else None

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
        self.up += 1

    def _tick(self) -> list[Actor]:
        """The actors that have stalled. Time in which the driver wasn't listening doesn't count against them."""
        self.check_head()
        now = time.monotonic()
        elapsed, self._last_tick = min(now - self._last_tick, 2 * _TICK_SECONDS), now
        self._deserted = 0.0 if self.up else self._deserted + elapsed
        if self._deserted > (limit := self.patience + START_SECONDS):
            if not self.shares_cluster:
                raise IslandsError(f"no worker started within {limit:g} seconds; try fewer, or raise --patience")
            raise IslandsError(f"the cluster had no free CPU for {limit:g} seconds; add a node, or raise --patience")
        working = [actor for actor in self._actors if actor.node and actor not in self.idle]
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

    def _lose(self, actor: Actor, cause: Literal["died", "stalled"]) -> Loss:
        self.check_head()
        how = "died" if cause == "died" else f"stalled for {actor.silence:.0f} seconds"
        _log.warning("a worker on %s %s, and is replaced", actor.node, how)
        ray.kill(actor.handle)
        self._actors.remove(actor)
        self.idle.pop(actor, None)
        self.up -= 1
        # Its neighbours may be gone too, and must not use up the lost work's further chances.
        for neighbour in [each for each in self.idle if each.node == actor.node]:
            del self.idle[neighbour]
            neighbour.limit, neighbour.silence = self.patience, 0.0
            self._expect(neighbour, "recheck", neighbour.handle.pulse.remote())
        return Loss(cause)
