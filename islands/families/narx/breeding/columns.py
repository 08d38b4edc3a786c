"""The columns of the one-step regression."""

from typing import NamedTuple

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled_lean

TARGET = -2  # stands for the output where a term could stand


class Regression(NamedTuple):
    """One output's data, scaled to [-1, 1]. Factor 0 is the output itself, unlagged."""

    values: Floats  # shape (series, rows)
    weights: Floats  # the root of each row's weight; 0 without a full history
    lag: int  # no earlier row has a weight
    rows: int  # the sum of the weights
    bits: int
    factor_series: Ints
    factor_lag: Ints


@compiled_lean
def fill_column(data: Regression, term: int, start: int, column: Floats) -> None:
    """The term's values from row `start` on, and zero on rows without a history."""
    weights = data.weights[start:]
    for k in range(len(column)):
        column[k] = weights[k]
    while term != 0:
        factor = 0 if term == TARGET else term & ((1 << data.bits) - 1)
        term = 0 if term == TARGET else term >> data.bits
        values = data.values[data.factor_series[factor], start - data.factor_lag[factor] :]
        for k in range(len(column)):
            column[k] *= values[k]
