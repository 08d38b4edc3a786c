"""The service that evolves islands. Every back end runs a search through it."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from islands.core.errors import IslandsError
from islands.core.search import Candidate, Epoch, Search
from islands.runner.migration import choose_emigrants
from islands.runner.sealed import Sealed, opened, sealed
from islands.runner.settings import RunSettings

# An island's next epoch, with the migrants that it takes in first.
Assignment = tuple[Epoch, Sequence[Candidate[Sealed]]]


class Snapshot(NamedTuple):
    """An island between two epochs: all that another worker needs to carry on."""

    state: Any
    reported: frozenset[tuple[bytes, tuple[float, ...]]]


class Bulletin(NamedTuple):
    """What the driver needs of an island's front. Most elites outlive an epoch, and aren't sent again."""

    front_size: int
    best_error: float
    newcomers: list[Candidate[Sealed]]
    emigrants: list[Candidate[Sealed]]
    leaders: list[Candidate[Sealed]]


@dataclass(frozen=True)
class IslandHost:
    search: Search[Any, Any]
    settings: RunSettings

    def run(self, assignment: Assignment, snapshot: Snapshot | None) -> tuple[Bulletin, Snapshot]:
        """Without a snapshot, it makes the island's first state."""
        epoch, arrivals = assignment
        if snapshot is None:
            with _locating_errors(f"while starting island {epoch.island}"):
                return self.describe(Snapshot(self.search.start(epoch.seed, epoch.island), frozenset()), epoch)
        with _locating_errors(f"on island {epoch.island} in generations {epoch.start + 1} to {epoch.stop}"):
            return self.describe(
                snapshot._replace(state=self.search.advance(snapshot.state, epoch, opened(arrivals))), epoch
            )

    def describe(self, snapshot: Snapshot, epoch: Epoch) -> tuple[Bulletin, Snapshot]:
        """Of an island that has just finished the epoch."""
        front, settings = tuple(self.search.front(snapshot.state)), self.settings
        identities = [(elite.key, elite.objectives) for elite in front]
        travellers = getattr(self.search, "travellers", lambda *_: front)(snapshot.state, front)
        emigrants = choose_emigrants(travellers, settings, epoch.island, epoch.stop) if settings.migrates else []
        newcomers = (elite for elite, each in zip(front, identities, strict=True) if each not in snapshot.reported)
        leaders, seal = getattr(self.search, "leaders", lambda *_: ())(snapshot.state, front), cache(sealed)
        best_error = min((elite.objectives[0] for elite in front), default=math.inf)
        bulletin = Bulletin(
            len(front), best_error, *(list(map(seal, each)) for each in (newcomers, emigrants, leaders))
        )
        return bulletin, Snapshot(snapshot.state, frozenset(identities))


@contextmanager
def _locating_errors(where: str) -> Iterator[None]:
    try:
        yield
    except IslandsError:
        raise
    except Exception as error:
        raise IslandsError(f"the search failed {where}: {type(error).__name__}: {error}") from error
