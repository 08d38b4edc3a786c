"""The back end whose islands live in Ray actors."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import ray
from ray import cloudpickle
from ray.exceptions import GetTimeoutError, RayActorError, RayError, RayTaskError

from islands.core.errors import IslandsError
from islands.core.search import Search
from islands.runner.host import Assignment, IslandHost, Snapshot

START_TIMEOUT_SECONDS = 120.0


class Worker:
    """An actor that hosts islands.

    It answers in bytes. Arrays that Ray unpacked would be views of its object store, and a run's
    result has to outlive that store.
    """

    def __init__(self) -> None:
        self._host = IslandHost()

    def ready(self) -> None:
        """Returns once the process is up."""

    def start(self, search: Search[Any, Any], seed: int, islands: range) -> bytes:
        return _packed(self._host.start(search, seed, islands))

    def advance(self, assignments: bytes) -> bytes:
        return _packed(self._host.advance(pickle.loads(assignments)))


class RayBackend:
    """Deals the islands to at most `workers` actors, in blocks. The actors serve one run after another."""

    def __init__(self, workers: int, runtime_env: dict[str, Any] | None = None) -> None:
        self._workers = workers
        self._runtime_env = runtime_env
        self._actors: list[Any] = []
        self._blocks: list[slice] = []
        self._closed = False

    def start(self, search: Search[Any, Any], seed: int, islands: range) -> list[Snapshot]:
        count = min(self._workers, len(islands))
        bounds = [len(islands) * index // count for index in range(count + 1)]
        self._blocks = [slice(*pair) for pair in pairwise(bounds)]
        with self._reporting_failures():
            self._add_actors(count)
            try:
                shared = ray.put(search)  # one copy of the data for all the actors of a node
            except (TypeError, pickle.PicklingError) as error:
                raise IslandsError(f"the search cannot be pickled for workers: {_summary(error)}") from error
            return _gather([actor.start.remote(shared, seed, islands[block]) for actor, block in self._hosts()])

    def advance(self, assignments: Sequence[Assignment]) -> list[Snapshot]:
        with self._reporting_failures():
            return _gather([actor.advance.remote(_packed(assignments[block])) for actor, block in self._hosts()])

    def close(self) -> None:
        """Ends the actors."""
        self._closed = True
        self._kill_actors()

    def _hosts(self) -> Iterator[tuple[Any, slice]]:
        return zip(self._actors[: len(self._blocks)], self._blocks, strict=True)

    def _add_actors(self, count: int) -> None:
        if len(self._actors) >= count:
            return
        # An actor that reserved a CPU would wait for ever where none is free.
        # One that Ray restarted would carry on without its islands.
        actor_class: Any = ray.remote(Worker)
        options = actor_class.options(
            num_cpus=0, max_restarts=0, enable_task_events=False, runtime_env=self._runtime_env
        )
        self._actors += [options.remote() for _ in range(count - len(self._actors))]
        try:
            ray.get([actor.ready.remote() for actor in self._actors], timeout=START_TIMEOUT_SECONDS)
        except GetTimeoutError:
            raise IslandsError(
                f"{count} workers did not start within {START_TIMEOUT_SECONDS:g} seconds; try fewer"
            ) from None
        except RayError as error:
            raise IslandsError(f"a worker could not start: {_summary(error)}") from error

    def _kill_actors(self) -> None:
        while self._actors and ray.is_initialized():
            ray.kill(self._actors.pop())

    @contextmanager
    def _reporting_failures(self) -> Iterator[None]:
        # Without a connection, the next call would start a stock Ray, which is not private.
        if self._closed or not ray.is_initialized():
            raise IslandsError("this back end is closed, or its Ray was shut down; open another")
        try:
            yield
        except BaseException as error:
            self._kill_actors()  # some may be dead or still busy, so the next run gets new ones
            if isinstance(error, RayError):
                raise _explained(error) from error
            raise


def _packed(value: object) -> bytes:
    # Unlike pickle, this carries classes that a script or a notebook defined.
    packed: bytes = cloudpickle.dumps(value)  # type: ignore[no-untyped-call]
    return packed


def _gather(replies: Sequence[Any]) -> list[Snapshot]:
    # One by one, so that the lowest island's error is the one raised, as it is in process.
    return [snapshot for reply in replies for snapshot in pickle.loads(ray.get(reply))]


def _explained(error: RayError) -> IslandsError:
    if isinstance(error, RayTaskError):
        if isinstance(error.cause, IslandsError):
            return error.cause
        return IslandsError(f"a worker failed: {_summary(error.cause)}")
    if isinstance(error, RayActorError):
        return IslandsError("a worker process died; if memory ran out, use fewer workers")
    return IslandsError(f"Ray failed: {_summary(error)}")


def _summary(error: BaseException) -> str:
    """One line of an error. Where Ray quotes a traceback, the cause is at its end."""
    lines = str(error).strip().splitlines() or [""]
    if any(line.lstrip().startswith(("Traceback", "traceback", 'File "')) for line in lines):
        return lines[-1]
    return f"{type(error).__name__}: {lines[0]}"
