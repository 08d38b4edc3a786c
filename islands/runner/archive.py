"""The best candidates that any island has reported."""

from collections.abc import Callable, Sequence
from typing import Generic

import numpy as np

from islands.core.arrays import Floats
from islands.core.pareto import bounded_front, nondominated
from islands.core.search import Candidate, Genome

# A smaller relative gain in an objective is kept, but does not count as an improvement.
TOLERANCE = 1e-4

Aims = Callable[[tuple[float, ...]], tuple[float, ...]]
"""From a candidate's objectives to the figures in which a gain counts as an improvement."""


class Archive(Generic[Genome]):
    """A bounded non-dominated set, sorted by objectives."""

    def __init__(self, size: int) -> None:
        self.candidates: tuple[Candidate[Genome], ...] = ()
        self._size = size
        # The points that counted as improvements. Measuring against them, not against the last archive,
        # lets small gains add up, and denies credit to a thinned-out candidate that comes back.
        self.milestones: Floats | None = None

    def merge(self, fronts: Sequence[Sequence[Candidate[Genome]]], aims: Aims = tuple) -> bool:
        """Takes in the islands' fronts, and tells whether that improved the archive."""
        newcomers = [elite for front in fronts for elite in front]
        if not newcomers:
            return False
        former = set(self.candidates)
        self.candidates = bounded_front([*self.candidates, *newcomers], self._size)
        entrants = [candidate for candidate in self.candidates if candidate not in former]
        return bool(entrants) and self._record_milestones(np.array([aims(each.objectives) for each in entrants]))

    def _record_milestones(self, points: Floats) -> bool:
        if self.milestones is not None:
            bars = np.ascontiguousarray((self.milestones - TOLERANCE * np.abs(self.milestones)).T)
            gains = [point for point in points if (point[:, None] < bars).any(axis=0).all()]
            if not gains:
                return False
            points = np.vstack([self.milestones, gains])
        self.milestones = points[nondominated(points)]
        return True
