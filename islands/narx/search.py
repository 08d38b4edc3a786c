"""Elite genetic programming for one output, as a search that the runner can put on islands."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.search import Candidate, Epoch
from islands.core.streams import open_stream
from islands.narx.alphabet import Alphabet, allowed_lags, choose_origins
from islands.narx.elites import MAX_ELITES
from islands.narx.evolution import ARRIVAL, BREEDING, Operators, evolve, populate, settle
from islands.narx.fitness import ADAPTIVE, Sharing
from islands.narx.frame import Frame
from islands.narx.scoring import ROUNDING_ERROR, Complexity, Scorer, complexity_of, new_scorer
from islands.narx.settings import NarxSettings
from islands.narx.terms import Grammar, Pool, new_pool
from islands.narx.training import Training
from islands.narx.variation import MUTATION_KINDS

_BRED_TERMS = 20
_ROWS_PER_TERM = 3
_CONFIRMED_LIMIT = 10_000


@dataclass(frozen=True, eq=False)
class Genome:
    frame: int
    terms: Ints
    coefficients: Floats


@dataclass
class Island:
    number: int
    population: Pool
    elites: Pool
    elite_count: int


class NarxSearch:
    """A candidate's objectives are its one-step RMSE, confirmed by QR, and its complexity."""

    def __init__(self, training: Training, output: str, settings: NarxSettings) -> None:
        lags = allowed_lags(training, settings)
        self.training = training.with_history(max(max(each, default=0) for each in lags.values()))
        self.sample = self.training.sample(settings.search_rows, output)
        self.settings = settings
        self.alphabet = Alphabet(output, lags, settings.degree)
        self.origins = choose_origins(self.training, settings)
        supported = self.sample.rows_with_history(self.sample.lag) // _ROWS_PER_TERM
        self.max_terms = min(settings.max_terms or _BRED_TERMS, supported)

    def __getstate__(self) -> dict[str, Any]:
        """Workers get the sample alone, and build their own caches."""
        return {name: getattr(self, name) for name in ("sample", "settings", "alphabet", "origins", "max_terms")}

    def start(self, seed: int, island: int) -> Island:
        population = new_pool(self.settings.population, self.max_terms)
        elites = new_pool(MAX_ELITES + 1, self.max_terms)
        frame = self._frame_of(island)
        stream = open_stream(seed, island, 0, BREEDING)
        count = populate(population, elites, self._grammars[frame], self._scorers[frame], stream)
        return Island(island, population, elites, count)

    def advance(self, state: Island, epoch: Epoch, arrivals: Sequence[Candidate[Genome]]) -> Island:
        island = copy.deepcopy(state)
        frame = self._frame_of(island.number)
        rules = self._grammars[frame], self._operators, self._scorers[frame]
        if arrivals:
            pool = new_pool(len(arrivals), max(len(arrival.genome.terms) for arrival in arrivals))
            for row, arrival in enumerate(arrivals):
                pool.sizes[row] = len(arrival.genome.terms)
                pool.terms[row, : pool.sizes[row]] = arrival.genome.terms
            stream = open_stream(epoch.seed, epoch.island, epoch.start, ARRIVAL)
            island.elite_count = settle(
                island.population, island.elites, island.elite_count, pool, epoch.replace == "worst", *rules, stream
            )
        span = epoch.seed, epoch.island, epoch.start, epoch.stop
        island.elite_count = evolve(island.population, island.elites, island.elite_count, *rules, *span)
        return island

    def front(self, state: Island) -> list[Candidate[Genome]]:
        frame, elites = self._frame_of(state.number), state.elites
        confirmed = [self._confirm(frame, elites.terms[row, : elites.sizes[row]]) for row in range(state.elite_count)]
        return [candidate for candidate in confirmed if len(candidate.genome.terms)]

    @property
    def structures_fitted(self) -> int:
        """In this process. A structure that the cache still knows isn't counted again."""
        return sum(int(scorer.memo.counts[1]) for scorer in self._scorers)

    def _frame_of(self, island: int) -> int:
        return island % len(self.origins)

    def _confirm(self, number: int, bred: Ints) -> Candidate[Genome]:
        key = bytes([number]) + bred.tobytes()
        if key not in self._confirmed:
            if len(self._confirmed) >= _CONFIRMED_LIMIT:
                self._confirmed.clear()
            frame = self.frames[number]
            terms, coefficients, error = frame.least_squares(np.concatenate([frame.fixed, bred]))
            kept = np.ones(len(terms), bool)
            complexity = complexity_of(self._complexity, self.alphabet.bits, terms, coefficients, kept, len(terms))
            objectives = max(error, ROUNDING_ERROR * self.frames[-1].output_size), complexity
            self._confirmed[key] = Candidate(key, objectives, Genome(number, terms, coefficients))
        return self._confirmed[key]

    @cached_property
    def _confirmed(self) -> dict[bytes, Candidate[Genome]]:
        return {}

    @cached_property
    def frames(self) -> list[Frame]:
        return [Frame(self.alphabet, origins, self.sample) for origins in self.origins]

    @cached_property
    def _complexity(self) -> Complexity:
        refined = self.settings.complexity == "refined"
        return Complexity(self.alphabet.paper_costs() * refined, refined)

    @cached_property
    def _scorers(self) -> list[Scorer]:
        expected = 4096 * self.settings.population
        return [new_scorer(frame.data, frame.fixed, self._complexity, expected) for frame in self.frames]

    @cached_property
    def _grammars(self) -> list[Grammar]:
        alphabet = self.alphabet
        factors = np.arange(1, len(alphabet.factors))
        return [
            Grammar(
                bits=alphabet.bits,
                degree=alphabet.degree,
                max_terms=self.max_terms - len(frame.fixed),
                excluded=frame.fixed,
                draws=factors,
                terminals=np.arange(len(alphabet.factors)),
                neighbours=alphabet.neighbours(),
            )
            for frame in self.frames
        ]

    @cached_property
    def _operators(self) -> Operators:
        settings = self.settings
        radius = ADAPTIVE if settings.niching == "adaptive" else settings.niche_radius
        sharing = Sharing(radius, settings.clustering)
        return Operators(sharing, settings.crossover == "protected", MUTATION_KINDS[settings.mutation])
