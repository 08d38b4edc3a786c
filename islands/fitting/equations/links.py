"""How a change in one simulated sample spreads to later ones."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_sums
from islands.fitting.equations.structure import Structure, equation_writing


class Links(NamedTuple):
    """A link is a sample of a simulated signal that an equation reads. An equation's oldest come first.

    A column of derivatives holds one stretch of `length` entries for each equation's signal.
    """

    length: int
    first: Ints  # of each equation, and one past the last
    offsets: Ints  # of the sample in a column, counted from the present entry of the first stretch
    numbers: Ints  # by the reading equation, the equation that is read, and the lag


@compiled
def links_of(structure: Structure, most_lag: int, length: int) -> Links:
    count = len(structure.targets)
    numbers, first = np.full((count, count, most_lag + 1), -1), np.zeros(count + 1, np.int64)
    offsets, found = np.empty(2 * len(structure.factor_lag), np.int64), 0
    for e in range(count):
        first_term, stop_term = structure.first_term[e], structure.first_term[e + 1]
        for f in range(structure.first_factor[first_term], structure.first_factor[stop_term]):
            series, lag = structure.factor_series[f], structure.factor_lag[f]
            source = equation_writing(structure, structure.series[series].signal)
            if source >= 0:
                numbers[e, source, lag] = numbers[e, source, lag + structure.series[series].difference] = 0
        for lag in range(most_lag, -1, -1):
            for source in range(count):
                if numbers[e, source, lag] == 0:
                    numbers[e, source, lag], offsets[found] = found, source * length - lag
                    found += 1
        first[e + 1] = found
    return Links(length, first, offsets[:found], numbers)


@compiled_sums
def spread_four(columns: Floats, first: int, history: int, rows: int, links: Links, gains: Floats) -> None:
    """Add to each entry of four columns what its links bring. `gains` has shape (links, rows).

    Four recursions at once keep the processor busy while each waits for its previous row.
    """
    a, b, c, d = columns[first], columns[first + 1], columns[first + 2], columns[first + 3]
    for k in range(rows):
        for e in range(len(links.first) - 1):
            now = np.uint64(e * links.length + history + k)
            w, x, y, z = a[now], b[now], c[now], d[now]
            for i in range(np.uint64(links.first[e]), np.uint64(links.first[e + 1])):
                gain, then = gains[i, k], np.uint64(history + k + links.offsets[i])
                if gain:  # also keeps this short loop from being vectorised, which is slower
                    w, x, y, z = w + gain * a[then], x + gain * b[then], y + gain * c[then], z + gain * d[then]
            a[now], b[now], c[now], d[now] = w, x, y, z
