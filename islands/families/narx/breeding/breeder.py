"""An island's population and its one-step elites: the driver of the genetic programming kernels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Ints
from islands.core.search import Candidate, Epoch
from islands.core.streams import open_stream
from islands.families.narx.breeding.elites import MAX_ELITES
from islands.families.narx.breeding.evolution import ARRIVAL, BREEDING, Operators, evolve, populate, settle
from islands.families.narx.breeding.fitness import ADAPTIVE, Sharing
from islands.families.narx.breeding.scoring import Complexity, complexity_of, new_scorer
from islands.families.narx.breeding.variation import MUTATION_KINDS
from islands.families.narx.genome import Genome
from islands.families.narx.search_space import SearchSpace
from islands.families.narx.terms import Grammar, TermPool, new_pool
from islands.fitting.choice.rules import ROUNDING_ERROR

_NO_RADIUS = 1e-300  # no elite crowds another
_CONFIRMED_LIMIT = 10_000
_EXPECTED_GENERATIONS = 2048  # sizes the memory of known structures


@dataclass
class Population:
    members: TermPool
    elites: TermPool
    elite_count: int


class Breeder:
    """Evolves any population of one frame, and keeps the caches that they share."""

    def __init__(self, space: SearchSpace, frame: int) -> None:
        settings = space.settings
        self._space, self._number, self._frame = space, frame, space.frames[frame]
        refined = settings.complexity == "refined"
        complexity = Complexity(space.alphabet.paper_costs() * refined, refined)
        data, _ = self._frame.lay_out(space.sample)
        self.scorer = new_scorer(
            data, np.array(self._frame.fixed), complexity, _EXPECTED_GENERATIONS * settings.population
        )
        radius = {"adaptive": ADAPTIVE, "fixed": settings.niche_radius, "none": _NO_RADIUS}[settings.niching]
        self.operators = Operators(
            Sharing(radius, settings.clustering), settings.crossover == "protected", MUTATION_KINDS[settings.mutation]
        )
        self._confirmed: dict[bytes, Candidate[Genome]] = {}

    def begin(self, grammar: Grammar, seed: int, island: int, generation: int = 0) -> Population:
        width = self._space.bred_terms
        members, elites = new_pool(self._space.settings.population, width), new_pool(MAX_ELITES + 1, width)
        count = populate(members, elites, grammar, self.scorer, open_stream(seed, island, generation, BREEDING))
        return Population(members, elites, count)

    def evolve(self, population: Population, grammar: Grammar, epoch: Epoch) -> None:
        rules, span = (grammar, self.operators, self.scorer), (epoch.seed, epoch.island, epoch.start, epoch.stop)
        population.elite_count = evolve(population.members, population.elites, population.elite_count, *rules, *span)

    def settle(self, population: Population, grammar: Grammar, epoch: Epoch, structures: Sequence[Ints]) -> None:
        """Put structures into the population. Those of another frame are read about this one's origins."""
        pool = new_pool(len(structures), max(map(len, structures)))
        for row, terms in enumerate(structures):
            pool.sizes[row], pool.terms[row, : len(terms)] = len(terms), terms
        stream = open_stream(epoch.seed, epoch.island, epoch.start, ARRIVAL)
        rules = epoch.replace == "worst", grammar, self.operators, self.scorer, stream
        population.elite_count = settle(population.members, population.elites, population.elite_count, pool, *rules)

    def front(self, population: Population) -> list[Candidate[Genome]]:
        """The elites with their one-step RMSE and complexity, confirmed by QR."""
        elites, fixed, rows = population.elites, self._frame.fixed, range(population.elite_count)
        confirmed = [self._confirm(np.append(fixed, elites.terms[row, : elites.sizes[row]])) for row in rows]
        return [candidate for candidate in confirmed if len(candidate.genome.terms)]

    def _confirm(self, structure: Ints) -> Candidate[Genome]:
        known = structure.tobytes()
        if known not in self._confirmed:
            if len(self._confirmed) >= _CONFIRMED_LIMIT:
                self._confirmed.clear()
            data = self.scorer.data
            terms, coefficients, error = self._frame.least_squares(data, structure)
            kept = np.ones(len(terms), bool)
            complexity = complexity_of(self.scorer.complexity, data.bits, terms, coefficients, kept, len(terms))
            objectives = max(error, ROUNDING_ERROR * self._space.frames[-1].output_size), complexity
            genome = Genome(self._number, terms, coefficients)
            self._confirmed[known] = Candidate(genome.key, objectives, genome)
        return self._confirmed[known]
