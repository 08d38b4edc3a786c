"""Keeps islands in one process. Every back end evolves its islands through this class."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from islands.core.errors import IslandsError
from islands.core.search import Candidate, Epoch, Search

# An island's next epoch, with the migrants that it takes in first.
Assignment = tuple[Epoch, Sequence[Candidate[Any]]]


@dataclass(frozen=True, slots=True)
class Snapshot:
    """An island between two epochs. The state is all that another host would need to carry on."""

    state: Any
    front: tuple[Candidate[Any], ...]


class IslandHost:
    """Hosts some islands of one search at a time. On its own it is the in-process back end."""

    def __init__(self) -> None:
        self._search: Search[Any, Any]
        self._states: dict[int, Any] = {}

    def start(self, search: Search[Any, Any], seed: int, islands: range) -> list[Snapshot]:
        """Forgets any earlier search, and makes the first states of these islands."""
        self._search, self._states = search, {}
        snapshots = []
        for island in islands:
            with _locating_errors(f"while starting island {island}"):
                snapshots.append(self._keep(island, search.start(seed, island)))
        return snapshots

    def advance(self, assignments: Sequence[Assignment]) -> list[Snapshot]:
        """Evolves each assigned island through its epoch."""
        snapshots = []
        for epoch, arrivals in assignments:
            with _locating_errors(f"on island {epoch.island} in generations {epoch.start + 1} to {epoch.stop}"):
                state = self._search.advance(self._states[epoch.island], epoch, arrivals)
                snapshots.append(self._keep(epoch.island, state))
        return snapshots

    def _keep(self, island: int, state: Any) -> Snapshot:
        self._states[island] = state
        return Snapshot(state, tuple(self._search.front(state)))


@contextmanager
def _locating_errors(where: str) -> Iterator[None]:
    try:
        yield
    except IslandsError:
        raise
    except Exception as error:
        raise IslandsError(f"the search failed {where}: {type(error).__name__}: {error}") from error
