"""Packed terms as the structure of one equation."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Ints
from islands.core.compiled import compiled
from islands.families.narx.terms import degree_of, factor_at
from islands.fitting.equations.structure import Structure


class Packing(NamedTuple):
    """What the factors' numbers mean in one table."""

    empty: Structure  # the output's equation with no terms
    bits: int
    factor_series: Ints
    factor_lag: Ints


@compiled
def unpack(packing: Packing, terms: Ints) -> Structure:
    first_term, first_factor = np.zeros(2, np.int64), np.zeros(len(terms) + 1, np.int64)
    first_term[1] = len(terms)
    for t in range(len(terms)):
        first_factor[t + 1] = first_factor[t] + degree_of(terms[t], packing.bits)
    factor_series, factor_lag = np.empty(first_factor[-1], np.int64), np.empty(first_factor[-1], np.int64)
    for t in range(len(terms)):
        for f in range(first_factor[t], first_factor[t + 1]):
            factor = factor_at(terms[t], f - first_factor[t], packing.bits)
            factor_series[f], factor_lag[f] = packing.factor_series[factor], packing.factor_lag[factor]
    series, first_series, targets, offsets, units = packing.empty[:5]
    return Structure(series, first_series, targets, offsets, units, first_term, first_factor, factor_series, factor_lag)
