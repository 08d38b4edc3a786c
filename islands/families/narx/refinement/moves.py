"""Local moves on an elite: which term to add, drop or swap, by the gain that its linearised free run promises."""

import math
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline
from islands.core.streams import Stream, below, uniform
from islands.families.narx.breeding.variation import MUTATION_KINDS, random_term, vary_term
from islands.families.narx.refinement.unpacking import Packing, unpack
from islands.families.narx.terms import NO_TERM, Grammar, is_allowed
from islands.fitting.choice.rules import FURTHER_FACTOR_COST, POWER_COST, PRODUCT_COST
from islands.fitting.cholesky import dot, factorise, solve
from islands.fitting.equations.derivatives import differentiate
from islands.fitting.equations.free_runs import BLOCKS, FreeRuns, coefficients_only, free_run_error
from islands.fitting.held_out import summed
from islands.fitting.marquardt import LEAST_DAMPING
from islands.fitting.work import solving_work

_INDEPENDENT = 1e-10  # the least share of a new term's derivative that the present terms must leave
_VARIATIONS = MUTATION_KINDS["full"]


class MoveForecast(NamedTuple):
    """What each move promises. The last row stands for adding nothing, and the last column for dropping nothing."""

    added: Ints
    scores: Floats  # ln of the squared error, plus the price of the change in complexity
    inverse: Floats  # of the present terms' normal matrix
    projections: Floats  # of each added term's derivative on theirs
    remainders: Floats  # the squared norm that is left of it
    weights: Floats  # its coefficient once added


@compiled_inline
def term_cost(term: int, bits: int, surcharges: Floats) -> float:
    cost, previous = 1.0 + PRODUCT_COST * (term >> bits != 0), 0
    while term:
        factor = term & ((1 << bits) - 1)
        cost += surcharges[factor]
        if previous:
            cost += POWER_COST if factor == previous else FURTHER_FACTOR_COST
        previous = factor
        term >>= bits
    return cost


@compiled
def structure_cost(terms: Ints, bits: int, surcharges: Floats) -> float:
    total = 0.0
    for term in terms:
        total += term_cost(term, bits, surcharges)
    return total


@compiled
def propose_terms(terms: Ints, count: int, grammar: Grammar, stream: Stream) -> Ints:
    """Up to `count` absent terms: terminals, variations of the present terms, and random ones."""
    proposed, found = np.empty(count, np.int64), 0
    for _ in range(2 * count):
        source = uniform(stream)
        if source < 0.25:
            term = grammar.terminals[below(stream, len(grammar.terminals))]
        elif source < 0.7:
            term = vary_term(terms[below(stream, len(terms))], below(stream, _VARIATIONS), grammar, stream)
        else:
            term = random_term(grammar, stream)
        new = is_allowed(term, grammar)
        for i in range(len(terms)):
            new &= terms[i] != term
        for i in range(found):
            new &= proposed[i] != term
        if new and found < count:
            proposed[found] = term
            found += 1
    return proposed[:found]


@compiled
def survey(
    runs: FreeRuns, packing: Packing, terms: Ints, coefficients: Floats, absent: Ints, surcharges: Floats, price: float
) -> MoveForecast:
    """Score every add, drop and swap with one linearisation, taking the coefficients as fitted."""
    count, options, bits = len(terms), len(absent), packing.bits
    structure, unknowns = unpack(packing, terms), coefficients_only()
    error, blocks = (
        free_run_error(runs, structure, unknowns, coefficients, np.inf),
        np.empty((BLOCKS, count + 1, count + 1)),
    )
    linear = differentiate(runs, structure, unknowns, coefficients, unpack(packing, absent), blocks)
    normal = summed(blocks)
    lower, inverse = factorise(normal, count, LEAST_DAMPING), np.zeros((count, count))
    for i in range(count):
        inverse[i, i] = 1.0
        column = solve(lower, inverse[i])
        for j in range(count):
            inverse[i, j] = column[j]
    added, scores = np.full(options + 1, NO_TERM), np.full((options + 1, count + 1), np.inf)
    projections, remainders, weights = np.zeros((options + 1, count)), np.ones(options + 1), np.zeros(options + 1)
    for a in range(options + 1):
        lowered, charge = error, 0.0
        if a < options:
            added[a], projection = absent[a], solve(lower, linear.cross[a])
            remainders[a] = linear.own[a] - dot(projection, linear.cross[a])
            if not remainders[a] > _INDEPENDENT * linear.own[a]:
                continue
            for i in range(count):
                projections[a, i] = projection[i]
            weights[a] = (linear.cross[a, count] - dot(projection, normal[count])) / remainders[a]
            lowered = max(error - weights[a] ** 2 * remainders[a], 1e-9 * error)
            charge = price * term_cost(absent[a], bits, surcharges)
            scores[a, count] = math.log(lowered + 1e-300) + charge
        for i in range(count):
            variance = inverse[i, i] + projections[a, i] ** 2 / remainders[a]
            loss = (coefficients[i] - weights[a] * projections[a, i]) ** 2 / variance if variance > 0 else 0.0
            scores[a, i] = math.log(lowered + loss + 1e-300) + charge - price * term_cost(terms[i], bits, surcharges)
    runs.work[0] += solving_work(count, options)
    return MoveForecast(added, scores, inverse, projections, remainders, weights)


@compiled
def make_move(terms: Ints, coefficients: Floats, forecast: MoveForecast, add: int, drop: int) -> tuple[Ints, Floats]:
    """The terms after a move, with the coefficients that the linearisation expects."""
    count, projection, weight = len(terms), forecast.projections[add], forecast.weights[add]
    moved, expected, kept = np.empty(count + 1, np.int64), np.empty(count + 1), 0
    # Dropping a term sets its coefficient to zero, and the others follow by their covariance with it.
    coupling = removed = 0.0
    if drop < count:
        coupling = projection[drop] / forecast.remainders[add]
        variance = forecast.inverse[drop, drop] + projection[drop] * coupling
        removed = (coefficients[drop] - weight * projection[drop]) / variance if variance > 0 else 0.0
    for i in range(count):
        if i != drop:
            covariance = forecast.inverse[drop, i] + projection[i] * coupling if drop < count else 0.0
            moved[kept], expected[kept] = terms[i], coefficients[i] - weight * projection[i] - covariance * removed
            kept += 1
    moved[kept], expected[kept] = forecast.added[add], weight + coupling * removed
    kept += forecast.added[add] != NO_TERM
    return moved[:kept], expected[:kept]
