"""What a back end does: it runs the tasks of one service, in any order and wherever there is room."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from islands.core.errors import IslandsError


class Service(Protocol):
    """Code and data that go to each worker once."""

    def run(self, argument: Any, memory: Any) -> tuple[Any, Any]:
        """A result, and the memory for the next task of the line. It is pure, so a lost task can be run again."""


@dataclass(frozen=True, slots=True)
class Packed:
    """A memory as it came from a worker. Few are ever read by the driver, so it stays in bytes."""

    pickled: bytes


def unpacked(memory: Any) -> Any:
    return pickle.loads(memory.pickled) if isinstance(memory, Packed) else memory


@dataclass(eq=False, slots=True)
class Task:
    order: tuple[int, ...]
    """Unique within a service. The least goes first."""
    argument: Any
    line: int | None = None
    """The tasks of a line follow one another, and a worker keeps the memory of those that it runs."""
    memory: Any = None
    """From the line's previous outcome. It only travels when the line changes workers."""
    losses: int = 0


@dataclass(frozen=True, slots=True)
class Outcome:
    order: tuple[int, ...]
    result: Any = None
    memory: Any = None
    error: IslandsError | None = None


class Backend(Protocol):
    @property
    def workers(self) -> int:
        """How many are up."""

    def begin(self, service: Service, width: int) -> None:
        """Forget any earlier service and its tasks. At most `width` tasks will ever be able to run at once."""

    def submit(self, tasks: Sequence[Task]) -> None: ...

    def collect(self) -> list[Outcome]:
        """Wait until one or more tasks have ended."""
