import numpy as np
import pytest
from scipy.stats import kstest

from islands import InputError, Nsga2, RunSettings, optimise
from islands.core.streams import open_stream
from islands.nsga.variation import vary_genes


def two_targets(genes):
    """The best genes lie on the line from all 0 to all 1, where the objectives sum to 1."""
    return np.column_stack([np.sqrt(np.mean((genes - target) ** 2, axis=1)) for target in (0, 1)])


def points(search, **settings):
    return np.array([each.objectives for each in optimise(search, RunSettings(**settings)).archive])


@pytest.mark.parametrize("variation", ["genes", "vectors"])
def test_a_known_front_is_reached_and_covered(variation):
    found = points(Nsga2(two_targets, [-3] * 5, [3] * 5, variation=variation), islands=2, generations=150)
    assert np.median(found.sum(axis=1)) < 1.01
    assert np.diff([0, *found[:, 0].clip(0, 1), 1]).max() < 0.05


def test_a_function_of_the_callers_gives_one_result_in_process_and_on_ray():
    search = Nsga2(lambda genes: np.column_stack([genes[:, 0], genes[:, 1] + 1 / genes[:, 0]]), [0.1, 0], [2, 1], 21)
    here, on_ray = (points(search, islands=3, generations=25, replace="random", workers=n) for n in (1, 2))
    assert here.tobytes() == on_ray.tobytes()
    assert points(search, islands=3, generations=25, topology="none").tobytes() != here.tobytes()


def test_members_keep_their_bounds_and_infeasible_ones_stay_out():
    def guarded(genes):
        assert ((genes >= [-1, 0.25]) & (genes <= [2, 0.25])).all()
        return np.where(genes[:, :1] < 0.5, np.nan, two_targets(genes))

    for variation in ("genes", "vectors"):
        archive = optimise(Nsga2(guarded, [-1, 0.25], [2, 0.25], 20, variation), RunSettings(generations=20)).archive
        assert 0.5 <= min(each.genome[0] for each in archive) < 0.52


def test_crossover_and_mutation_follow_their_published_densities():
    parents = np.repeat([[-1.0], [1.0]], 20_000, axis=1)
    far, stream = np.full(20_000, 1e9), open_stream(0, 0, 0, 0)
    children = np.hstack([vary_genes(parents, -far, far, stream)[0] for _ in range(20)])
    spreads = np.abs(children[(np.abs(children) != 1) & (np.abs(children) < 10)])
    assert kstest(spreads, lambda b: np.where(b < 1, b**16 / 2, 1 - b**-16 / 2)).pvalue > 0.001
    steps = vary_genes(np.zeros((20_000, 1)), -np.ones(1), np.ones(1), stream).ravel() / 2
    assert kstest(steps[steps != 0], lambda d: np.where(d < 0, (1 + d) ** 21 / 2, 1 - (1 - d) ** 21 / 2)).pvalue > 0.001


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((two_targets, [0, 0], [1]), "one bound for each gene"),
        ((two_targets, [2], [1]), "above its upper"),
        ((two_targets, [0], [np.inf]), "finite"),
        ((lambda genes: genes[:, 0], [0], [1]), "a row for each member"),
    ],
)
def test_a_mistaken_problem_is_named(arguments, cause):
    with pytest.raises(InputError, match=cause):
        optimise(Nsga2(*arguments))
