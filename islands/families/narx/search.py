"""The search for one output's equation, in the form that the runner puts on islands."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

from islands.core.search import Candidate, Epoch
from islands.core.streams import open_stream
from islands.families.narx.breeding.breeder import Breeder, Population
from islands.families.narx.breeding.evolution import REFINEMENT
from islands.families.narx.breeding.scoring import FITTED
from islands.families.narx.genome import Fitted, Genome, Refined
from islands.families.narx.refinement.elites import RefinedElites, Walk
from islands.families.narx.refinement.fitter import Fitter
from islands.families.narx.refinement.walks import Refiner
from islands.families.narx.search_space import SearchSpace
from islands.families.narx.settings import NarxSettings
from islands.families.narx.terms import Grammar, Pool
from islands.fitting.choice.rules import Criterion
from islands.fitting.choice.stability import StressTest
from islands.fitting.work import CANDIDATE_WORK, refinement_allowance

LIKELIHOODS: tuple[Criterion, ...] = ("whitened", "one step")
ROUND = 5  # generations from one round of refinement to the next
_FIRST_ROUND = 2  # generations' worth of work
_FED_BACK = 2  # refined elites that join the population after each round


def generation_work(settings: NarxSettings, rows: int) -> float:
    """What one island may spend on refinement."""
    return settings.refine * settings.effort * refinement_allowance(rows)


def search_work(settings: NarxSettings, rows: int) -> float:
    refinement = generation_work(settings, min(rows, settings.search_rows))
    return (refinement + CANDIDATE_WORK * settings.population) * settings.islands * settings.generation_limit


@dataclass(frozen=True)
class Kind:
    """Islands differ in their origins, their criterion, and whether their terms may read other outputs."""

    frame: int
    coupled: bool
    criterion: Criterion = "free run"


@dataclass
class Island:
    kind: Kind
    population: Population
    refined: RefinedElites | None


class NarxSearch:
    """With refinement, a candidate's objectives are its held-out RMSE, its complexity, whether it was fitted one step
    ahead, and whether it reads other outputs. Without, they are its one-step RMSE and the complexity CF.
    """

    stored_types: ClassVar[dict[str, type]] = {
        "island": Island,
        "kind": Kind,
        "population": Population,
        "pool": Pool,
        "refinery": RefinedElites,
        "walk": Walk,
        "genome": Genome,
        "fitted": Fitted,
        "refined": Refined,
    }
    """Checkpoints hold these names, and those of the classes' fields."""
    renamed_fields: ClassVar[dict[str, str | None]] = {"refinery": "refined"} | dict.fromkeys(
        ("predictor", "fragile", "one_step_error")
    )
    """Since version 1 of checkpoints. None marks one that is gone."""

    def __init__(self, space: SearchSpace, criteria: Sequence[Criterion] = ("free run",)) -> None:
        self.space = space
        couples = space.alphabet.couples[1:]
        # Measured outputs flatter a model that reads them, so some islands keep to those that need none.
        couplings = [True, False] if couples.any() and not couples.all() else [True]
        self.kinds = [
            Kind(frame, coupled, criterion)
            for coupled in couplings
            for frame in range(len(space.frames))
            for criterion in criteria
        ]
        self.generation_work = generation_work(space.settings, space.sample.rows)

    def __getstate__(self) -> dict[str, Any]:
        """Each process builds its own caches."""
        return {name: value for name, value in vars(self).items() if not hasattr(type(self), name)}

    def start(self, seed: int, island: int) -> Island:
        kind = self.kinds[island % len(self.kinds)]
        population = self._breeders[kind.frame].begin(self._grammars[kind], seed, island)
        if not self.space.settings.refine:
            return Island(kind, population, None)
        refiner, bred = self._refiners[kind], self._breeders[kind.frame].front(population)
        refined = refiner.begin(kind.frame, self.space.survey.sketch)
        # A short first round, so that a run stopped at any point has a model to show.
        refiner.work(refined, _FIRST_ROUND * self.generation_work, bred, open_stream(seed, island, 0, REFINEMENT))
        return Island(kind, population, refined)

    def advance(self, state: Island, epoch: Epoch, arrivals: Sequence[Candidate[Genome]]) -> Island:
        island = Island(state.kind, copy.deepcopy(state.population), state.refined and state.refined.copy())
        breeder, grammar = self._breeders[island.kind.frame], self._grammars[island.kind]
        if arrivals:
            breeder.settle(island.population, grammar, epoch, [arrival.genome.terms for arrival in arrivals])
        if island.refined is None:
            breeder.evolve(island.population, grammar, epoch)
            return island
        refiner = self._refiners[island.kind]
        for arrival in arrivals:
            elite = arrival.genome
            may_couple = island.kind.coupled or not self.space.is_coupled(elite.terms)
            if isinstance(elite, Refined) and elite.criterion == island.kind.criterion and may_couple:
                island.refined.admit(elite)
        start = epoch.start
        while start < epoch.stop:
            stop = min(start - start % ROUND + ROUND, epoch.stop)
            breeder.evolve(island.population, grammar, replace(epoch, start=start, stop=stop))
            if stop % ROUND == 0:
                stream = open_stream(epoch.seed, epoch.island, stop, REFINEMENT)
                refiner.work(island.refined, ROUND * self.generation_work, breeder.front(island.population), stream)
                parents = [refiner.draw_elite(island.refined, stream).terms for _ in range(_FED_BACK)]
                breeder.settle(island.population, grammar, replace(epoch, start=stop), parents)
            start = stop
        return island

    def front(self, state: Island) -> Sequence[Candidate[Genome]]:
        if state.refined is None:
            return self._breeders[state.kind.frame].front(state.population)
        flag = state.kind.criterion == "one step"
        return [
            Candidate(e.key, (e.held_out_error, e.complexity, float(flag), float(self.space.is_coupled(e.terms))), e)
            for e in state.refined.elites
        ]

    @property
    def structures_fitted(self) -> int:
        """One step ahead, in this process. A structure that the cache still knows isn't counted again."""
        return sum(int(breeder.scorer.memo.counts[FITTED]) for breeder in self._breeders)

    @cached_property
    def _breeders(self) -> list[Breeder]:
        return [Breeder(self.space, frame) for frame in range(len(self.space.frames))]

    @cached_property
    def _grammars(self) -> dict[Kind, Grammar]:
        return {kind: self.space.grammar(kind.frame, kind.coupled) for kind in self.kinds}

    @cached_property
    def _refiners(self) -> dict[Kind, Refiner]:
        space, frames, sharing = self.space, range(len(self.space.frames)), self._breeders[0].operators.sharing
        criteria = {kind.criterion for kind in self.kinds}
        fitters = {each: [Fitter(space, frame, space.sample, each) for frame in frames] for each in criteria}
        stress = StressTest(space.sample, [space.alphabet.output]) if "free run" in criteria else None
        return {
            kind: Refiner(
                fitters[kind.criterion],
                [self._grammars[replace(kind, frame=n)] for n in frames],
                stress,
                sharing,
                space.max_terms,
            )
            for kind in self.kinds
        }
