"""The search for one output's equation, in the form that the runner puts on islands."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from islands.core.search import Candidate, Epoch
from islands.core.streams import open_stream
from islands.narx.breeding import Breeder, Population
from islands.narx.evolution import REFINEMENT
from islands.narx.genome import Fitted, Genome, Refined
from islands.narx.judge import Judge
from islands.narx.problem import Problem
from islands.narx.refinement import Refiner
from islands.narx.refinery import Refinery, Walk
from islands.narx.settings import NarxSettings
from islands.narx.stability import StressTest
from islands.narx.terms import Grammar, Pool

ROUND = 5  # generations from one round of refinement to the next
_FIRST_ROUND = 2  # generations' worth of work
_FED_BACK = 2  # refined elites that join the population after each round
_WORK_PER_ROW = 7000.0  # of one island in one generation


def generation_work(settings: NarxSettings, rows: int) -> float:
    """What one island may spend on refinement."""
    return settings.refine * settings.effort * _WORK_PER_ROW * rows


@dataclass(frozen=True)
class Kind:
    """Islands differ in their origins, and in whether their terms may read other outputs."""

    frame: int
    coupled: bool


@dataclass
class Island:
    kind: Kind
    population: Population
    refinery: Refinery | None


class NarxSearch:
    """With refinement, a candidate's objectives are its held-out free-run RMSE, its complexity, its one-step RMSE
    and whether it reads other outputs. Without, they are its one-step RMSE and the complexity CF.
    """

    stored_types: ClassVar[dict[str, type]] = {
        "island": Island,
        "kind": Kind,
        "population": Population,
        "pool": Pool,
        "refinery": Refinery,
        "walk": Walk,
        "genome": Genome,
        "fitted": Fitted,
        "refined": Refined,
    }
    """Checkpoints hold these names, and those of the classes' fields."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        couples = problem.alphabet.couples[1:]
        # Measured outputs flatter a model that reads them, so some islands keep to those that need none.
        couplings = [True, False] if couples.any() and not couples.all() else [True]
        self._kinds = [Kind(frame, coupled) for coupled in couplings for frame in range(len(problem.frames))]
        self.generation_work = generation_work(problem.settings, problem.sample.rows)

    def __getstate__(self) -> dict[str, Any]:
        """Each process builds its own caches."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def start(self, seed: int, island: int) -> Island:
        kind = self._kinds[island % len(self._kinds)]
        population = self._breeders[kind.frame].begin(self._grammars[kind], seed, island)
        if not self.problem.settings.refine:
            return Island(kind, population, None)
        refiner, bred = self._refiners[kind.coupled], self._breeders[kind.frame].front(population)
        refinery = refiner.begin(kind.frame)
        # A short first round, so that a run stopped at any point has a model to show.
        refiner.work(refinery, _FIRST_ROUND * self.generation_work, bred, open_stream(seed, island, 0, REFINEMENT))
        return Island(kind, population, refinery)

    def advance(self, state: Island, epoch: Epoch, arrivals: Sequence[Candidate[Genome]]) -> Island:
        island = Island(state.kind, copy.deepcopy(state.population), state.refinery and state.refinery.copy())
        breeder, grammar = self._breeders[island.kind.frame], self._grammars[island.kind]
        if arrivals:
            breeder.settle(island.population, grammar, epoch, [arrival.genome.terms for arrival in arrivals])
        if island.refinery is None:
            breeder.evolve(island.population, grammar, epoch)
            return island
        refiner = self._refiners[island.kind.coupled]
        for arrival in arrivals:
            elite = arrival.genome
            if isinstance(elite, Refined) and (island.kind.coupled or not self.problem.is_coupled(elite.terms)):
                refiner.welcome(island.refinery, elite)
        start = epoch.start
        while start < epoch.stop:
            stop = min(start - start % ROUND + ROUND, epoch.stop)
            breeder.evolve(island.population, grammar, replace(epoch, start=start, stop=stop))
            if stop % ROUND == 0:
                stream = open_stream(epoch.seed, epoch.island, stop, REFINEMENT)
                refiner.work(island.refinery, ROUND * self.generation_work, breeder.front(island.population), stream)
                parents = [refiner.draw_elite(island.refinery, stream).terms for _ in range(_FED_BACK)]
                breeder.settle(island.population, grammar, replace(epoch, start=stop), parents)
            start = stop
        return island

    def front(self, state: Island) -> Sequence[Candidate[Genome]]:
        if state.refinery is None:
            return self._breeders[state.kind.frame].front(state.population)
        coupled = self.problem.is_coupled
        return [
            Candidate(e.key, (e.held_out_error, e.complexity, e.one_step_error, float(coupled(e.terms))), e)
            for e in state.refinery.members
        ]

    @property
    def structures_fitted(self) -> int:
        """One step ahead, in this process. A structure that the cache still knows isn't counted again."""
        return sum(int(breeder.scorer.memo.counts[1]) for breeder in self._breeders)

    @cached_property
    def _breeders(self) -> list[Breeder]:
        return [Breeder(self.problem, frame) for frame in range(len(self.problem.frames))]

    @cached_property
    def _grammars(self) -> dict[Kind, Grammar]:
        return {kind: self.problem.grammar(kind.frame, kind.coupled) for kind in self._kinds}

    @cached_property
    def _refiners(self) -> dict[bool, Refiner]:
        problem = self.problem
        judges = [Judge(frame, number, problem.sample) for number, frame in enumerate(problem.frames)]
        stress, sharing = StressTest(problem.sample, [problem.alphabet.output]), self._breeders[0].operators.sharing
        return {
            coupled: Refiner(
                judges,
                [self._grammars[Kind(n, coupled)] for n in range(len(judges))],
                stress,
                sharing,
                problem.max_terms,
            )
            for coupled in {kind.coupled for kind in self._kinds}
        }
