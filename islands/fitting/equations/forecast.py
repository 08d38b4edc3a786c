"""What adding, dropping or swapping a term would gain, by one linearisation of the free run."""

import math
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled
from islands.fitting.cholesky import dot, factorise, solve
from islands.fitting.equations.derivatives import differentiate
from islands.fitting.equations.free_runs import BLOCKS, FreeRuns, Unknowns, first_start_value, free_run_error
from islands.fitting.equations.structure import Structure
from islands.fitting.held_out import summed
from islands.fitting.marquardt import LEAST_DAMPING
from islands.fitting.work import solving_work

_INDEPENDENT = 1e-10  # the least share of a new term's derivative that the present terms must leave


class MoveForecast(NamedTuple):
    """What each move promises. The last row stands for adding nothing, and the last column for dropping nothing."""

    scores: Floats  # ln of the squared error, plus the charges for the change in complexity
    inverse: Floats  # of the shared parameters' normal matrix
    projections: Floats  # of each added term's derivative on theirs
    remainders: Floats  # the squared norm that is left of it
    weights: Floats  # its coefficient once added


@compiled
def forecast_moves(
    runs: FreeRuns, structure: Structure, unknowns: Unknowns, parameters: Floats, absent: Structure, charges: Floats
) -> MoveForecast:
    """It takes the parameters as fitted, and keeps the start values.

    `charges` has the price of each present term's complexity, and then of each absent one's.
    """
    count, terms, options = first_start_value(structure, unknowns), structure.first_term[-1], absent.first_term[-1]
    error = free_run_error(runs, structure, unknowns, parameters, np.inf)
    blocks = np.empty((BLOCKS, count + 1, count + 1))
    linear = differentiate(runs, structure, unknowns, parameters, absent, blocks)
    normal = summed(blocks)
    lower, inverse = factorise(normal, count, LEAST_DAMPING), np.zeros((count, count))
    for i in range(count):
        inverse[i, i] = 1.0
        column = solve(lower, inverse[i])
        for j in range(count):
            inverse[i, j] = column[j]
    scores = np.full((options + 1, terms + 1), np.inf)
    projections, remainders, weights = np.zeros((options + 1, count)), np.ones(options + 1), np.zeros(options + 1)
    for a in range(options + 1):
        lowered, charge = error, 0.0
        if a < options:
            projection = solve(lower, linear.cross[a])
            remainders[a] = linear.own[a] - dot(projection, linear.cross[a])
            if not remainders[a] > _INDEPENDENT * linear.own[a]:
                continue
            for i in range(count):
                projections[a, i] = projection[i]
            weights[a] = (linear.cross[a, count] - dot(projection, normal[count])) / remainders[a]
            lowered, charge = max(error - weights[a] ** 2 * remainders[a], 1e-9 * error), charges[terms + a]
            scores[a, terms] = math.log(lowered + 1e-300) + charge
        for i in range(terms):
            variance = inverse[i, i] + projections[a, i] ** 2 / remainders[a]
            loss = (parameters[i] - weights[a] * projections[a, i]) ** 2 / variance if variance > 0 else 0.0
            scores[a, i] = math.log(lowered + loss + 1e-300) + charge - charges[i]
    runs.work[0] += solving_work(count, options)
    return MoveForecast(scores, inverse, projections, remainders, weights)


@compiled
def expected_after(parameters: Floats, forecast: MoveForecast, add: int, drop: int) -> Floats:
    """The shared parameters that the linearisation expects after a move, and then the added term's coefficient."""
    projection, weight = forecast.projections[add], forecast.weights[add]
    expected, is_drop = np.empty(len(projection) + 1), drop < forecast.scores.shape[1] - 1
    # Dropping a term sets its coefficient to zero, and the others follow by their covariance with it.
    coupling = removed = 0.0
    if is_drop:
        coupling = projection[drop] / forecast.remainders[add]
        variance = forecast.inverse[drop, drop] + projection[drop] * coupling
        removed = (parameters[drop] - weight * projection[drop]) / variance if variance > 0 else 0.0
    for i in range(len(projection)):
        covariance = forecast.inverse[drop, i] + projection[i] * coupling if is_drop else 0.0
        expected[i] = parameters[i] - weight * projection[i] - covariance * removed
    expected[-1] = weight + coupling * removed
    return expected
