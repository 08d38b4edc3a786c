"""Estimates and tests on plain arrays. Less is better, and infinity stands for a run that has no figure."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from islands.core.arrays import Flags, Floats

SIGNIFICANCE = 0.05
_HUGE = 1e300  # stands for infinity where SciPy would subtract it from itself
_FEW = 13
_TIE = 1e-9  # two fits of one model differ by rounding


class Estimate(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float


class PairedTest(NamedTuple):
    wins: int
    """The pairs in which the first is less."""
    losses: int
    effect: float
    """The rank-biserial correlation: 1 if the first is less in every pair that isn't tied, and -1 if it is more."""
    p: float


def median_estimate(values: ArrayLike) -> Estimate:
    """The median of some numbers as `value`, with the `low` and `high` ends of its 95% interval.

    The ends are two of the numbers, placed by the sign test, so the interval holds the median of any distribution with
    at least that chance. Fewer than six numbers can't give one, and its ends are then infinite.
    """
    ordered = np.sort(np.asarray(values, np.float64))
    outside = int(stats.binom.ppf(SIGNIFICANCE / 2, len(ordered), 0.5))
    padded = [-math.inf, *ordered.tolist(), math.inf]
    return Estimate(float(np.median(ordered)), padded[outside], padded[-1 - outside])


def rate_estimate(successes: int, count: int) -> Estimate:
    """With Wilson's interval."""
    low, high = stats.binomtest(successes, count).proportion_ci(method="wilson")
    return Estimate(successes / count, float(low), float(high))


def paired_test(first: ArrayLike, second: ArrayLike, ratios: bool = False) -> PairedTest:
    """Compare two lists of numbers pair by pair, and return `wins`, `losses`, `effect` and the p-value `p`.

    It is Wilcoxon's two-sided signed-rank test, of the differences or, with `ratios`, of the logarithms' differences.
    Where all differences have one size, as with successes, that is the sign test, and is computed exactly.
    """
    a, b = (np.asarray(values, np.float64) for values in (first, second))
    differing = ~np.isclose(a, b, rtol=_TIE, atol=0)
    with np.errstate(divide="ignore"):
        a, b = (np.log(values[differing]) if ratios else values[differing] for values in (a, b))
    differences = np.clip(b - a, -_HUGE, _HUGE)
    if not len(differences):
        return PairedTest(0, 0, 0.0, 1.0)
    ranks, wins = stats.rankdata(np.abs(differences)), int(np.sum(differences > 0))
    if not np.ptp(ranks):
        p: Any = stats.binomtest(wins, len(ranks)).pvalue
    elif len(ranks) <= _FEW and len(set(ranks)) < len(ranks):
        p = _tied_signed_ranks(ranks, differences > 0)
    else:
        p = stats.wilcoxon(differences).pvalue
    return PairedTest(wins, len(ranks) - wins, float(ranks @ np.sign(differences) / ranks.sum()), float(p))


def _tied_signed_ranks(ranks: Floats, won: Flags) -> float:
    """The p-value that SciPy would take seconds for, by trying every pattern of signs one at a time."""
    sums = (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks)) & 1) @ ranks
    return float(np.mean(np.abs(sums - ranks.sum() / 2) >= abs(ranks @ won - ranks.sum() / 2)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted, so that the chance of any false finding among them is at most the level."""
    order, adjusted = np.argsort(p_values, kind="stable"), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1.0).tolist())


def friedman(table: Floats) -> tuple[list[float], float]:
    """Each column's mean rank over the rows, and the p-value of their being equal. Two columns get the sign test."""
    tied = np.array([[float(f"{value:.9g}") for value in row] for row in np.clip(table, -_HUGE, _HUGE)])
    ranks = stats.rankdata(tied, axis=1)
    if not np.ptp(ranks):
        p = 1.0
    elif ranks.shape[1] == 2:
        p = paired_test(*ranks.T).p
    else:
        p = float(stats.friedmanchisquare(*ranks.T).pvalue)
    return ranks.mean(axis=0).tolist(), p
