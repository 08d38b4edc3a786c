"""What a pool needs of the processes that work for it. Each has a number."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from islands.core.errors import IslandsError


class Arrival(NamedTuple):
    """A worker is up."""


class Answer(NamedTuple):
    """To a worker's oldest batch. For each task that it got to: the pickled (result, error), and perhaps the memory."""

    seconds: float
    replies: list[tuple[bytes, bytes | None]]


@dataclass(frozen=True)
class Loss:
    cause: Literal["died", "stalled"]
    was_running: bool
    """Whether it had begun its oldest batch."""


Event = Arrival | Answer | Loss | IslandsError


class Crew(Protocol):
    def want(self, count: int) -> None: ...

    def add(self, service: int, pickled: bytes) -> None: ...

    def remove(self, service: int) -> None: ...

    def run(self, worker: int, service: int, losses: int, batch: bytes) -> None:
        """After the worker's earlier batches."""

    def wait(self, may_block: bool) -> list[tuple[int, Event]]:
        """For a moment at most."""
