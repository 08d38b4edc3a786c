"""The NSGA-II searches for a kernel model's front, and its exact front."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import moocore
import numpy as np

from islands.core.arrays import Floats
from islands.core.pareto import points_of
from islands.core.search import Candidate, Epoch
from islands.families.kernel.settings import KernelSettings
from islands.families.kernel.trade_off import TradeOff
from islands.fitting.evidence.tuning import MOST_DIRECTIONS
from islands.fitting.work import member_work
from islands.nsga.search import Nsga2, Population, Variation

_PAPER_SPREAD, _PAPER_REACH = 0.1, 1.0  # of the first population, and of any weight, about the ridge solution
_STARTS = 11
_SPREAD = 1e-3
_LEAST_SHARE = 1e-6


def search_work(settings: KernelSettings, rows: int) -> float:
    genes = min(rows, settings.centres, rows if settings.tuning == "paper" else MOST_DIRECTIONS)
    products = genes * (min(rows, 2 * genes) if settings.loss == "squared" else rows)
    return member_work(products) * settings.evaluations_per_generation * settings.generation_limit


def exact_front(problem: TradeOff, count: int) -> Floats:
    """Genes of shape (count, genes). Both objectives are convex, so weighted sums of their squares trace the front."""
    odds = np.geomspace(_LEAST_SHARE, 1 / _LEAST_SHARE, count)
    return np.array([problem.solve(share) for share in odds / (1 + odds)])


def from_trade_offs(problem: TradeOff, share: float, population: int, variation: Variation) -> Nsga2:
    """It starts from the least-squares solutions at this share and at a few others."""
    starts = np.vstack([problem.solve(share), exact_front(problem, _STARTS)])
    bounds = starts.min(axis=0) - 1, starts.max(axis=0) + 1
    return Nsga2(problem.objectives, *bounds, population, variation, starts, _SPREAD)


def from_ridge(problem: TradeOff, ridge: float, population: int, variation: Variation) -> Nsga2:
    """It starts about the ridge solution on the pooled samples."""
    start = problem.solve(problem.samples.from_prior.mean(), ridge)
    bounds = start - _PAPER_REACH, start + _PAPER_REACH
    return Nsga2(problem.objectives, *bounds, population, variation, start, _PAPER_SPREAD)


@dataclass(frozen=True)
class RidgeTrials:
    """Island i runs search i. A candidate's genome is the number of the search that found it."""

    searches: Sequence[Nsga2]
    stored_types: ClassVar[dict[str, type]] = Nsga2.stored_types

    def start(self, seed: int, island: int) -> tuple[int, Population]:
        return island, self.searches[island].start(seed, island)

    def advance(
        self, state: tuple[int, Population], epoch: Epoch, arrivals: Sequence[Candidate[int]]
    ) -> tuple[int, Population]:
        return epoch.island, self.searches[epoch.island].advance(state[1], epoch, ())

    def front(self, state: tuple[int, Population]) -> Sequence[Candidate[int]]:
        island, population = state
        return [Candidate(each.key, each.objectives, island) for each in self.searches[island].front(population)]

    def winner(self, archive: Sequence[Candidate[int]]) -> int:
        """The search whose members of the merged archive have the most hypervolume."""
        points, finders = points_of(archive), np.array([candidate.genome for candidate in archive])
        reference = 1.1 * points.max(axis=0)
        return max(
            sorted({each.genome for each in archive}),
            key=lambda n: moocore.hypervolume(points[finders == n], reference),
        )
