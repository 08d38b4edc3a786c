"""What an island of the search for parameters holds."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Floats
from islands.families.physical.runs import Point
from islands.families.physical.terms import Addition

_KEPT, _ALIKE = 3, 1e-3  # elites of one complexity, whose errors must differ by this share


@dataclass(frozen=True, eq=False)
class Solution:
    additions: tuple[Addition, ...]
    values: Floats
    starts: Floats
    substeps: int
    error: float
    correlation_length: float

    @property
    def point(self) -> Point:
        return Point(np.array(self.values), np.array(self.starts), self.substeps)

    @property
    def complexity(self) -> float:
        return sum((each.cost for each in self.additions), 0.0)

    @property
    def key(self) -> bytes:
        return hashlib.blake2b(repr(self.additions).encode() + self.values.tobytes(), digest_size=16).digest()


@dataclass(frozen=True)
class Island:
    elites: tuple[Solution, ...]
    """By rising error."""
    credit: float = 0.0
    """Work that it may spend. A long descent leaves a debt."""


def elites_among(solutions: Sequence[Solution]) -> tuple[Solution, ...]:
    """A few different minima for each complexity at which no simpler solution is as good."""
    kept: list[Solution] = []
    for each in sorted(solutions, key=lambda each: (each.error, each.complexity, each.key)):
        equals = [other for other in kept if other.complexity == each.complexity]
        is_beaten = not equals and any(other.complexity < each.complexity for other in kept)
        is_alike = any(each.error < (1 + _ALIKE) * other.error for other in equals)
        if len(equals) < _KEPT and not (is_beaten or is_alike):
            kept.append(each)
    return tuple(kept)
