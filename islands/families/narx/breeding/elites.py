"""The elite set: copies of the non-dominated structures, in order of rising complexity and falling error."""

import numpy as np

from islands.core.compiled import compiled_lean
from islands.families.narx.terms import TermPool, copy_row

MAX_ELITES = 40


@compiled_lean
def _most_crowded(elites: TermPool, count: int) -> int:
    points = elites.objectives
    error_span, complexity_span = points[0, 0] - points[count - 1, 0], points[count - 1, 1] - points[0, 1]
    crowded, least = 1, np.inf
    for i in range(1, count - 1):
        # The area that this elite alone dominates.
        area = (points[i - 1, 0] - points[i, 0]) / error_span * (points[i + 1, 1] - points[i, 1]) / complexity_span
        if area < least:
            crowded, least = i, area
    return crowded


@compiled_lean
def admit_elites(elites: TermPool, count: int, pool: TermPool, first: int, stop: int) -> int:
    """Offer rows `first` to `stop` to the `count` elites, and return their new number.

    One row of `elites` always stays free. On equal objectives the sitting elite stays.
    """
    points = elites.objectives
    for row in range(first, stop):
        error, complexity = pool.objectives[row, 0], pool.objectives[row, 1]
        place = 0
        for i in range(count):
            place += points[i, 1] <= complexity
        if place and points[place - 1, 0] <= error:
            continue
        if place and points[place - 1, 1] == complexity:
            place -= 1
        beaten = place
        while beaten < count and points[beaten, 0] >= error:
            beaten += 1
        shift = place + 1 - beaten
        for i in range(count - beaten):
            source = count - 1 - i if shift > 0 else beaten + i
            copy_row(elites, source, elites, source + shift)
        copy_row(pool, row, elites, place)
        count += shift
        if count == len(points):
            for i in range(_most_crowded(elites, count), count - 1):
                copy_row(elites, i + 1, elites, i)
            count -= 1
    return count
