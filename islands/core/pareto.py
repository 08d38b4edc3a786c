"""Dominance and crowding among points whose objectives are all minimised."""

from collections.abc import Iterable, Sequence

import moocore
import numpy as np

from islands.core.arrays import Flags, Floats
from islands.core.errors import IslandsError
from islands.core.search import Candidate, Genome


def in_order(candidates: Iterable[Candidate[Genome]]) -> list[Candidate[Genome]]:
    """Sorted by objectives, then by key."""
    return sorted(candidates, key=lambda candidate: (candidate.objectives, candidate.key))


def points_of(candidates: Sequence[Candidate[Genome]]) -> Floats:
    """The objectives of one or more candidates, with shape (candidates, objectives)."""
    counts = sorted({len(candidate.objectives) for candidate in candidates})
    if len(counts) != 1 or counts[0] < 2:
        raise IslandsError(f"candidates need the same number of objectives, 2 or more, but have {counts}")
    return np.array([candidate.objectives for candidate in candidates], dtype=np.float64)


def nondominated(points: Floats) -> Flags:
    """Flags the rows that no other row dominates. Of equal rows, only the first is flagged."""
    finite = np.isfinite(points).all(axis=1)
    if not finite.all():  # moocore would misrank such a row without a word
        raise IslandsError(f"objectives must be finite, but a candidate has {points[~finite][0].tolist()}")
    return np.asarray(moocore.is_nondominated(points, keep_weakly=False), dtype=np.bool_)


def thin(points: Floats, size: int) -> list[int]:
    """The indices, ascending, of at most `size` well-spread rows.

    The best row of each objective stays; earlier objectives win if there is no room for all.
    The rest leave one at a time, smallest crowding distance first. Removing them in one
    batch would empty a dense stretch altogether.
    """
    count, objectives = points.shape
    if count <= size:
        return list(range(count))
    extremes = list(dict.fromkeys(points.argmin(axis=0).tolist()))
    if size <= len(extremes):
        return sorted(extremes[:size])

    # Inner gaps are at most 1 each, so one end outweighs any sum of them.
    axes = [_Axis(values, end_gap=objectives + 1.0) for values in points.T if values.min() < values.max()]
    crowding = sum((axis.first_gaps for axis in axes), np.zeros(count))
    crowding[extremes] = np.inf
    kept = np.ones(count, dtype=np.bool_)
    for _ in range(count - size):
        leaver = int(crowding.argmin())
        kept[leaver], crowding[leaver] = False, np.inf
        for neighbour in [row for axis in axes for row in axis.remove(leaver)]:
            if neighbour not in extremes:
                crowding[neighbour] = sum(axis.gaps[neighbour] for axis in axes)
    return list(np.flatnonzero(kept).tolist())


def bounded_front(candidates: Iterable[Candidate[Genome]], size: int) -> tuple[Candidate[Genome], ...]:
    """At most `size` non-dominated candidates, in order. The smallest key wins a tie in objectives."""
    ordered = in_order(candidates)
    if not ordered:
        return ()
    points = points_of(ordered)
    # Rounding may give one key two sets of objectives; the first in order stands for both.
    row_of_key: dict[bytes, int] = {}
    for row in np.flatnonzero(nondominated(points)).tolist():
        row_of_key.setdefault(ordered[row].key, row)
    rows = list(row_of_key.values())
    return tuple(ordered[rows[index]] for index in thin(points[rows], size))


class _Axis:
    """The rows as a linked list along one objective, with the gap between each row's two neighbours."""

    _NO_ROW = -1

    def __init__(self, values: Floats, end_gap: float) -> None:
        bounded = values / np.abs(values).max()  # the range of finite values can overflow
        scaled = bounded / np.ptp(bounded)
        order = np.argsort(values, kind="stable")
        below, above = np.full((2, len(values)), self._NO_ROW)
        below[order[1:]], above[order[:-1]] = order[:-1], order[1:]
        self.first_gaps = scaled[above] - scaled[below]
        self.first_gaps[order[[0, -1]]] = end_gap
        self.gaps: list[float] = self.first_gaps.tolist()
        self._end_gap = end_gap
        self._scaled: list[float] = scaled.tolist()
        self._below: list[int] = below.tolist()
        self._above: list[int] = above.tolist()

    def remove(self, row: int) -> list[int]:
        """Unlinks a row, and returns the neighbours whose gaps that widened."""
        below, above = self._below[row], self._above[row]
        if below != self._NO_ROW:
            self._above[below] = above
        if above != self._NO_ROW:
            self._below[above] = below
        neighbours = [neighbour for neighbour in (below, above) if neighbour != self._NO_ROW]
        for neighbour in neighbours:
            self.gaps[neighbour] = self._gap(self._below[neighbour], self._above[neighbour])
        return neighbours

    def _gap(self, below: int, above: int) -> float:
        return self._end_gap if self._NO_ROW in (below, above) else self._scaled[above] - self._scaled[below]
