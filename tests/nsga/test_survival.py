import numpy as np
import pytest

from islands.nsga.survival import best_first, crowding_distances, front_ranks


def peeled_ranks(points):
    """Of equal points, the earlier dominates."""
    ranks, left = np.zeros(len(points), int), set(range(len(points)))

    def beats(a, b):
        return (points[a] <= points[b]).all() and ((points[a] < points[b]).any() or a < b)

    while left:
        left = {b for b in left if any(beats(a, b) for a in left)}
        ranks[list(left)] += 1
    return ranks


def plain_crowding(front):
    distances = np.zeros(len(front))
    for values in front.T:
        order = np.argsort(values)
        distances[order[1:-1]] += (values[order[2:]] - values[order[:-2]]) / (np.ptp(values) or 1)
        distances[order[[0, -1]]] = np.inf
    return distances


@pytest.mark.parametrize("objectives", [2, 3, 5])
def test_ranks_agree_with_peeling_also_among_ties(objectives):
    for seed in range(10):
        points = np.random.default_rng(seed).integers(0, 5, (40, objectives)).astype(float)
        points[3] = np.inf
        assert list(front_ranks(points)) == list(peeled_ranks(points))


@pytest.mark.parametrize("objectives", [2, 3])
def test_survival_goes_by_rank_and_then_by_crowding(objectives):
    points = np.random.default_rng(0).uniform(size=(80, objectives))
    ranks, expected = peeled_ranks(points), np.zeros(80)
    for rank in set(ranks):
        expected[ranks == rank] = plain_crowding(points[ranks == rank])
    np.testing.assert_allclose(crowding_distances(points, ranks), expected)
    assert list(best_first(points)) == sorted(range(80), key=lambda row: (ranks[row], -expected[row]))
