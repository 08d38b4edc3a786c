"""Every rule and every figure by which one model is chosen. Only training data enter.

Equations are fitted by one of three criteria. The free run's error is the plainest. The other two are likelihoods: of
noise that is added to the free run, and of noise that enters the plant. The best by likelihood is the plant's own model
wherever the search has found its form. Elsewhere the best free-run fit simulates better, and is taken.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from islands.core.compiled import generic_lean
from islands.core.equation import AnyEquation
from islands.core.noise import Noise

Criterion = Literal["free run", "whitened", "one step"]
Stability = Literal["stable", "unstable", "chaotic"]
Rests = Literal["one", "several", "unknown"]

# Complexity. A linear term costs 1. A product costs more: there are more of them to fit noise with, and they
# extrapolate worse. A power costs less than a further factor, which had to be chosen among many. A shape costs most,
# since it comes in many kinds.
PRODUCT_COST, POWER_COST, FURTHER_FACTOR_COST = 0.75, 0.25, 0.75
DIFFERENCE_COST, SHAPE_COST = 0.25, 1.5
ORDER_COST = 0.25  # by likelihood, of each lag beyond the second in an output's own past, which adds a mode
HIDDEN_COST = 1.0  # of a hidden signal, beside its terms
NARROW_SHARE = 0.625  # of a term's cost, where the grammar leaves no choice of its lags
LOOP_COST = 1.0  # of a wire back to an earlier equation
EXACT_REBATE = 0.75  # for a term whose coefficient isn't fitted, such as an integrator's 1
NOISE_COST = 0.5  # of each coefficient of a noise model, which wasn't picked among many

# The price: how far ln(squared error) must fall to pay for one unit of complexity.
_LEAST_PRICE = 0.003  # however long the record, a term must lower the error by 0.15%
_MOST_PRICE = 0.1  # and however correlated the residual, 5% is enough

# The ensemble. A model is good if its score is within so many prices of the chosen one's. A likelihood that leaves only
# noise means what it says, so it has fewer rivals.
GOOD, GOOD_BY_LIKELIHOOD = 8.0, 2.0
DIFFERENT = 0.7  # of the error: models that are nearer to each other than this on new inputs count as one
MOST_PEERS = 24
HALVES_WEIGHT = 0.25  # of the squared error of fits to half the rows, which overstates that of a fit to all
FRAGILE = 1.5  # times a rival's error: beyond this, a model is clearly the worse one

# The error. Errors below this share of the output's size are rounding. They tie, so the simplest model wins.
ROUNDING_ERROR = 1e-10
JUDGED_ROWS = 200_000  # more rows than this no longer change a fit
# Short runs from within the records start from measured samples. They show a model that amplifies their noise.
RESTARTS, RESTART_ROWS, RESTART_WEIGHT = 8, 60, 0.25

# The stress test, which a free-run fit must pass since it only approximates the plant.
LARGER_INPUTS = 1.3  # about their means
ROOM = 10.0  # extents of the output beyond its range: enough for an integrator's drift
NUDGE = 0.02  # of the output's extent
MOST_GROWTH = 1.5  # of a nudge; an integrator keeps one as it is
OUTLYING = 8.0  # times the median roughness: beyond normal noise, which the restarts already weigh
LARGER_SPIKE = 2.0
LONG_RUN = 5  # times the record, on its inputs in other orders or held
SWEEP = 20  # and on inputs that cross their ranges so slowly that they dwell near each level
APART = 0.25  # extents between two levels of rest under the same inputs: more than friction leaves
NEAR_INTEGRATOR = 1e-2  # a pole this close to 1 is tried at exactly 1

# In use.
REACH = 1.0  # extents beyond its range, within which a signal that enters a product is held
SETTLING_ROWS, AMPLIFIED = 100, 1.5  # further start rows, for a model whose error grows so much from a few

# The longest correlations that count as none: of a residual, and of its size.
WHITE, STEADY = 1.15, 1.15


@dataclass(frozen=True)
class Finalist:
    """Errors are RMSEs on the training data, in the output's units. A free run that diverges has an infinite one."""

    equation: AnyEquation
    complexity: float
    held_out_error: float
    """By its criterion, on rows that the fit had not seen."""
    free_run_error: float
    prediction_error: float
    """One step ahead, with its noise model."""
    criterion: Criterion = "free run"
    noise: Noise | None = None
    """What is added to its free run. Without one, its noise enters the plant."""
    correlation_length: float = 1.0
    """Of its criterion's residual."""
    free_run_length: float = 1.0
    """The correlation length of its free run's residual."""
    leaves_only_noise: bool = False
    """Whether its criterion's residual is white, and has no trace of the signals."""
    stability: Stability = "stable"
    hidden: tuple[AnyEquation, ...] = ()
    """The equations of the hidden signals that it reads."""
    hidden_ranges: dict[str, tuple[float, float]] = field(default_factory=dict, compare=False)
    seen_states: dict[str, tuple[tuple[float, ...], ...]] = field(default_factory=dict, compare=False)
    errors: dict[str, tuple[float, float]] = field(default_factory=dict, compare=False)
    """These three are as its model holds them."""

    @property
    def equations(self) -> tuple[AnyEquation, ...]:
        return (*self.hidden, self.equation)

    @property
    def is_linear(self) -> bool:
        return all(equation.is_linear for equation in self.equations)

    @property
    def signals(self) -> set[str]:
        """The measured ones that it reads."""
        return {name for each in self.equations for name in each.signals} - self.hidden_ranges.keys()

    def is_same_model(self, other: "Finalist") -> bool:
        return (self.equations, self.noise) == (other.equations, other.noise)


@generic_lean
def product_cost(degree: int, distinct: int) -> float:
    """Of a term with so many plain factors, counting powers, and so many different ones."""
    if degree < 2:
        return 1.0
    return 1.0 + PRODUCT_COST + FURTHER_FACTOR_COST * (distinct - 1) + POWER_COST * (degree - distinct)


def factor_cost(is_shaped: bool, is_difference: bool) -> float:
    """What a factor adds to that."""
    return SHAPE_COST * is_shaped + DIFFERENCE_COST * is_difference


def score(error: float, complexity: float, price: float) -> float:
    """Less is better."""
    return 2 * math.log(error) + price * complexity


def merit(finalist: Finalist, price: float) -> float:
    return score(finalist.held_out_error, finalist.complexity, price)


def on_new_rows(error: float, rows: float, parameters: int) -> float:
    """The held-out error of a step test's fit by likelihood, by Akaike's final prediction error.

    Its residual is meant to be white, so single rows may be held out. A whole block could take the only step.
    """
    return error * math.sqrt((rows + parameters) / max(rows - parameters, 1))


def white_price(rows: int, terminals: int) -> float:
    """For a white residual: BIC, extended for the choice among terms."""
    return (math.log(rows) + 2 * math.log(terminals + 1)) / rows


def free_run_price(white: float, correlation_length: float) -> float:
    """A correlated residual holds fewer independent rows. Counting half of that excess did best on held-back rows."""
    return min(max(white * (1 + correlation_length) / 2, _LEAST_PRICE), max(white, _MOST_PRICE))


def price_among(finalists: Sequence[Finalist], white: float) -> float:
    """The most accurate finalist's residual is the nearest to the plant's own noise."""
    return free_run_price(white, min(finalists, key=lambda each: each.held_out_error).correlation_length)


def best_of(finalists: Sequence[Finalist], white: float) -> Finalist:
    price = price_among(finalists, white)
    return min(finalists, key=lambda each: merit(each, price))


def admissible(finalists: Sequence[Finalist]) -> list[Finalist]:
    """One that doesn't forget a nudge may stand only if it leaves nothing but noise, so that the plant is like that."""
    return [each for each in finalists if each.stability == "stable" or each.leaves_only_noise]


def strays(excursion: float, least: float) -> bool:
    """From how many extents it leaves the output's range by in a long run, and the `least` of any good model.

    An integrating plant takes all good models far out, so only one that goes much further than another is at fault.
    """
    return excursion > REACH + 2 * least


def contest(plain: list[Finalist], likely: list[Finalist], white: float) -> list[Finalist]:
    """The finalists among which the model is chosen: those fitted to the free run, or those fitted by likelihood.

    If the likeliest leaves only noise, all that a free-run fit can gain on it is a fit to that noise. A slow noise
    holds few independent rows, so chance gains a lot there. The free-run fit must gain more than twice that, in
    the squared error.
    """
    if not (plain and likely):
        return plain or likely
    rival, likeliest = best_of(plain, white), best_of(likely, white)
    if not likeliest.leaves_only_noise:
        return plain
    if likeliest.stability != "stable":  # no free run can follow it, so predictions decide
        return likely if likeliest.prediction_error < rival.prediction_error / 2 else plain
    chance = white * likeliest.free_run_length * (1 + max(rival.complexity - likeliest.complexity, 0))
    return plain if likeliest.free_run_error > math.sqrt(1 + 2 * chance) * rival.free_run_error else likely


def charged(finalist: Finalist, error: float) -> Finalist:
    """With the `error` of another free run, which can only count against it."""
    if error <= finalist.free_run_error:
        return finalist
    return replace(
        finalist, free_run_error=error, held_out_error=finalist.held_out_error * error / finalist.free_run_error
    )


def blurred(finalist: Finalist, blur: float) -> Finalist:
    """Putting an output on a grid adds an error of this size, and terms that only follow it must gain nothing."""
    return replace(finalist, held_out_error=math.hypot(finalist.held_out_error, blur)) if blur else finalist


def front_of(finalists: Sequence[Finalist], chosen: Finalist) -> list[Finalist]:
    """By rising complexity: the chosen one, and each that is more accurate than all simpler ones."""
    front, least = [], math.inf
    for each in sorted(finalists, key=lambda each: (each.complexity, each.held_out_error)):
        if each.held_out_error < least or each.is_same_model(chosen):
            front.append(each)
        least = min(least, each.held_out_error)
    return front
