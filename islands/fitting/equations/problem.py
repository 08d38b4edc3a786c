"""Fits the parameters of equations to their free runs."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled
from islands.fitting.equations.derivatives import differentiate
from islands.fitting.equations.free_runs import BLOCKS, FreeRuns, Unknowns, first_start_value, free_run_error
from islands.fitting.equations.structure import Structure, without_terms
from islands.fitting.held_out import held_out_error, summed
from islands.fitting.marquardt import Stopping, levenberg_marquardt
from islands.fitting.work import solving_work

_KEPT = 0.05  # of a held-out block's weight, beside fitted knots: a bend that it alone shows leaves the rest no slope


class FreeRunProblem(NamedTuple):
    """A least-squares problem in the form that `levenberg_marquardt` takes."""

    runs: FreeRuns
    structure: Structure
    unknowns: Unknowns
    blocks: Floats  # the shared parameters' last normal matrix, for each block of rows

    def error(self, parameters: Floats, give_up: float) -> float:
        return free_run_error(self.runs, self.structure, self.unknowns, parameters, give_up)

    def normal_matrix(self, parameters: Floats) -> Floats:
        return _normal_matrix(self.runs, self.structure, self.unknowns, parameters, self.blocks)


@compiled
def problem_of(runs: FreeRuns, structure: Structure, unknowns: Unknowns) -> FreeRunProblem:
    size = first_start_value(structure, unknowns) + 1
    return FreeRunProblem(runs, structure, unknowns, np.zeros((BLOCKS, size, size)))


@compiled
def _normal_matrix(
    runs: FreeRuns, structure: Structure, unknowns: Unknowns, parameters: Floats, blocks: Floats
) -> Floats:
    starts = differentiate(runs, structure, unknowns, parameters, without_terms(structure), blocks).starts
    total, shared, last = summed(blocks), blocks.shape[1] - 1, len(parameters)
    runs.work[0] += solving_work(last, 0)
    if shared == last:
        return total
    normal, samples = np.zeros((last + 1, last + 1)), starts.shape[1]
    for i in range(shared + 1):
        for j in range(shared + 1):
            normal[i if i < shared else last, j if j < shared else last] = total[i, j]
    for run in range(len(starts)):
        first = shared + run * samples
        for i in range(samples):
            for j in range(shared + 2 + i):
                other = j if j < shared else last if j == shared else first + j - shared - 1
                normal[first + i, other] = normal[other, first + i] = starts[run, i, j]
            weight = runs.weights[runs.runs[run, 0]] * unknowns.start_weights[i]
            miss = unknowns.start_guesses[run, i] - parameters[first + i]
            normal[first + i, first + i] += weight
            normal[first + i, last] = normal[last, first + i] = normal[first + i, last] + weight * miss
            normal[last, last] += weight * miss**2
    return normal


@compiled
def fit_free_runs(
    runs: FreeRuns, structure: Structure, unknowns: Unknowns, start: Floats, held: Floats, stopping: Stopping
) -> tuple[Floats, float, float]:
    """The fitted parameters, their squared error and its held-out estimate. The errors are infinite on divergence.

    The parameters' product with `held` stays as it is.
    """
    problem = problem_of(runs, structure, unknowns)
    parameters, error = levenberg_marquardt(problem, start, held, stopping)
    # One block may be all that places a knot, and a linearisation would then send it anywhere. So none is refitted.
    for block in problem.blocks:
        for shape in range(structure.first_term[-1], len(block) - 1):
            for i in range(len(block)):
                block[shape, i] = block[i, shape] = 0.0
    held_out = held_out_error(problem.blocks, _KEPT * (len(unknowns.knots) > 0)) if error < np.inf else np.inf
    if not np.isfinite(held_out):
        return parameters, np.inf, np.inf
    # The blocks lack the start values' distances from their guesses.
    return parameters, error, max(held_out + error - summed(problem.blocks)[-1, -1], error)
