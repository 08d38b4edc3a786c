"""What the runner needs from a search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

State = TypeVar("State")
Genome = TypeVar("Genome")

Replacement = Literal["worst", "random"]


@dataclass(frozen=True, slots=True, eq=False)
class Candidate(Generic[Genome]):
    """One solution of a search: a `key`, its `objectives` and any `genome`.

    Equal keys mean the same solution, and keys order ties.
    The objectives are finite and minimised. The first is the error that a target applies to.
    """

    key: bytes
    objectives: tuple[float, ...]
    genome: Genome


@dataclass(frozen=True, slots=True)
class Epoch:
    """The generations `start + 1` to `stop` of one `island`, as a search's `advance` is given them.

    Generation 0 is its first state, and `replace` says whom arrivals displace.
    """

    seed: int
    island: int
    start: int
    stop: int
    replace: Replacement = "worst"


class Search(Protocol[State, Genome]):
    """Settings and data, with three pure operations.

    A search and its states are pickled on their way to workers, where their arrays arrive read-only.
    Random numbers derive from (seed, island, generation) alone. A search may keep a cache in each
    process, which may change the time and never the result.
    """

    def start(self, seed: int, island: int) -> State:
        """An island's first state."""

    def advance(self, state: State, epoch: Epoch, arrivals: Sequence[Candidate[Genome]]) -> State:
        """Take in the arrivals, then evolve through the epoch. `state` is left as it was."""

    def front(self, state: State) -> Sequence[Candidate[Genome]]:
        """The island's elites."""
