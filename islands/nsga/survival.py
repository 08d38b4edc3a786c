"""Orders a population by non-dominated rank, then by crowding distance."""

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline

_NO_ROW = -1


@compiled_inline
def _is_covered(points: Floats, row: int, newest: int, earlier: Ints) -> bool:
    """Whether a member of a front, linked from its newest, is as good as the row in every objective."""
    member = newest
    while member != _NO_ROW:
        covers = True
        for axis in range(1, points.shape[1]):
            covers &= points[member, axis] <= points[row, axis]
        # With two objectives the newest member is the best in the second, so no other need be asked.
        if covers or points.shape[1] == 2:
            return covers
        member = earlier[member]
    return False


@compiled
def _sorted_by(values: Floats, rows: Ints) -> Ints:
    keys = np.empty(len(rows))
    for i in range(len(rows)):
        keys[i] = values[rows[i]]
    order = np.argsort(keys, kind="mergesort")
    for i in range(len(rows)):
        order[i] = rows[order[i]]
    return order


@compiled
def front_ranks(points: Floats) -> Ints:
    """0 for the non-dominated rows, 1 for the next front, and so on. A repeat of a point falls to the next front."""
    count = len(points)
    order = np.arange(count)
    for axis in range(points.shape[1] - 1, -1, -1):
        order = _sorted_by(points[:, axis], order)
    ranks, newest, earlier = np.empty(count, np.int64), np.full(count, _NO_ROW), np.empty(count, np.int64)
    fronts = 0
    for place in range(count):
        row = int(order[place])
        low, high = 0, fronts
        while low < high:
            middle = (low + high) // 2
            if _is_covered(points, row, newest[middle], earlier):
                low = middle + 1
            else:
                high = middle
        ranks[row], earlier[row], newest[low] = low, newest[low], row
        fronts = max(fronts, low + 1)
    return ranks


@compiled
def crowding_distances(points: Floats, ranks: Ints) -> Floats:
    """Within each front. Its ends get infinity."""
    count = len(points)
    distances = np.zeros(count)
    for axis in range(points.shape[1]):
        values = points[:, axis]
        order = _sorted_by(ranks.astype(np.float64), _sorted_by(values, np.arange(count)))
        first = 0
        for last in range(count):
            if last + 1 < count and ranks[order[last + 1]] == ranks[order[last]]:
                continue
            distances[order[first]] = distances[order[last]] = np.inf
            span = values[order[last]] - values[order[first]]
            if 0 < span < np.inf:
                for i in range(first + 1, last):
                    distances[order[i]] += (values[order[i + 1]] - values[order[i - 1]]) / span
            first = last + 1
    return distances


@compiled
def best_first(points: Floats) -> Ints:
    ranks = front_ranks(points)
    by_crowding = _sorted_by(-crowding_distances(points, ranks), np.arange(len(points)))
    return _sorted_by(ranks.astype(np.float64), by_crowding)
