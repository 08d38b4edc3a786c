"""How an island shares its work between its own elites and the common ones, and when its own start afresh."""

from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

_MOST_COMMON, _CLEAR_LEAD = 0.85, 6.0  # the share of the work for common elites that lead by so many prices
_RETIRED = 6
_GAIN = 0.5  # of a price
_LEAST_STALL = 80.0  # generations' work at an effort of 1


class Scored(Protocol):
    @property
    def key(self) -> bytes: ...

    def score(self, price: float) -> float: ...


Elite = TypeVar("Elite", bound=Scored)


def common_share(own: Scored, common: Scored, price: float) -> float:
    """Of an island's work. One that is about as good as any other keeps to its own line, and so stays different."""
    lead = (own.score(price) - common.score(price)) / price
    return _MOST_COMMON * min(lead / _CLEAR_LEAD, 1.0) if lead > 1 else 0.0


@dataclass
class Lineage(Generic[Elite]):
    retired: tuple[Elite, ...] = ()
    """The best model from before each fresh start."""
    leader: Elite | None = None
    """The best model at the last gain."""
    age: float = 0.0
    """The work from the last fresh start to that gain."""
    idle: float = 0.0
    """And since."""

    def ends(self, best: Elite, price: float, work: float) -> bool:
        """After more `work`. If it has stalled, its `best` retires. The longer its gains took, the longer it waits."""
        self.idle += work
        if not self.leader or best.score(price) < self.leader.score(price) - _GAIN * price:
            self.leader, self.age, self.idle = best, self.age + self.idle, 0.0
        if self.idle <= max(_LEAST_STALL, self.age):
            return False
        kept = {each.key: each for each in (*self.retired, best)}
        self.retired = tuple(sorted(kept.values(), key=lambda each: each.score(price))[:_RETIRED])
        self.leader, self.age, self.idle = None, 0.0, 0.0
        return True
