"""The free-run kernels against a plain simulation, its finite differences, and SciPy."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from islands import PLANTS
from islands.core.streams import open_stream
from islands.families.narx.refinement.fitter import Fitter
from islands.families.narx.refinement.moves import make_move, propose_terms, structure_cost, survey
from islands.families.narx.refinement.unpacking import unpack
from islands.fitting.cholesky import factorise, solve
from islands.fitting.correlation import correlation_length
from islands.fitting.equations.derivatives import differentiate
from islands.fitting.equations.free_runs import BLOCKS, coefficients_only, free_run_error
from islands.fitting.held_out import held_out_error
from tests.narx import naive
from tests.narx.builders import space_of, terms_named

SPACE = space_of(PLANTS["F"].record(330, seed=0), PLANTS["F"].record(40, seed=1), factors=None)
FRAME = SPACE.frames[0]
FITTER = Fitter(SPACE, 0, SPACE.sample)
RUNS, SIZE = FITTER.runs, FRAME.output_size
TRUE = terms_named(SPACE, "y[k-2], u[k-2], u[k-2]*y[k-2]")
ROWS = np.concatenate([np.arange(*run) for run in RUNS.runs])
NO_TERMS = np.empty(0, np.int64)


def residual(terms, coefficients):
    """Weighted, and in the output's size."""
    equation, simulated = FRAME.equation(terms, coefficients), []
    for start, stop in RUNS.runs:
        piece = {"u": RUNS.table[0, start - 2 : stop], "y": RUNS.measured[0][start - 2 : stop]}
        simulated += naive.simulate([equation], piece, 2, stop - start + 2)["y"][2:]
    return np.sqrt(RUNS.weights[ROWS]) * (RUNS.measured[0][ROWS] - simulated) / SIZE


def derivatives(terms, coefficients):
    steps = 1e-7 * np.eye(len(terms))
    return (
        np.column_stack([residual(terms, coefficients - s) - residual(terms, coefficients + s) for s in steps]) / 2e-7
    )


def linearised(terms, coefficients, absent=NO_TERMS):
    given = RUNS, unpack(FITTER.packing, terms), coefficients_only(), coefficients
    blocks = np.empty((BLOCKS, len(terms) + 1, len(terms) + 1))
    return free_run_error(*given, np.inf), differentiate(*given, unpack(FITTER.packing, absent), blocks)


def test_cholesky_solves_a_damped_system():
    generator = np.random.default_rng(0)
    matrix, right = generator.normal(size=(30, 9)), generator.normal(size=9)
    gram = matrix.T @ matrix
    expected = np.linalg.solve((gram + 0.1 * np.diag(gram.diagonal()))[:7, :7], right[:7])
    np.testing.assert_allclose(solve(factorise(gram, 7, 0.1), right), expected)


@pytest.mark.parametrize("series", [s for s in SPACE.alphabet.series if s.signal == "y"][::2], ids=str)
def test_derivatives_agree_with_finite_differences(series):
    alphabet = SPACE.alphabet
    shaped = next(n for n, factor in enumerate(alphabet.factors) if n and factor.series == series)
    terms = np.append(TRUE, [alphabet.pack([shaped, 2]), alphabet.pack([4, 4, 5])])
    coefficients, absent = np.array([0.4, 0.6, -0.1, 0.05, 0.03]), np.array([0, alphabet.pack([shaped, 5])])
    error, linear = linearised(terms, coefficients, absent)
    slopes = derivatives(np.append(terms, absent), np.append(coefficients, [0, 0]))
    present = np.column_stack([slopes[:, :5], residual(terms, coefficients)])
    assert error == pytest.approx(present[:, -1] @ present[:, -1])
    np.testing.assert_allclose(linear.blocks.sum(axis=0), present.T @ present, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(linear.cross[:2, :6], slopes[:, 5:].T @ present, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(linear.own[:2], np.sum(slopes[:, 5:] ** 2, axis=0), rtol=1e-4)


def test_the_fit_reaches_scipys_minimum():
    fitted = FITTER.start_from_least_squares(TRUE, 30)
    best = least_squares(lambda coefficients: residual(TRUE, coefficients), np.zeros(3))
    np.testing.assert_allclose(fitted.coefficients, best.x, atol=2e-3)
    assert fitted.error == pytest.approx(SIZE * np.sqrt(2 * best.cost / RUNS.weights.sum()), rel=2e-4)


def test_the_held_out_error_is_that_of_refitting_without_each_block():
    terms = np.append(TRUE, terms_named(SPACE, "1, u[k], y[k-1]^3"))
    fitted = FITTER.start_from_least_squares(terms, 30)
    terms, coefficients = fitted.terms, fitted.coefficients
    blocks = np.repeat(RUNS.tiles[:, 2], RUNS.tiles[:, 1] - RUNS.tiles[:, 0])
    slopes, errors, excess = derivatives(terms, coefficients), residual(terms, coefficients), 0.0
    for block in set(blocks):
        step = np.linalg.lstsq(slopes[blocks != block], errors[blocks != block])[0]
        excess += np.sum((errors - slopes @ step)[blocks == block] ** 2 - errors[blocks == block] ** 2)
    error, linear = linearised(terms, coefficients)
    assert held_out_error(linear.blocks, 0.0) - error == pytest.approx(excess, rel=0.05)


def test_each_move_promises_what_least_squares_on_the_derivatives_gives():
    fitted = FITTER.start_from_least_squares(terms_named(SPACE, "y[k-2], u[k-2], u[k]"), 30)
    terms, absent = fitted.terms, terms_named(SPACE, "u[k-2]*y[k-2], abs(u[k-1])")
    present = least_squares(lambda coefficients: residual(terms, coefficients), fitted.coefficients, ftol=1e-14).x
    every, padded, surcharges = np.append(terms, absent), np.append(present, [0, 0]), SPACE.alphabet.surcharges
    slopes = derivatives(every, padded)
    target = residual(terms, present) + slopes @ padded
    forecast = survey(RUNS, FITTER.packing, terms, present, absent, surcharges, 0.01)
    for add, drop in list(np.ndindex(3, 4))[:-1]:
        moved, expected = make_move(terms, present, absent, forecast, add, drop)
        solution, (squares,), *_ = np.linalg.lstsq(slopes[:, [list(every).index(term) for term in moved]], target)
        np.testing.assert_allclose(expected, solution, atol=1e-4)
        charge = 0.01 * (FITTER.cost(moved) - FITTER.cost(terms))
        assert forecast.scores[add, drop] == pytest.approx(np.log(squares) + charge, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "cost"),
    [("1", 1), ("u[k]", 1), ("u[k]*y[k-1]", 2.5), ("u[k]^3", 2.25), ("abs(u[k])", 2.5), ("(u[k]-u[k-1])", 1.25)],
)
def test_costs_are_as_documented(name, cost):
    assert structure_cost(terms_named(SPACE, name), SPACE.alphabet.bits, SPACE.alphabet.surcharges) == cost


def test_proposed_terms_are_new_distinct_and_allowed():
    space = space_of(degree=2, forbid="u[k], u[k-1]^2")
    terms = terms_named(space, "y[k-2], u[k-2]*y[k-2]")
    proposed = propose_terms(terms, 2000, space.grammar(0, True), open_stream(0, 0, 0, 0)).tolist()
    every = {space.alphabet.pack(f for f in (a, b) if f) for a in range(6) for b in range(6)}
    assert sorted(proposed) == sorted(every - {*terms, *terms_named(space, "u[k], u[k-1]^2")})


@pytest.mark.parametrize("pole", [0, 0.6, 0.9])
def test_the_correlation_length_of_a_first_order_process(pole):
    noise = np.convolve(np.random.default_rng(0).normal(size=9000), pole ** np.arange(200), "valid")
    assert correlation_length(noise, 0.0) == pytest.approx((1 + pole**2) / (1 - pole**2), rel=0.25)
