"""The kernel's algebra against its definitions, written plainly."""

import numpy as np
import pytest
from scipy.optimize import minimize

from islands.fitting.evidence import tuning
from islands.fitting.evidence.basis import paper_basis
from islands.fitting.evidence.samples import Samples
from tests.kernel.builders import few_sample_plan


@pytest.fixture(scope="module")
def plan():
    return few_sample_plan()


def plain_shares(basis, points):
    near = np.exp(-np.sum(((points[:, None] - basis.centres) @ basis.metric) ** 2, axis=2) / basis.bandwidth)
    return near / near.sum(axis=1, keepdims=True)


def test_the_papers_bandwidth_is_the_largest_gap_in_squared_norm():
    samples = Samples(np.array([[3.0, 0], [0, 1], [1, 1], [3, 1]]), np.zeros(4), np.array([0, 0, 1, 1], bool))
    assert paper_basis(samples, 100).bandwidth == 9 - 2


def test_the_papers_objectives_and_start():
    problem = few_sample_plan(preset="paper").problem
    samples = problem.samples
    shares = plain_shares(problem.basis, samples.points)
    start = np.linalg.solve(shares.T @ shares + 1e-3 * np.eye(len(shares)), shares.T @ samples.targets)
    np.testing.assert_allclose(problem.solve(samples.from_prior.mean(), 1e-3), start, atol=1e-8)
    squares = (shares @ start - samples.targets) ** 2
    a, b = squares[~samples.from_prior].mean(), squares[samples.from_prior].mean()
    expected = [0.99999 * a + 1e-5 * b, 0.99999 * b + 1e-5 * a]
    np.testing.assert_allclose(problem.objectives(start[None])[0] ** 2, expected, rtol=1e-8)


def test_the_exact_front_is_where_an_optimiser_ends(plan):
    problem = plan.problem
    for share in (0.02, 0.7):

        def cost(genes, share=share):
            return problem.objectives(genes[None])[0] ** 2 @ [1 - share, share]

        found = minimize(cost, np.zeros(len(problem.penalties)), tol=1e-12).fun
        assert found * 0.999 < cost(problem.solve(share)) <= found * (1 + 1e-9)


def test_the_left_out_error_is_that_of_refitting(plan):
    problem, samples, errors = plan.problem, plan.problem.samples, []
    for row in np.flatnonzero(~samples.from_prior):
        weights = np.where(samples.from_prior, 0.3 / samples.from_prior.sum(), 0.7 / (~samples.from_prior).sum())
        weights[row] = 0
        matrix = np.vstack([problem.columns * weights[:, None] ** 0.5, np.diag(problem.penalties**0.5)])
        target = np.append((samples.targets - problem.offset) * weights**0.5, 0 * problem.penalties)
        fitted = problem.weights(np.linalg.lstsq(matrix, target)[0])
        errors.append(plain_shares(problem.basis, samples.points)[row] @ fitted - samples.targets[row])
    assert problem.left_out_error(0.3) == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=1e-4)


def test_the_evidence_is_the_normal_density_of_the_measured_samples():
    generator, simulated = np.random.default_rng(0), np.arange(30) >= 12
    columns, targets = generator.normal(size=(30, 5)), generator.normal(size=30)
    targets = (targets - targets.mean()) / targets.std()
    scores = tuning._scores(columns, Samples(columns, targets, simulated), np.array([0.5, 40]), 1e-7)
    for row, worth in enumerate([0.5, 40]):
        for column in (10, 20):
            known, asked = columns[simulated], columns[~simulated]
            spread = np.linalg.inv(worth / 18 * known.T @ known + tuning._RIDGES[column] * np.eye(5))
            miss = targets[~simulated] - asked @ spread @ known.T @ targets[simulated] * worth / 18
            covariance = np.eye(12) + asked @ spread @ asked.T
            expected = 12 * np.log(miss @ np.linalg.solve(covariance, miss) / 12) + np.linalg.slogdet(covariance)[1]
            assert scores[row, column] == pytest.approx(expected)
