"""Local moves on an elite: which term to add, drop or swap, by the gain that its linearised free run promises."""

import math
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import inlined_kernel, kernel
from islands.core.streams import Stream, below, uniform
from islands.narx.cholesky import factorise, solve
from islands.narx.columns import dot
from islands.narx.marquardt import LEAST_DAMPING
from islands.narx.sensitivity import differentiate
from islands.narx.terms import NO_TERM, Grammar, is_allowed
from islands.narx.trial import Trial, free_run_error, program_of
from islands.narx.variation import MUTATION_KINDS, random_term, vary_term

# A linear term costs 1. A product costs more: there are more of them to fit noise with, and they extrapolate worse.
# A power costs less than a further factor, which had to be chosen among many.
_PRODUCT_COST, _POWER_COST, _FURTHER_FACTOR_COST = 0.75, 0.25, 0.75
_INDEPENDENT = 1e-10  # the least share of a new term's derivative that the present terms must leave
_VARIATIONS = MUTATION_KINDS["full"]


class Outlook(NamedTuple):
    """What each move promises. The last row stands for adding nothing, and the last column for dropping nothing."""

    added: Ints
    scores: Floats  # ln of the squared error, plus the price of the change in complexity
    inverse: Floats  # of the present terms' normal matrix
    projections: Floats  # of each added term's derivative on theirs
    remainders: Floats  # the squared norm that is left of it
    weights: Floats  # its coefficient once added


@inlined_kernel
def term_cost(term: int, bits: int, surcharges: Floats) -> float:
    cost, previous = 1.0 + _PRODUCT_COST * (term >> bits != 0), 0
    while term:
        factor = term & ((1 << bits) - 1)
        cost += surcharges[factor]
        if previous:
            cost += _POWER_COST if factor == previous else _FURTHER_FACTOR_COST
        previous = factor
        term >>= bits
    return cost


@kernel
def structure_cost(terms: Ints, bits: int, surcharges: Floats) -> float:
    total = 0.0
    for term in terms:
        total += term_cost(term, bits, surcharges)
    return total


@kernel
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


@kernel
def survey(trial: Trial, terms: Ints, coefficients: Floats, absent: Ints, surcharges: Floats, price: float) -> Outlook:
    """Score every add, drop and swap with one linearisation, taking the coefficients as fitted."""
    count, options, bits = len(terms), len(absent), trial.data.bits
    program = program_of(trial, terms)
    error = free_run_error(trial, program, coefficients, np.inf)
    linear = differentiate(trial, program, terms, coefficients, absent)
    lower, inverse = factorise(linear.total, count, LEAST_DAMPING), np.zeros((count, count))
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
            weights[a] = (linear.cross[a, count] - dot(projection, linear.total[count])) / remainders[a]
            lowered = max(error - weights[a] ** 2 * remainders[a], 1e-9 * error)
            charge = price * term_cost(absent[a], bits, surcharges)
            scores[a, count] = math.log(lowered + 1e-300) + charge
        for i in range(count):
            variance = inverse[i, i] + projections[a, i] ** 2 / remainders[a]
            loss = (coefficients[i] - weights[a] * projections[a, i]) ** 2 / variance if variance > 0 else 0.0
            scores[a, i] = math.log(lowered + loss + 1e-300) + charge - price * term_cost(terms[i], bits, surcharges)
    trial.work[0] += options * count * (20 + count)
    return Outlook(added, scores, inverse, projections, remainders, weights)


def make_move(terms: Ints, coefficients: Floats, outlook: Outlook, add: int, drop: int) -> tuple[Ints, Floats]:
    """The terms after a move, with the coefficients that the linearisation expects."""
    projection, weight = np.append(outlook.projections[add], -1.0), outlook.weights[add]
    moved = np.append(coefficients, 0.0) - weight * projection
    kept = np.append(np.arange(len(terms)) != drop, outlook.added[add] != NO_TERM)
    if drop < len(terms):
        covariance = np.append(outlook.inverse[drop], 0.0) + projection * projection[drop] / outlook.remainders[add]
        if covariance[drop] > 0:
            moved -= covariance * moved[drop] / covariance[drop]
    return np.append(terms, outlook.added[add])[kept], moved[kept]
