from itertools import product

import moocore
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


def in_a_small_ball(genes):
    return np.sum((genes - 0.5) ** 2, axis=-1) - 0.05**2


def test_a_feasible_region_that_chance_would_never_hit_is_found_and_covered():
    archive = optimise(
        Nsga2(two_targets, [-9] * 6, [9] * 6, constraints=in_a_small_ball), RunSettings(islands=1)
    ).archive
    assert all(in_a_small_ball(each.genome) <= 0 for each in archive)
    reach = 0.05 / np.sqrt(6)
    assert [archive[0].objectives[0], archive[-1].objectives[1]] == pytest.approx([0.5 - reach] * 2, abs=0.2 * reach)


def test_with_nothing_feasible_it_says_so_and_gives_the_nearest_member(tmp_path):
    search = Nsga2(
        two_targets, [0, 0], [1, 1], 20, constraints=lambda genes: np.column_stack([3 - genes.sum(axis=1)] * 2)
    )
    for _ in range(2):
        with pytest.warns(UserWarning, match="no feasible member.*exceeds the constraints by 2"):
            run = optimise(search, RunSettings(generations=30), tmp_path)
        assert not run.archive and run.nearest.genome == pytest.approx([1, 1], abs=1e-3)
        assert run.nearest.objectives == pytest.approx((1, 0), abs=1e-3)
    with pytest.warns(UserWarning, match="isn't finite"):
        optimise(Nsga2(two_targets, [0], [1], constraints=lambda genes: genes * np.nan), RunSettings(generations=1))


@pytest.mark.parametrize("variation", ["genes", "vectors"])
def test_a_knapsack_of_whole_genes_gives_the_front_that_enumeration_does(variation):
    worth, weight = np.random.default_rng(0).integers(1, 30, (2, 8))
    every = np.array(list(product(range(2), repeat=8)))

    def goals(genes):
        assert np.isin(genes, (0, 1)).all()
        return np.column_stack([-genes @ worth, genes @ weight])

    allowed = goals(every[every.sum(axis=1) <= 4])
    search = Nsga2(goals, [-0.5] * 8, [1.7] * 8, 40, variation, constraints=lambda g: g.sum(1) - 4, integers=range(8))
    assert points(search, generations=40).tolist() == sorted(allowed[moocore.is_nondominated(allowed)].tolist())


def test_a_function_of_one_member_gives_what_the_vectorised_one_does_and_is_not_asked_for_a_parent():
    asked = []

    def one(member):
        asked.append(tuple(member))
        return two_targets(member[None])[0].tolist()

    common = {
        "lower": [0, 0],
        "upper": [3, 1],
        "population": 10,
        "integers": [0],
        "constraints": lambda g: g.T[1] - 0.7,
    }
    found = points(Nsga2(one, elementwise=True, **common), islands=1, generations=30)
    assert found.tobytes() == points(Nsga2(two_targets, **common), islands=1, generations=30).tobytes()
    assert len(set(asked)) > 0.9 * len(asked) and len(asked) < 300


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"integers": [2]}, "from 0 to 1"),
        ({"integers": [True, False]}, "places of genes"),
        ({"integers": [1]}, "none within its bounds"),
        ({"constraints": [in_a_small_ball]}, "one function"),
        ({"constraints": lambda genes: genes.T}, "a row for each member"),
        ({"constraints": lambda genes: genes > 0}, "true or false"),
    ],
)
def test_mistaken_constraints_and_integers_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        optimise(Nsga2(two_targets, [0, 0.2], [1, 0.8], **options))


@pytest.mark.parametrize("seed", range(5))
def test_a_piece_of_the_feasible_region_that_is_only_a_bound_is_found(seed):
    """The second gene may be below 0.2, or exactly 1. Only the latter reaches the best front."""

    def goals(genes):
        return np.column_stack([genes[:, 0], 2 - genes.sum(axis=1)])

    search = Nsga2(goals, [0, 0], [1, 1], 40, constraints=lambda genes: (genes[:, 1] - 0.2) * (1 - genes[:, 1]))
    assert points(search, islands=1, generations=60, seed=seed).sum(axis=1) == pytest.approx(1)
