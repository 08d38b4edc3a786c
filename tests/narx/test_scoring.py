import math

import numpy as np
import pytest

from islands import PLANTS, Record
from islands.families.narx.breeding.householder import solve_by_qr
from islands.families.narx.breeding.products import DOUBTFUL, new_products, solve_by_products
from islands.families.narx.breeding.scoring import Complexity, new_scorer, score_rows
from tests.narx import naive
from tests.narx.builders import pool_of, random_structure, regression_of, space_of, structure_in

U0, U1, U2, Y1, Y2 = range(1, 6)


def packed(space, terms):
    return np.array([space.alphabet.pack(term) for term in terms], np.int64)


def by_qr(space, terms):
    coefficients, kept = np.zeros(len(terms)), np.zeros(len(terms), bool)
    return coefficients, kept, solve_by_qr(regression_of(space), packed(space, terms), coefficients, kept)


def by_products(space, terms, cache=None):
    data, coefficients = regression_of(space), np.zeros(len(terms))
    error = solve_by_products(data, cache or new_products(data), packed(space, [*terms, ()]), len(terms), coefficients)
    return coefficients, error


def scored(space, structures, refined=True, expected=1000):
    frame, pool = space.frames[0], pool_of(space.alphabet, structures)
    complexity = Complexity(space.alphabet.paper_costs() * refined, refined)
    scorer = new_scorer(regression_of(space), frame.fixed, complexity, expected)
    score_rows(scorer, pool, 0, len(structures))
    return pool, scorer


def test_both_solvers_agree_with_lstsq_over_two_records():
    space = space_of(PLANTS["B"].record(700, seed=0), PLANTS["B"].record(90, seed=1))
    generator = np.random.default_rng(0)
    for _ in range(40):
        terms = list(random_structure(space.alphabet, generator, most=12))
        coefficients, error = naive.least_squares(regression_of(space), terms)
        for found, *_, found_error in (by_qr(space, terms), by_products(space, terms)):
            np.testing.assert_allclose(found, coefficients, rtol=1e-7, atol=1e-9)
            assert found_error == pytest.approx(error, rel=1e-8)


def test_a_cache_that_keeps_overflowing_gives_the_same_bits():
    space, generator = space_of(), np.random.default_rng(1)
    small = new_products(regression_of(space), slots=16)
    small = small._replace(columns=small.columns[:4], column_slots=small.column_slots[:3])
    structures = [random_structure(space.alphabet, generator) for _ in range(60)] * 2
    for terms in map(list, structures):
        assert by_products(space, terms, small)[1] == by_products(space, terms)[1]
    assert (scored(space, structures, expected=2)[0].objectives == scored(space, structures)[0].objectives).all()


def test_repeats_are_not_counted_as_fitted():
    _, scorer = scored(space_of(), [{(U1,)}, {(U1,), (Y1,)}, {(U1,)}])
    assert scorer.memo.counts[1] == 2


def test_objectives_are_sef_and_the_chosen_complexity():
    space, generator = space_of(), np.random.default_rng(2)
    structures = [random_structure(space.alphabet, generator) for _ in range(30)]
    (refined, _), (plain, _) = scored(space, structures), scored(space, structures, refined=False)
    for row, terms in enumerate(map(list, structures)):
        coefficients, error = naive.least_squares(regression_of(space), terms)
        expected = math.log(error / 2), naive.refined_complexity(terms, coefficients, ny=2, nu=2)
        assert tuple(refined.objectives[row]) == pytest.approx(expected)
        assert plain.objectives[row, 1] == len(terms)


def test_the_square_of_a_two_level_input_is_dropped():
    generator = np.random.default_rng(3)
    space = space_of(Record({"u": generator.choice([3.41, 6.41], 200), "y": generator.normal(size=200)}))
    pool, _ = scored(space, [{(), (U1,), (U1, U1), (Y1, Y1, Y2)}, {(), (U1,), (Y1, Y1, Y2)}])
    assert structure_in(space.alphabet, pool, 0) == structure_in(space.alphabet, pool, 1)
    np.testing.assert_allclose(pool.objectives[0], pool.objectives[1])


def test_an_oversampled_signal_is_left_to_qr():
    k = np.arange(2000)
    u = np.sin(k * 4e-4) + np.sin(k * 9e-4 + 1)
    space = space_of(Record({"u": u, "y": 3 * u - 5 * np.roll(u, 1) + 4 * np.roll(u, 2)}))
    terms = [(U0,), (U1,), (U2,)]
    assert by_products(space, terms)[1] == DOUBTFUL
    frame = space.frames[0]
    equation = frame.equation(*frame.least_squares(regression_of(space), packed(space, terms))[:2])
    np.testing.assert_allclose([term.coefficient for term in equation.terms], [3, -5, 4], rtol=1e-6)


def test_exact_models_tie_in_error_so_the_simpler_dominates():
    space = space_of(PLANTS["paper"].record(100, seed=0), nu=3)
    true = {(5,), (2, 2), (3, 3), (4, 4, 4)}
    pool, _ = scored(space, [true, true | {(1,)}])
    assert pool.objectives[0, 0] == pool.objectives[1, 0]
    assert pool.objectives[0, 1] < pool.objectives[1, 1]
