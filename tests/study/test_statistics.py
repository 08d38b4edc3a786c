import math
from itertools import product

import numpy as np
import pytest
from scipy import stats

from islands.study.statistics import friedman, holm, median_estimate, paired_test, rate_estimate

INF = math.inf


def test_signed_ranks_match_a_count_of_every_sign_pattern():
    generator = np.random.default_rng(0)
    for _ in range(5):
        first, second = generator.normal(size=(2, 9))
        ranks = np.abs(second - first).argsort().argsort() + 1
        seen = ranks @ np.sign(second - first)
        extreme = np.mean([abs(ranks @ signs) >= abs(seen) for signs in product((-1, 1), repeat=9)])
        assert paired_test(first, second) == pytest.approx(
            (sum(first < second), sum(first > second), seen / 45, extreme)
        )


def test_tied_ranks_match_scipy():
    differences = np.array([1, -1, 2, 2, 2, -3, 4, 4.0])
    assert paired_test(0 * differences, differences).p == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_successes_get_mcnemar_s_exact_test():
    first, second = [0] * 12 + [1] * 3 + [1] * 20, [1] * 12 + [0] * 3 + [1] * 20
    assert paired_test(first, second).p == pytest.approx(2 * sum(math.comb(15, n) for n in range(4)) / 2**15)


def test_runs_without_a_figure_lose_to_any_figure_and_tie_with_each_other():
    assert paired_test([1e9] * 6 + [INF], [INF] * 7, ratios=True) == (6, 0, 1, 2 / 2**6)
    assert paired_test([1.0, 2.0], [1.0 + 1e-13, 2.0]) == (0, 0, 0, 1)
    assert median_estimate([1, 2, *[INF] * 4]) == (INF, 1, INF)
    assert median_estimate([INF] * 6) == (INF, INF, INF)


def test_false_findings_are_one_in_twenty_and_a_shift_is_found():
    generator = np.random.default_rng(1)
    errors = np.exp(generator.normal(size=(1000, 1, 30)) + 0.1 * generator.standard_t(3, size=(1000, 2, 30)))
    errors[generator.random(errors.shape) < 0.03] = INF
    assert 0.03 < np.mean([paired_test(a, b, ratios=True).p < 0.05 for a, b in errors]) < 0.065
    assert np.mean([paired_test(a, 1.3 * b, ratios=True).p < 0.05 for a, b in errors[:100]]) > 0.9


@pytest.mark.parametrize("count", [1, 2, 3, 5, 6, 9, 30])
def test_the_median_s_interval_covers_it_at_least_as_often_as_it_says(count):
    samples = np.random.default_rng(2).exponential(size=(600, count))
    assert np.mean([low <= math.log(2) <= high for _, low, high in map(median_estimate, samples)]) >= 0.94
    expected = stats.quantile_test(samples[0]).confidence_interval()
    assert median_estimate(samples[0])[1:] == (tuple(expected) if count > 5 else (-INF, INF))


def test_holm_wilson_and_friedman_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert rate_estimate(10, 10) == pytest.approx((1, 10 / (10 + 1.959964**2), 1))
    ranks, p = friedman(np.array([[1, 2, INF]] * 4))
    assert ranks == [1, 2, 3] and p == pytest.approx(math.exp(-8 / 2))
    assert friedman(np.ones((3, 3))) == ([2, 2, 2], 1)
