"""Free runs of a packed structure over the training data, from several starts."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import kernel
from islands.narx.columns import Regression
from islands.narx.series import SeriesTable
from islands.narx.simulation import Program, run_free
from islands.narx.terms import degree_of, factor_at


class Trial(NamedTuple):
    """Runs laid end to end. A free run overwrites the output and its series, but never the start rows."""

    data: Regression  # its weights are all 1
    table: SeriesTable
    signals: Floats
    slopes: Floats  # scratch, shaped like the series
    measured: Floats
    output: int
    origin: float
    size: float  # of the output about its origin; coefficients and errors are in this unit
    bounds: Floats
    runs: Ints  # (first simulated row, stop)
    row_weights: Floats  # of the squared errors, equal within a run
    tiles: Ints  # (start, stop, block), in order, none across a run or a block
    blocks: int
    work: Floats  # one number: the work done, in about nanoseconds of one core


@kernel
def program_of(trial: Trial, terms: Ints) -> Program:
    data = trial.data
    first_factor = np.zeros(len(terms) + 1, np.int64)
    for t in range(len(terms)):
        first_factor[t + 1] = first_factor[t] + degree_of(terms[t], data.bits)
    factor_series, factor_lag = np.empty(first_factor[-1], np.int64), np.empty(first_factor[-1], np.int64)
    fed_back, seen, count = np.empty(first_factor[-1], np.int64), np.zeros(len(trial.table), np.int64), 0
    for t in range(len(terms)):
        for f in range(first_factor[t], first_factor[t + 1]):
            factor = factor_at(terms[t], f - first_factor[t], data.bits)
            series = data.factor_series[factor]
            factor_series[f], factor_lag[f] = series, data.factor_lag[factor]
            if trial.table[series].signal == trial.output and not seen[series]:
                fed_back[count], seen[series] = series, 1
                count += 1
    outputs, first_term = np.empty(1, np.int64), np.zeros(2, np.int64)
    outputs[0], first_term[1] = trial.output, len(terms)
    return Program(trial.table, fed_back[:count], outputs, first_term, first_factor, factor_series, factor_lag)


@kernel
def free_run_error(trial: Trial, program: Program, coefficients: Floats, give_up: float) -> float:
    """Simulate every run, and return the weighted squared error: infinite on divergence or past `give_up`."""
    in_units = np.empty(len(coefficients))
    for t in range(len(coefficients)):
        constant = program.first_factor[t] == program.first_factor[t + 1]
        in_units[t] = coefficients[t] * trial.size + (trial.origin if constant else 0.0)
    error = 0.0
    for run in range(len(trial.runs)):
        start, stop = trial.runs[run, 0], trial.runs[run, 1]
        reached = run_free(program, in_units, trial.signals, trial.data.values, start, stop, trial.bounds)
        trial.work[0] += 500 + (reached - start) * (8 + 0.7 * len(coefficients) + 2 * len(program.fed_back))
        squares = 0.0
        for k in range(start, stop):
            squares += (trial.measured[k] - trial.signals[trial.output, k]) ** 2
        error += trial.row_weights[start] * squares / trial.size**2
        if reached < stop or error > give_up:
            return np.inf
    return error
