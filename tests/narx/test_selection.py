import numpy as np
import pytest

from islands.families.narx.breeding.elites import admit_elites
from islands.families.narx.breeding.evolution import rank
from islands.families.narx.breeding.fitness import ADAPTIVE, Sharing, population_fitness
from islands.families.narx.terms import new_pool
from tests.narx import naive


def labelled(points, labels=None):
    pool = new_pool(len(points), 1)
    pool.objectives[:], pool.sizes[:], pool.terms[:, 0] = points, 1, labels or range(len(points))
    return pool


@pytest.mark.parametrize("clustering", [True, False])
@pytest.mark.parametrize("radius", [None, 0.2])
def test_fitness_matches_the_formulas(radius, clustering):
    generator = np.random.default_rng(0)
    for count in (1, 2, 3, 10, 25):
        elites = generator.uniform(size=(count, 2)) * [1e4, 0.1]
        points = np.vstack([elites, generator.uniform(size=(30, 2)) * [2e4, 0.3]])
        fitness, _ = population_fitness(points, elites, Sharing(radius or ADAPTIVE, clustering))
        np.testing.assert_allclose(fitness, naive.fitness(points, elites, radius, clustering), atol=1e-9)


def test_equal_elites_have_a_fitness():
    assert list(population_fitness(np.ones((2, 2)), np.ones((3, 2)), Sharing(ADAPTIVE, True))[0]) == [1, 1]


def test_the_elites_are_the_first_copies_of_the_nondominated_points():
    generator = np.random.default_rng(1)
    for _ in range(100):
        x = generator.integers(0, 15, 60)
        points = np.column_stack([x, generator.integers(0, 6, 60) - x]).astype(float)
        elites = new_pool(30, 1)
        count = admit_elites(elites, 0, labelled(points), 0, len(points))
        expected = sorted(naive.nondominated(points), reverse=True)
        assert list(map(tuple, elites.objectives[:count])) == expected
        assert list(elites.terms[:count, 0]) == [list(map(tuple, points)).index(point) for point in expected]


def test_a_full_elite_set_keeps_its_ends_and_its_knee():
    points = np.array([[9.0, 1], [8.9, 2], [8.8, 3], [1, 4], [0.9, 5], [0.8, 6], [0.7, 7]])
    elites = new_pool(4, 1)
    assert admit_elites(elites, 0, labelled(points), 0, len(points)) == 3
    assert list(elites.terms[:3, 0]) == [0, 3, 6]


def test_survival_takes_elites_then_the_fitter_and_repeats_last():
    elites = np.array([[1.0, 0], [0, 1]])
    pool = labelled([[0.0, 1], [0, 1], [2, 2], [0.1, 1], [1, 0]], labels=[7, 7, 8, 9, 10])
    assert list(rank(pool, elites, Sharing(ADAPTIVE, True))[0]) == [0, 4, 3, 2, 1]
