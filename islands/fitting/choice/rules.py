"""Every rule and every figure by which one model is chosen. Only training data enter.

The choice has the least score, which is the held-out error with a price on complexity. To stand at all, a finalist must
pass the stress test, or be excused from part of it because the plant itself seems to fail there.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from islands.core.equation import AnyEquation

# Complexity. A linear term costs 1. A product costs more: there are more of them to fit noise with, and they
# extrapolate worse. A power costs less than a further factor, which had to be chosen among many. A shape costs most,
# since it comes in many kinds.
PRODUCT_COST, POWER_COST, FURTHER_FACTOR_COST = 0.75, 0.25, 0.75
DIFFERENCE_COST, SHAPE_COST = 0.25, 1.5
FRAGILITY_COST = 3.0

# The price: how far ln(squared error) must fall to pay for one unit of complexity.
_LEAST_PRICE = 0.003  # however long the record, a term must lower the error by 0.15%
_MOST_PRICE = 0.1  # and however correlated the residual, 5% is enough

# The error. Errors below this share of the output's size are rounding. They tie, so the simplest model wins.
ROUNDING_ERROR = 1e-10
JUDGED_ROWS = 200_000  # more rows than this no longer change a free-run fit
# Short runs from within the records start from measured samples. They show a model that amplifies their noise.
RESTARTS, RESTART_ROWS, RESTART_WEIGHT = 8, 60, 0.25

# The stress test.
LARGER_INPUTS = 1.3  # about their means
ROOM = 10.0  # extents of the output beyond its range: enough for an integrator's drift
NUDGE = 0.02  # of the output's extent
MOST_GROWTH = 1.5  # of a nudge; an integrator keeps one as it is
OUTLYING = 8.0  # times the median roughness: beyond normal noise, which the restarts already weigh
LARGER_SPIKE = 2.0
NEAR_INTEGRATOR = 1e-2  # a pole this close to 1 is tried at exactly 1

# A plant whose noise enters its recursion.
WHITE = 1.15  # the longest correlation that counts as none
_AGREEMENT = 1.1  # between the free-run errors of one-step and of free-run coefficients
# Such noise makes a free run erratic, and padded models fit that. So what looks like the plant's own law wins unless
# another simulates better by more than a quarter.
_LAW_BONUS = 0.6
_FAR_BETTER = 3.0

Verdict = Literal["sound", "fragile", "unstable"]
"""A fragile model is stable along the data, and runs away on larger inputs."""


@dataclass(frozen=True)
class Finalist:
    """Errors are RMSEs on the training data, in the output's units. A free run that diverges has an infinite one."""

    equation: AnyEquation
    complexity: float
    one_step_error: float
    free_run_error: float
    held_out_error: float
    """The free-run error of each block of rows, had the fit not seen it."""
    correlation_length: float = 1.0
    """Of the free-run residual."""
    looks_like_law: bool = False
    """It has the marks of the true law where noise enters the recursion: it is the best one-step predictor, its
    residual is white, and fitting it to the free run gains little."""
    fragile: bool = False


def score(error: float, complexity: float, price: float) -> float:
    """Less is better."""
    return 2 * math.log(error) + price * complexity


def merit(finalist: Finalist, price: float) -> float:
    """Less is better."""
    return score(finalist.held_out_error, finalist.complexity, price) - _LAW_BONUS * finalist.looks_like_law


def white_price(rows: int, terminals: int) -> float:
    """For a white residual: BIC, extended for the choice among terms."""
    return (math.log(rows) + 2 * math.log(terminals + 1)) / rows


def free_run_price(white: float, correlation_length: float) -> float:
    """A correlated residual holds fewer independent rows. Counting half of that excess did best on held-back rows."""
    return min(max(white * (1 + correlation_length) / 2, _LEAST_PRICE), max(white, _MOST_PRICE))


def price_among(finalists: Sequence[Finalist], white: float) -> float:
    """The most accurate finalist's residual is the nearest to the plant's own noise."""
    return free_run_price(white, min(finalists, key=lambda each: each.held_out_error).correlation_length)


def gains_little(one_step_fit_error: float, free_run_fit_error: float) -> bool:
    """Whether coefficients fitted one step ahead simulate nearly as well as those fitted to the free run."""
    return one_step_fit_error < _AGREEMENT * free_run_fit_error


def may_stand(verdict: Verdict, has_white_residual: Callable[[], bool]) -> bool:
    """Some plants do run away on larger inputs. So a fragile model may stand, at a cost, if it leaves only noise."""
    return verdict == "sound" or (verdict == "fragile" and has_white_residual())


def admissible(finalists: Sequence[Finalist], spike_harm: Callable[[Finalist], float]) -> list[Finalist]:
    """Those that may be chosen, each charged the mean squared harm of a start on an outlier.

    A law must predict better than any free run does, and is then excused. Another fragile finalist stays only where
    nothing else comes near it.
    """
    least, kept = min((each.free_run_error for each in finalists), default=0.0), []
    finalists = [replace(e, looks_like_law=e.looks_like_law and e.one_step_error <= least) for e in finalists]
    for each in finalists:
        harm = 0.0 if each.looks_like_law else math.inf if each.fragile else spike_harm(each)
        if harm < math.inf:
            kept.append(replace(each, held_out_error=math.hypot(each.held_out_error, math.sqrt(harm))))
    bar = min((each.held_out_error for each in kept), default=math.inf) / _FAR_BETTER
    return kept + [each for each in finalists if each.fragile and not each.looks_like_law and each.held_out_error < bar]


def with_default_run(finalist: Finalist, error: float) -> Finalist:
    """`error` is that of the run which users get. It starts at the finalist's own largest lag, so it may cross rows
    that were only history to the fit. If it goes far wrong there, that counts."""
    return replace(finalist, held_out_error=error) if error > _FAR_BETTER * finalist.held_out_error else finalist


def charged(finalist: Finalist, error: float) -> Finalist:
    """With the `error` of another free run, which can only count against it. The held-out error keeps its excess."""
    if error <= finalist.free_run_error:
        return finalist
    excess = finalist.held_out_error**2 - finalist.free_run_error**2
    return replace(finalist, free_run_error=error, held_out_error=math.sqrt(error**2 + excess))


def front_of(finalists: Sequence[Finalist], chosen: Finalist) -> list[Finalist]:
    """By rising complexity: the chosen one, and each that is more accurate than all simpler ones."""
    front, least = [], math.inf
    for each in sorted(finalists, key=lambda each: (each.complexity, each.held_out_error)):
        if each.held_out_error < least or each.equation == chosen.equation:
            front.append(each)
        least = min(least, each.held_out_error)
    return front
