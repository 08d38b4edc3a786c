import numpy as np
import pytest

from islands.core.errors import IslandsError
from islands.core.pareto import bounded_front, nondominated, thin
from islands.core.search import Candidate


def dominates(a, b):
    return all(x <= y for x, y in zip(a, b, strict=True)) and tuple(a) != tuple(b)


def naive_thin(points, size):
    """Recomputes every crowding distance after each removal."""
    rows = list(range(len(points)))
    spans = np.ptp(points, axis=0)
    extremes = set(points.argmin(axis=0))
    while len(rows) > size:
        ends, gaps = dict.fromkeys(rows, 0), dict.fromkeys(rows, 0.0)
        for values, span in zip(points.T, spans, strict=True):
            order = sorted(rows, key=values.__getitem__)
            ends[order[0]] += 1
            ends[order[-1]] += 1
            for below, row, above in zip(order, order[1:], order[2:], strict=False):
                gaps[row] += (values[above] - values[below]) / span
        rows.remove(min(set(rows) - extremes, key=lambda row: (ends[row], gaps[row])))
    return rows


@pytest.mark.parametrize("objectives", [2, 3, 4, 5])
def test_front_matches_the_definition_among_many_ties(objectives):
    rng = np.random.default_rng(objectives)
    for _ in range(60):
        points = rng.integers(-2, 3, (rng.integers(1, 50), objectives)).astype(float).tolist()
        candidates = [Candidate(rng.bytes(6), tuple(point), None) for point in points]
        expected = [
            (point, min(c.key for c in candidates if c.objectives == point))
            for point in sorted({c.objectives for c in candidates})
            if not any(dominates(other, point) for other in points)
        ]
        assert [(c.objectives, c.key) for c in bounded_front(candidates, 100)] == expected


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_thinning_matches_its_naive_twin(objectives):
    rng = np.random.default_rng(objectives)
    for _ in range(40):
        points = rng.dirichlet(np.ones(objectives), 30) * 10.0 ** rng.integers(-6, 6, objectives)
        size = int(rng.integers(objectives, 32))
        assert thin(points, size) == naive_thin(points, size)


def test_thinning_leaves_one_point_of_a_dense_stretch():
    x = np.array([0, 0.5, 0.501, 0.502, 0.503, 0.95, 1])
    first, middle, last = x[thin(np.column_stack([x, 1 - x]), 3)]
    assert (first, round(middle, 1), last) == (0, 0.5, 1)


def test_earlier_objectives_keep_their_extremes_when_room_is_short():
    points = np.array([[1.0, 1, 0], [1, 0, 1], [0, 1, 1], [0.5, 0.5, 0.5]])
    assert [thin(points, size) for size in range(4)] == [[], [2], [1, 2], [0, 1, 2]]


@pytest.mark.filterwarnings("error")
def test_thinning_copes_with_a_constant_objective_and_a_huge_range():
    x = np.array([-1, -0.99, 0, 0.98, 1]) * 1.7e308
    assert thin(np.column_stack([x, -x, np.zeros(5)]), 3) == [0, 2, 4]


def test_a_key_appears_once():
    twins = [Candidate(b"a", (2.0, 1.0), None), Candidate(b"a", (1.0, 2.0), None)]
    assert bounded_front(twins, 5) == (twins[1],)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_non_finite_objective_is_an_error(value):
    with pytest.raises(IslandsError, match="must be finite"):
        nondominated(np.array([[0.0, 0.0], [1.0, value]]))


@pytest.mark.parametrize("points", [[(1.0,)], [(1.0, 2.0), (1.0, 2.0, 3.0)]])
def test_too_few_or_unequal_objectives_are_an_error(points):
    with pytest.raises(IslandsError, match="same number of objectives"):
        bounded_front([Candidate(b"", point, None) for point in points], 5)
