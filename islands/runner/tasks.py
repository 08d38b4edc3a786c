"""What a back end does: it runs the tasks of some services, in any order and wherever there is room."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from islands.core.errors import IslandsError


class Service(Protocol):
    """Code and data that go to each worker once."""

    def run(self, argument: Any, memory: Any) -> tuple[Any, Any]:
        """A result, and the memory for the next task of the line. It is pure, so a lost task can be run again."""


@dataclass(frozen=True, slots=True, eq=False)
class Packed:
    """A memory as it came from a worker. Few are ever read by the driver, so it stays in bytes."""

    pickled: bytes


@dataclass(frozen=True, slots=True, eq=False)
class Away:
    """A memory that only its worker has. Should that be lost, the `arguments` since an `earlier` one rebuild it."""

    earlier: Any
    arguments: tuple[Any, ...]

    @classmethod
    def after(cls, memory: Any, argument: Any) -> "Away":
        return (
            cls(memory.earlier, (*memory.arguments, argument)) if isinstance(memory, Away) else cls(memory, (argument,))
        )


def unpacked(memory: Any) -> Any:
    return pickle.loads(memory.pickled) if isinstance(memory, Packed) else memory


def rebuilt(memory: Any, service: Service) -> Any:
    if not isinstance(memory, Away):
        return unpacked(memory)
    state = unpacked(memory.earlier)
    for argument in memory.arguments:
        _, state = service.run(argument, state)
    return state


@dataclass(eq=False, slots=True)
class Task:
    service: int
    """As the back end has numbered it."""
    order: tuple[int, ...]
    """Unique within its service. The least goes first."""
    argument: Any
    line: int | None = None
    """The tasks of a line follow one another, and a worker keeps the memory of those that it runs."""
    memory: Any = None
    """From the line's previous outcome. It only travels when the line changes workers."""
    is_kept: bool = False
    """Whether its outcome must bring the memory, and not leave it `Away`."""
    losses: int = 0

    def __lt__(self, other: "Task") -> bool:
        return (self.order, self.service) < (other.order, other.service)


@dataclass(frozen=True, slots=True)
class Outcome:
    service: int
    order: tuple[int, ...]
    result: Any = None
    memory: Any = None
    error: IslandsError | None = None


def carried_out(task: Task, service: Service) -> Outcome:
    """In this process."""
    try:
        return Outcome(task.service, task.order, *service.run(task.argument, rebuilt(task.memory, service)))
    except IslandsError as error:
        return Outcome(task.service, task.order, error=error)


class Backend(Protocol):
    is_parallel: bool

    @property
    def workers(self) -> int:
        """How many are up."""

    def expect(self, width: int) -> None:
        """So many tasks may be able to run at once."""

    def add(self, service: Service) -> int:
        """Returns the service's number."""

    def remove(self, service: int) -> None:
        """With its tasks, whose outcomes no longer come."""

    def submit(self, tasks: Sequence[Task]) -> None: ...

    def collect(self) -> list[Outcome]:
        """Wait until one or more tasks have ended."""
