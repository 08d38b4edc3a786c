"""Equations without their coefficients, as flat arrays."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline
from islands.fitting.equations.series import SeriesTable


class Structure(NamedTuple):
    """Each equation writes `offset + unit * (a sum of terms)`. A term is a coefficient times a product of factors,
    a factor is a series some samples ago, and a power is a repeated factor."""

    series: SeriesTable
    first_series: int  # the table's row that holds series 0
    targets: Ints  # the table's row that each equation writes
    offsets: Floats
    units: Floats
    first_term: Ints  # of each equation, and one past the last
    first_factor: Ints  # of each term, and one past the last
    factor_series: Ints
    factor_lag: Ints


@compiled_inline
def equation_writing(structure: Structure, row: int) -> int:
    """The equation that writes a row of the table, or -1 if none does."""
    for equation in range(len(structure.targets)):
        if structure.targets[equation] == row:
            return equation
    return -1


@compiled
def series_by_equation(structure: Structure) -> tuple[Ints, Ints]:
    """The series that are read: first those of given signals, then those of each equation's signal in turn.

    Also returns where each of those groups starts, and where the last one ends.
    """
    listed, is_listed = np.empty(len(structure.factor_series), np.int64), np.zeros(len(structure.series), np.bool_)
    starts, count = np.zeros(len(structure.targets) + 2, np.int64), 0
    for equation in range(-1, len(structure.targets)):
        for series in structure.factor_series:
            if not is_listed[series] and equation_writing(structure, structure.series[series].signal) == equation:
                listed[count], is_listed[series] = series, True
                count += 1
        starts[equation + 2] = count
    return listed[:count], starts


@compiled
def without_terms(structure: Structure) -> Structure:
    """The same equations, each with no term."""
    none = np.zeros(len(structure.targets) + 1, np.int64)
    series, first_series, targets, offsets, units = structure[:5]
    return Structure(series, first_series, targets, offsets, units, none, none[:1], none[:0], none[:0])
