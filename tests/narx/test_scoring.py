import math

import numpy as np
import pytest

from islands import PLANTS, Record
from islands.narx.householder import solve_by_qr
from islands.narx.products import DOUBTFUL, new_products, solve_by_products
from islands.narx.scoring import Complexity, new_scorer, score_rows
from tests.narx import naive
from tests.narx.builders import pool_of, problem_of, random_structure, regression_of, structure_in

U0, U1, U2, Y1, Y2 = range(1, 6)


def packed(problem, terms):
    return np.array([problem.alphabet.pack(term) for term in terms], np.int64)


def by_qr(problem, terms):
    coefficients, kept = np.zeros(len(terms)), np.zeros(len(terms), bool)
    return coefficients, kept, solve_by_qr(regression_of(problem), packed(problem, terms), coefficients, kept)


def by_products(problem, terms, cache=None):
    data, coefficients = regression_of(problem), np.zeros(len(terms))
    error = solve_by_products(
        data, cache or new_products(data), packed(problem, [*terms, ()]), len(terms), coefficients
    )
    return coefficients, error


def scored(problem, structures, refined=True, expected=1000):
    frame, pool = problem.frames[0], pool_of(problem.alphabet, structures)
    complexity = Complexity(problem.alphabet.paper_costs() * refined, refined)
    scorer = new_scorer(regression_of(problem), frame.fixed, complexity, expected)
    score_rows(scorer, pool, 0, len(structures))
    return pool, scorer


def test_both_solvers_agree_with_lstsq_over_two_records():
    problem = problem_of(PLANTS["B"].record(700, seed=0), PLANTS["B"].record(90, seed=1))
    generator = np.random.default_rng(0)
    for _ in range(40):
        terms = list(random_structure(problem.alphabet, generator, most=12))
        coefficients, error = naive.least_squares(regression_of(problem), terms)
        for found, *_, found_error in (by_qr(problem, terms), by_products(problem, terms)):
            np.testing.assert_allclose(found, coefficients, rtol=1e-7, atol=1e-9)
            assert found_error == pytest.approx(error, rel=1e-8)


def test_a_cache_that_keeps_overflowing_gives_the_same_bits():
    problem, generator = problem_of(), np.random.default_rng(1)
    small = new_products(regression_of(problem), slots=16)
    small = small._replace(columns=small.columns[:4], column_slots=small.column_slots[:3])
    structures = [random_structure(problem.alphabet, generator) for _ in range(60)] * 2
    for terms in map(list, structures):
        assert by_products(problem, terms, small)[1] == by_products(problem, terms)[1]
    assert (scored(problem, structures, expected=2)[0].objectives == scored(problem, structures)[0].objectives).all()


def test_repeats_are_not_counted_as_fitted():
    _, scorer = scored(problem_of(), [{(U1,)}, {(U1,), (Y1,)}, {(U1,)}])
    assert scorer.memo.counts[1] == 2


def test_objectives_are_sef_and_the_chosen_complexity():
    problem, generator = problem_of(), np.random.default_rng(2)
    structures = [random_structure(problem.alphabet, generator) for _ in range(30)]
    (refined, _), (plain, _) = scored(problem, structures), scored(problem, structures, refined=False)
    for row, terms in enumerate(map(list, structures)):
        coefficients, error = naive.least_squares(regression_of(problem), terms)
        expected = math.log(error / 2), naive.refined_complexity(terms, coefficients, ny=2, nu=2)
        assert tuple(refined.objectives[row]) == pytest.approx(expected)
        assert plain.objectives[row, 1] == len(terms)


def test_the_square_of_a_two_level_input_is_dropped():
    generator = np.random.default_rng(3)
    problem = problem_of(Record({"u": generator.choice([3.41, 6.41], 200), "y": generator.normal(size=200)}))
    pool, _ = scored(problem, [{(), (U1,), (U1, U1), (Y1, Y1, Y2)}, {(), (U1,), (Y1, Y1, Y2)}])
    assert structure_in(problem.alphabet, pool, 0) == structure_in(problem.alphabet, pool, 1)
    np.testing.assert_allclose(pool.objectives[0], pool.objectives[1])


def test_an_oversampled_signal_is_left_to_qr():
    k = np.arange(2000)
    u = np.sin(k * 4e-4) + np.sin(k * 9e-4 + 1)
    problem = problem_of(Record({"u": u, "y": 3 * u - 5 * np.roll(u, 1) + 4 * np.roll(u, 2)}))
    terms = [(U0,), (U1,), (U2,)]
    assert by_products(problem, terms)[1] == DOUBTFUL
    frame = problem.frames[0]
    equation = frame.equation(*frame.least_squares(regression_of(problem), packed(problem, terms))[:2])
    np.testing.assert_allclose([term.coefficient for term in equation.terms], [3, -5, 4], rtol=1e-6)


def test_exact_models_tie_in_error_so_the_simpler_dominates():
    problem = problem_of(PLANTS["paper"].record(100, seed=0), nu=3)
    true = {(5,), (2, 2), (3, 3), (4, 4, 4)}
    pool, _ = scored(problem, [true, true | {(1,)}])
    assert pool.objectives[0, 0] == pool.objectives[1, 0]
    assert pool.objectives[0, 1] < pool.objectives[1, 1]
