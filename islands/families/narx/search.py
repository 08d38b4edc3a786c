"""The search for one output's equation, in the form that the runner puts on islands."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, cast

from islands.core.caches import Caching
from islands.core.search import Candidate, Epoch
from islands.core.streams import open_stream
from islands.families.narx.breeding.breeder import Breeder, Population
from islands.families.narx.breeding.evolution import REFINEMENT
from islands.families.narx.breeding.scoring import FITTED
from islands.families.narx.budget import generation_work
from islands.families.narx.genome import Fitted, Genome, Refined
from islands.families.narx.hidden.elites import WiredElites
from islands.families.narx.hidden.network import Wired
from islands.families.narx.hidden.search import STORED_TYPES, own_keys, random_for, shown_of
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.hidden.walks import Wirers
from islands.families.narx.leaders import leaders_of, travellers_of
from islands.families.narx.refinement.elites import RefinedElites, Walk
from islands.families.narx.refinement.fitter import Fitter
from islands.families.narx.refinement.walks import Refiner
from islands.families.narx.search_space import SearchSpace
from islands.families.narx.terms import Grammar, TermPool
from islands.fitting.choice.rules import WHITE, Criterion
from islands.fitting.choice.stability import StressTest

LIKELIHOODS: tuple[Criterion, ...] = ("whitened", "one step")
ROUND = 5  # generations from one round of refinement to the next
_FIRST_ROUND = 2  # generations' worth of work
_FED_BACK = 2  # refined elites that join the population after each round
# The share of a round that goes to hidden signals: while they lead, while they trail, and once plain equations leave
# only white noise.
_LEADING, _TRAILING, _NEEDLESS = 0.9, 0.65, 0.2

Elite = Genome | Wired


@dataclass(frozen=True)
class Kind:
    """Islands differ in their origins, their criterion, and whether their terms may read other outputs."""

    frame: int
    coupled: bool
    criterion: Criterion = "free run"


@dataclass
class Island:
    """Migrants join only its common elites. If they joined its own, all islands would soon hold one model."""

    kind: Kind
    population: Population
    refined: RefinedElites | None
    wired: WiredElites | None = None
    common_refined: RefinedElites = field(default_factory=RefinedElites)
    common_wired: WiredElites = field(default_factory=WiredElites)

    def copy(self) -> "Island":
        own = self.refined and self.refined.copy(), self.wired and self.wired.copy()
        return Island(
            self.kind, copy.deepcopy(self.population), *own, self.common_refined.copy(), self.common_wired.copy()
        )


class NarxSearch(Caching):
    """With refinement, a candidate's objectives are its held-out RMSE, its complexity, whether it was fitted one step
    ahead, and whether it reads other outputs. Without, they are its one-step RMSE and the complexity CF. A search for
    hidden signals adds whether it found the candidate and whether it didn't, so that the archive keeps both fronts.
    """

    stored_types: ClassVar[dict[str, type]] = {
        "island": Island,
        "kind": Kind,
        "population": Population,
        "pool": TermPool,
        "refinery": RefinedElites,
        "walk": Walk,
        "genome": Genome,
        "fitted": Fitted,
        "refined": Refined,
    } | STORED_TYPES
    """Checkpoints hold these names, and those of the classes' fields."""
    renamed_fields: ClassVar[dict[str, str | None]] = {"refinery": "refined"} | dict.fromkeys(
        ("predictor", "fragile", "one_step_error")
    )
    """Since version 1 of checkpoints. None marks one that is gone."""

    def __init__(
        self, space: SearchSpace, criteria: Sequence[Criterion] = ("free run",), hidden: HiddenSpace | None = None
    ) -> None:
        """Hidden signals are fitted by the first of the `criteria`."""
        self.space, self.hidden = space, hidden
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

    def start(self, seed: int, island: int) -> Island:
        kind = self.kinds[island % len(self.kinds)]
        population = self._breeders[kind.frame].begin(self._grammars[kind], seed, island)
        if not self.space.settings.refine:
            return Island(kind, population, None)
        refiner, bred = self._refiners[kind], self._breeders[kind.frame].front(population)
        refined = refiner.begin(kind.frame, self.space.survey.sketch)
        # A short first round, so that a run stopped at any point has a model to show.
        refiner.work(refined, _FIRST_ROUND * self.generation_work, bred, open_stream(seed, island, 0, REFINEMENT))
        return Island(kind, population, refined, self._wirers.of(island).begin() if self.hidden else None)

    def advance(self, state: Island, epoch: Epoch, arrivals: Sequence[Candidate[Elite]]) -> Island:
        island = state.copy()
        breeder, grammar = self._breeders[island.kind.frame], self._grammars[island.kind]
        if island.refined is None:
            if plain := [arrival.genome.terms for arrival in arrivals if isinstance(arrival.genome, Genome)]:
                breeder.settle(island.population, grammar, epoch, plain)
            breeder.evolve(island.population, grammar, epoch)
            return island
        refiner = self._refiners[island.kind]
        for elite in (arrival.genome for arrival in arrivals):
            if isinstance(elite, Wired) and island.wired:
                self._wirers.receive(epoch.island, island.common_wired, elite)
            elif isinstance(elite, Refined) and self._suits(elite, island.kind):
                island.common_refined.admit(elite)
        start = epoch.start
        while start < epoch.stop:
            stop = min(start - start % ROUND + ROUND, epoch.stop)
            breeder.evolve(island.population, grammar, replace(epoch, start=start, stop=stop))
            if stop % ROUND == 0:
                stream = open_stream(epoch.seed, epoch.island, stop, REFINEMENT)
                left = self._work_on_hidden(island, ROUND * self.generation_work, epoch, stop)
                bred = breeder.front(island.population)
                if refiner.share_out(island.refined, island.common_refined, left, bred, stream):
                    island.population = breeder.begin(grammar, epoch.seed, epoch.island, stop)
                parents = [refiner.draw_elite(island.refined, stream).terms for _ in range(_FED_BACK)]
                breeder.settle(island.population, grammar, replace(epoch, start=stop), parents)
            start = stop
        return island

    def front(self, state: Island) -> Sequence[Candidate[Elite]]:
        if state.refined is None:
            return cast(list[Candidate[Elite]], self._breeders[state.kind.frame].front(state.population))
        is_one_step, front = float(state.kind.criterion == "one step"), list[Candidate[Elite]]()
        common = [state.common_refined.best(self._price(state))] if state.common_refined.elites else []
        for e in {each.key: each for each in (*state.refined.shown, *common)}.values():
            flags = is_one_step, float(self.space.is_coupled(e.terms)), *[0.0, 1.0] * bool(self.hidden)
            front.append(Candidate(e.key, (e.held_out_error, e.complexity, *flags), e))
        wired = shown_of(state.wired, state.common_wired) if state.wired else []
        return front + [Candidate(e.key, (e.held_out_error, e.complexity, 0.0, 0.0, 1.0, 0.0), e) for e in wired]

    def travellers(self, state: Island, front: Sequence[Candidate[Elite]]) -> Sequence[Candidate[Elite]]:
        if state.refined is None:
            return front
        return travellers_of(front, self._price(state), self.space.settings)

    def leaders(self, state: Island, front: Sequence[Candidate[Elite]]) -> Sequence[Candidate[Elite]]:
        if state.refined is None:
            return ()
        price = self._price(state)
        own = {each.key for each in (state.refined.best(price), *state.refined.lineage.retired)}
        return leaders_of(front, price, own | (own_keys(state.wired) if state.wired else set()))

    def aims(self, objectives: tuple[float, ...]) -> tuple[float, ...]:
        """Larger models gain a little for ever. Only a gain that pays the least price keeps a run going."""
        if not self.hidden:
            return objectives
        error, complexity, is_one_step, is_coupled, is_wired, _ = objectives
        is_apart = is_wired * (self.hidden.sample.rows != self.space.sample.rows)
        return self.hidden.worth(error, complexity), is_one_step, is_coupled, is_apart, -is_apart

    def _price(self, island: Island) -> float:
        assert island.refined
        price = self._refiners[island.kind].price(island.refined)
        return min(price, island.wired.price) if island.wired else price

    def _suits(self, elite: Refined, kind: Kind) -> bool:
        return elite.criterion == kind.criterion and (kind.coupled or not self.space.is_coupled(elite.terms))

    def _work_on_hidden(self, island: Island, allowance: float, epoch: Epoch, generation: int) -> float:
        """Returns what is left of the allowance."""
        if not (island.wired and island.refined):
            return allowance
        price, plain = island.wired.price, island.refined.elites
        wired = island.common_wired.elites[:1] + island.wired.elites[:1]
        bar = island.refined.best(price).score(price)
        if any(each.score(price) + price < bar for each in wired):
            share = _LEADING
        else:
            share = _NEEDLESS if plain[-1].correlation_length < WHITE else _TRAILING
        self._wirers.of(epoch.island).share_out(
            island.wired, island.common_wired, share * allowance, random_for(epoch, generation)
        )
        return (1 - share) * allowance

    @property
    def structures_fitted(self) -> int:
        """One step ahead, in this process. A structure that the cache still knows isn't counted again."""
        return sum(int(breeder.scorer.memo.counts[FITTED]) for breeder in self._breeders)

    @cached_property
    def _wirers(self) -> Wirers:
        assert self.hidden
        return Wirers(self.hidden, self.kinds[0].criterion)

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
