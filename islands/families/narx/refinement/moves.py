"""Local moves on an elite: which term to add, drop or swap, by the gain that its linearised free run promises."""

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline
from islands.core.streams import Stream, below, uniform
from islands.families.narx.breeding.variation import MUTATION_KINDS, random_term, vary_term
from islands.families.narx.refinement.unpacking import Packing, unpack
from islands.families.narx.terms import Grammar, is_allowed
from islands.fitting.choice.rules import product_cost
from islands.fitting.equations.forecast import MoveForecast, expected_after, forecast_moves
from islands.fitting.equations.free_runs import FreeRuns, coefficients_only

_VARIATIONS = MUTATION_KINDS["full"]


@compiled_inline
def term_cost(term: int, bits: int, surcharges: Floats) -> float:
    cost, previous, degree, distinct = 0.0, 0, 0, 0
    while term:
        factor = term & ((1 << bits) - 1)
        cost, degree, distinct = cost + surcharges[factor], degree + 1, distinct + (factor != previous)
        previous = factor
        term >>= bits
    return cost + product_cost(degree, distinct)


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
    charges = np.empty(len(terms) + len(absent))
    for i in range(len(charges)):
        charges[i] = price * term_cost(terms[i] if i < len(terms) else absent[i - len(terms)], packing.bits, surcharges)
    return forecast_moves(
        runs, unpack(packing, terms), coefficients_only(), coefficients, unpack(packing, absent), charges
    )


def make_move(
    terms: Ints, coefficients: Floats, absent: Ints, forecast: MoveForecast, add: int, drop: int
) -> tuple[Ints, Floats]:
    """The terms after a move, with the coefficients that the linearisation expects."""
    kept = [place for place in range(len(terms)) if place != drop] + [len(terms)] * int(add < len(absent))
    return np.append(terms, absent[add : add + 1])[kept], expected_after(coefficients, forecast, add, drop)[kept]
