"""How a change in one simulated sample spreads to later ones."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_lean
from islands.core.lanes import LANES, everywhere, load, multiply_add, store
from islands.fitting.equations.structure import Structure, equation_writing


class Links(NamedTuple):
    """A link is a sample of a simulated signal that an equation reads. An equation's oldest come first."""

    history: int  # the longest lag
    first: Ints  # of each equation, and one past the last
    offsets: Ints  # of its entry in a group of columns, from the present one of the first stretch
    numbers: Ints  # by the reading equation, the source and the lag


@compiled
def links_of(structure: Structure, tile_rows: int) -> Links:
    count, history = len(structure.targets), 0
    for f in range(len(structure.factor_lag)):
        series = structure.series[structure.factor_series[f]]
        if equation_writing(structure, series.signal) >= 0:
            history = max(history, structure.factor_lag[f] + series.difference)
    numbers, first = np.full((count, count, history + 1), -1), np.zeros(count + 1, np.int64)
    offsets, found = np.empty(numbers.size, np.int64), 0
    for e in range(count):
        first_term, stop_term = structure.first_term[e], structure.first_term[e + 1]
        for f in range(structure.first_factor[first_term], structure.first_factor[stop_term]):
            series, lag = structure.series[structure.factor_series[f]], structure.factor_lag[f]
            source = equation_writing(structure, series.signal)
            if source >= 0:
                numbers[e, source, lag] = numbers[e, source, lag + series.difference] = 0
        for lag in range(history, -1, -1):
            for source in range(count):
                if numbers[e, source, lag] == 0:
                    numbers[e, source, lag], offsets[found] = found, (source * (history + tile_rows) - lag) * LANES
                    found += 1
        first[e + 1] = found
    return Links(history, first, offsets[:found], numbers)


@compiled_lean
def spread(columns: Floats, history: int, rows: int, links: Links, gains: Floats) -> None:
    """Add to each entry of the columns what its links bring. `gains` has shape (links, rows).

    Two groups at once keep the processor busy while each waits for its previous row. An odd last one is done twice
    over.
    """
    groups, stretches, length, _ = columns.shape
    for group in range(0, groups, 2):
        one, other = columns[group], columns[min(group + 1, groups - 1)]
        for k in range(rows):
            now = (history + k) * LANES
            for e in range(stretches):
                a, b = load(one, now + e * length * LANES), load(other, now + e * length * LANES)
                for i in range(np.uint64(links.first[e]), np.uint64(links.first[e + 1])):
                    gain, then = everywhere(gains[i, k]), now + links.offsets[i]
                    a, b = multiply_add(gain, load(one, then), a), multiply_add(gain, load(other, then), b)
                store(one, now + e * length * LANES, a)
                store(other, now + e * length * LANES, b)
