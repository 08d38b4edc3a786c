"""The compiled step of equations that are sums of products. The table's scratch rows hold their series."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline
from islands.core.limits import MAX_DEGREE
from islands.fitting.equations.series import SeriesTable, series_value
from islands.fitting.equations.structure import Structure, series_by_equation

Places = NDArray[np.uint64]  # unsigned, which spares a test for negative indices


class Program(NamedTuple):
    """Each equation's terms stand in groups by degree, so that the inner loops have no branch to mispredict."""

    series: SeriesTable
    first_series: int
    live: Ints  # the series that a step computes: those of given signals, then of each equation's signal
    live_starts: Ints
    targets: Ints
    weights: Floats  # the coefficients, in the signals' units
    factors: Places  # shape (terms, degree, 2): the table's row, and the lag
    groups: Places  # shape (equations, degrees): the first term of each
    limits: Floats  # the (low, high) within which each equation's signal is held, or no rows

    def step(self, table: Floats, k: int) -> None:
        weights, factors, groups, now = self.weights, self.factors, self.groups, np.uint64(k)
        _compute_series(self, table, k, self.live_starts[0], self.live_starts[1])
        for e in range(len(self.targets)):
            linear = quadratic = higher = 0.0
            for t in range(groups[e, 0], groups[e, 1]):
                linear += weights[t]
            for t in range(groups[e, 1], groups[e, 2]):
                linear += weights[t] * _factor(factors, t, 0, table, now)
            for t in range(groups[e, 2], groups[e, 3]):
                quadratic += weights[t] * _factor(factors, t, 0, table, now) * _factor(factors, t, 1, table, now)
            for t in range(groups[e, 3], groups[e, 4]):
                pair = _factor(factors, t, 0, table, now) * _factor(factors, t, 1, table, now)
                higher += weights[t] * _factor(factors, t, 2, table, now) * pair
            if groups[e, 4] < groups[e, MAX_DEGREE + 1]:
                for degree in range(4, MAX_DEGREE + 1):
                    for t in range(groups[e, degree], groups[e, degree + 1]):
                        product = weights[t]
                        for i in range(degree):
                            product *= _factor(factors, t, i, table, now)
                        higher += product
            value = linear + quadratic + higher
            if len(self.limits) and (value < self.limits[e, 0] or value > self.limits[e, 1]):
                value = min(max(value, self.limits[e, 0]), self.limits[e, 1])
            table[np.uint64(self.targets[e]), now] = value
            _compute_series(self, table, k, self.live_starts[e + 1], self.live_starts[e + 2])

    def refresh(self, table: Floats, k: int) -> None:
        _compute_series(self, table, k, self.live_starts[0], len(self.live))


@compiled_inline
def _factor(factors: Places, term: int, place: int, table: Floats, now: np.uint64) -> float:
    return float(table[factors[term, place, 0], now - factors[term, place, 1]])


@compiled_inline
def _compute_series(program: Program, table: Floats, k: int, first: int, stop: int) -> None:
    for i in range(np.uint64(first), np.uint64(stop)):
        series = np.uint64(program.live[i])
        table[np.uint64(program.first_series) + series, np.uint64(k)] = series_value(program.series[series], table, k)


@compiled
def program_of(structure: Structure, coefficients: Floats, given_are_known: bool, limits: Floats) -> Program:
    """With `given_are_known`, the table already holds the series of the signals that no equation writes."""
    equations, count = len(structure.targets), structure.first_term[-1]
    weights = np.empty(count + equations)
    factors = np.empty((count + equations, MAX_DEGREE, 2), np.uint64)
    groups, laid = np.zeros((equations, MAX_DEGREE + 2), np.uint64), 0
    for e in range(equations):
        for degree in range(MAX_DEGREE + 2):
            groups[e, degree] = laid
            if degree == 0 and structure.offsets[e]:
                weights[laid] = structure.offsets[e]
                laid += 1
            for t in range(structure.first_term[e], structure.first_term[e + 1]):
                if structure.first_factor[t + 1] - structure.first_factor[t] == degree:
                    weights[laid] = coefficients[t] * structure.units[e]
                    for i in range(degree):
                        f = structure.first_factor[t] + i
                        factors[laid, i, 0] = structure.first_series + structure.factor_series[f]
                        factors[laid, i, 1] = structure.factor_lag[f]
                    laid += 1
    live, starts = series_by_equation(structure)
    if given_are_known:
        starts[0] = starts[1]
    return Program(
        structure.series, structure.first_series, live, starts, structure.targets, weights, factors, groups, limits
    )
