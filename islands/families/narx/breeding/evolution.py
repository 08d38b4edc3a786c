"""The generations of one island's population."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_lean
from islands.core.streams import Stream, draw_to_front, open_stream, spin, uniform
from islands.families.narx.breeding.elites import admit_elites
from islands.families.narx.breeding.fitness import Sharing, population_fitness
from islands.families.narx.breeding.scoring import Scorer, score_rows, structure_hash
from islands.families.narx.breeding.trees import grow_tree
from islands.families.narx.breeding.variation import cross, mutate
from islands.families.narx.terms import Grammar, TermPool, add_term, copy_row, new_pool

BREEDING, ARRIVAL, REFINEMENT = range(3)  # what a generation draws random numbers for

_CROSSOVER_RATE = 0.7
_MUTATION_RATE = 0.5  # after a crossover; without one, always
_LEAST_FITNESS = 0.01  # roulette needs a positive share for everyone
_DISTINCT_TRIES = 20


class Operators(NamedTuple):
    sharing: Sharing
    protect_shared_terms: bool
    mutation_kinds: int


@compiled_lean
def _is_new(seen: Ints, digest: int) -> bool:
    """Add a hash to an open-addressing set."""
    place = digest % len(seen)
    while seen[place] and seen[place] != digest:
        place = place + 1 if place + 1 < len(seen) else 0
    new = bool(seen[place] == 0)
    seen[place] = digest
    return new


@compiled
def populate(population: TermPool, elites: TermPool, grammar: Grammar, scorer: Scorer, stream: Stream) -> int:
    """Fill the population with trees, distinct where the grammar has enough. Returns the number of elites."""
    size = len(population.sizes)
    seen = np.zeros(4 * size, np.int64)
    for row in range(size):
        for _ in range(_DISTINCT_TRIES):
            grow_tree(population, row, grammar, stream)
            if _is_new(seen, structure_hash(population, row)):
                break
    score_rows(scorer, population, np.int64(0), size)  # type: ignore[arg-type]
    return admit_elites(elites, np.int64(0), population, np.int64(0), size)  # type: ignore[arg-type]


@compiled
def rank(pool: TermPool, elite_objectives: Floats, sharing: Sharing) -> tuple[Ints, Floats]:
    """The rows in their order of survival, and their fitness.

    Originals of elites come first and repeats of an earlier row last; otherwise the fitter is first.
    """
    fitness, distance = population_fitness(pool.objectives, elite_objectives, sharing)
    seen = np.zeros(4 * len(fitness), np.int64)
    keys = np.empty(len(fitness))
    for row in range(len(fitness)):
        tier = 2 if not _is_new(seen, structure_hash(pool, row)) else 1 if distance[row] > 0 else 0
        keys[row] = 1e6 * tier - fitness[row]
    return np.argsort(keys, kind="mergesort"), fitness


@compiled
def _breed(pool: TermPool, wheel: Floats, grammar: Grammar, operators: Operators, stream: Stream) -> None:
    """Fill the rows after the parents with offspring. With an odd number, the last pair overlaps."""
    cuts = np.empty((2, pool.terms.shape[1]), np.int64)
    for start in range(len(wheel), len(pool.sizes), 2):
        row = min(start, len(pool.sizes) - 2)
        for child in range(row, row + 2):
            copy_row(pool, spin(stream, wheel), pool, child)
        crossed = uniform(stream) < _CROSSOVER_RATE and cross(
            pool, row, row + 1, operators.protect_shared_terms, grammar, cuts, stream
        )
        for child in range(row, row + 2):
            if not crossed or uniform(stream) < _MUTATION_RATE:
                mutate(pool, child, operators.mutation_kinds, grammar, stream)


@compiled
def evolve(
    population: TermPool,
    elites: TermPool,
    elite_count: int,
    grammar: Grammar,
    operators: Operators,
    scorer: Scorer,
    seed: int,
    island: int,
    start: int,
    stop: int,
) -> int:
    """Run generations `start + 1` to `stop` in place, and return the number of elites."""
    size, width = population.terms.shape
    pool, wheel = new_pool(2 * size, width), np.empty(size)
    for generation in range(start + 1, stop + 1):
        fitness, _ = population_fitness(population.objectives, elites.objectives[:elite_count], operators.sharing)
        total = 0.0
        for row in range(size):
            copy_row(population, row, pool, row)
            total += max(fitness[row], _LEAST_FITNESS)
            wheel[row] = total
        _breed(pool, wheel, grammar, operators, open_stream(seed, island, generation, BREEDING))
        score_rows(scorer, pool, size, 2 * size)
        elite_count = admit_elites(elites, elite_count, pool, size, 2 * size)
        order, _ = rank(pool, elites.objectives[:elite_count], operators.sharing)
        for row in range(size):
            copy_row(pool, order[row], population, row)
    return elite_count


@compiled
def settle(
    population: TermPool,
    elites: TermPool,
    elite_count: int,
    arrivals: TermPool,
    replace_worst: bool,
    grammar: Grammar,
    operators: Operators,
    scorer: Scorer,
    stream: Stream,
) -> int:
    """Put arrivals in the places of the worst or of random members, and return the number of elites."""
    order, _ = rank(population, elites.objectives[:elite_count], operators.sharing)
    if not replace_worst:
        draw_to_front(stream, order, len(order), len(order))
    for arrival in range(min(len(arrivals.sizes), len(order))):
        row = order[len(order) - 1 - arrival]
        population.sizes[row] = 0
        for i in range(arrivals.sizes[arrival]):
            add_term(population, row, arrivals.terms[arrival, i], grammar)
        score_rows(scorer, population, row, row + 1)
        elite_count = admit_elites(elites, elite_count, population, row, row + 1)
    return elite_count
