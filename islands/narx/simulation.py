"""Runs equations forward in time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from islands.core.arrays import Floats, Ints
from islands.core.compiled import kernel
from islands.narx.equation import Equation
from islands.narx.series import SeriesTable, series_value, tabulate
from islands.narx.settings import MAX_DEGREE

Places = NDArray[np.uint64]


class Program(NamedTuple):
    """Equations without their coefficients, as flat arrays. A power is a repeated factor."""

    series: SeriesTable
    fed_back: Ints  # the series that read a simulated signal
    outputs: Ints  # the signal that each equation writes
    first_term: Ints  # of each equation, and one past the last
    first_factor: Ints  # of each term, and one past the last
    factor_series: Ints
    factor_lag: Ints


def assemble(equations: Sequence[Equation], signal_names: Sequence[str]) -> tuple[Program, Floats]:
    """The program and the coefficients that simulate the equations jointly."""
    terms = [term for equation in equations for term in equation.terms]
    factors = [factor for term in terms for factor in term.factors for _ in range(factor.power)]
    series = list(dict.fromkeys(factor.series for factor in factors))
    outputs = [equation.output for equation in equations]
    program = Program(
        series=tabulate(series, signal_names),
        fed_back=np.array([i for i, s in enumerate(series) if s.signal in outputs], np.int64),
        outputs=np.array([signal_names.index(name) for name in outputs], np.int64),
        first_term=np.cumsum([0] + [len(equation.terms) for equation in equations]),
        first_factor=np.cumsum([0] + [term.degree for term in terms]),
        factor_series=np.array([series.index(factor.series) for factor in factors], np.int64),
        factor_lag=np.array([factor.lag for factor in factors], np.int64),
    )
    return program, np.array([term.coefficient for term in terms], np.float64)


@kernel
def _lay_out(program: Program, coefficients: Floats, rows: int, start: int) -> tuple[Floats, Places, Places]:
    """Each equation's terms in groups by degree, so that the inner loops have no branch to mispredict.

    Returns the coefficients in that order, where each factor lies in the flattened series at row `start`,
    and the first term of each group. Indices are unsigned, which spares a test for negative ones.
    """
    degrees = program.first_factor[1:] - program.first_factor[:-1]
    weights = np.empty(len(coefficients))
    places = np.empty((len(coefficients), MAX_DEGREE), np.uint64)
    groups = np.zeros((len(program.outputs), MAX_DEGREE + 2), np.uint64)
    laid = 0
    for e in range(len(program.outputs)):
        for degree in range(MAX_DEGREE + 2):
            groups[e, degree] = laid
            for t in range(program.first_term[e], program.first_term[e + 1]):
                if degrees[t] == degree:
                    weights[laid] = coefficients[t]
                    for i in range(degree):
                        f = program.first_factor[t] + i
                        places[laid, i] = program.factor_series[f] * rows + start - program.factor_lag[f]
                    laid += 1
    return weights, places, groups


@kernel
def run_free(
    program: Program, coefficients: Floats, signals: Floats, values: Floats, start: int, stop: int, bounds: Floats
) -> int:
    """Simulate rows `start` to `stop` in place, keeping `values`, the series of `signals`, in step.

    Returns the first row at which an output left its (low, high) in `bounds`, or `stop`.
    """
    series, fed_back, outputs = program.series, program.fed_back, program.outputs
    weights, places, groups = _lay_out(program, coefficients, values.shape[1], start)
    flat = values.reshape(values.size)
    for k in range(start, stop):
        step = np.uint64(k - start)
        for e in range(len(outputs)):
            linear = quadratic = higher = 0.0
            for t in range(groups[e, 0], groups[e, 1]):
                linear += weights[t]
            for t in range(groups[e, 1], groups[e, 2]):
                linear += weights[t] * flat[places[t, 0] + step]
            for t in range(groups[e, 2], groups[e, 3]):
                quadratic += weights[t] * flat[places[t, 0] + step] * flat[places[t, 1] + step]
            for t in range(groups[e, 3], groups[e, 4]):
                pair = flat[places[t, 0] + step] * flat[places[t, 1] + step]
                higher += weights[t] * flat[places[t, 2] + step] * pair
            if groups[e, 4] < groups[e, MAX_DEGREE + 1]:
                for degree in range(4, MAX_DEGREE + 1):
                    for t in range(groups[e, degree], groups[e, degree + 1]):
                        product = weights[t]
                        for i in range(degree):
                            product *= flat[places[t, i] + step]
                        higher += product
            total = linear + quadratic + higher
            if not bounds[e, 0] <= total <= bounds[e, 1]:
                return k
            signals[outputs[e], k] = total
        for i in range(len(fed_back)):
            values[fed_back[i], k] = series_value(series[fed_back[i]], signals, k)
    return stop


@kernel
def run_ahead(
    program: Program,
    coefficients: Floats,
    signals: Floats,
    values: Floats,
    start: int,
    stop: int,
    steps: int,
    bounds: Floats,
    predicted: Floats,
) -> int:
    """Fill rows `start` to `stop` of `predicted` from outputs measured up to `steps` rows before each.

    Rows nearer to `start` than that are simulated from it. Returns as `run_free` does.
    """
    trial_signals, trial_values = signals.copy(), values.copy()
    for first in range(start, max(start, stop - steps) + 1):
        last = min(first + steps, stop)
        reached = run_free(program, coefficients, trial_signals, trial_values, first, last, bounds)
        if reached < last:
            return reached
        for e, output in enumerate(program.outputs):
            for k in range(first if first == start else last - 1, last):
                predicted[e, k] = trial_signals[output, k]
            trial_signals[output, first] = signals[output, first]
        for s in program.fed_back:
            trial_values[s, first] = values[s, first]
    return stop
