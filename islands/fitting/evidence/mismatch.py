"""How likely the measured samples are, if the plant is the simulator but for an adjustment and a smooth error.

The adjustment is integrated out by Laplace's method, so each flaw must explain more than it would by chance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.expressions import Sample
from islands.fitting.evidence.residuals import Account, Accounts, SmoothError
from islands.fitting.evidence.surrogate import Adjustment, Surrogate, spreads

_USUAL = Adjustment(shift=0.5, log_gain=0.3, log_pace=0.3)  # the shift in deviations of the output
# Which parts of the adjustment are free, and what it costs to suppose so. A wrong constant usually moves all three.
_SUSPICIONS = {(0, 0, 0): 0.0, (1, 0, 0): 3.0, (0, 0, 1): 2.0, (1, 1, 0): 3.0, (1, 1, 1): 2.0}
_WHITE_SHARE = 0.05  # of a sensor's noise
_OTHER_UNITS = 10.0
_STEPS, _LEAST_PROGRESS = 10, 0.02


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of some signals."""

    signals: dict[str, Floats]
    numbers: Ints

    def points(self, regressors: Sequence[Sample]) -> Floats:
        return np.column_stack([self.signals[each.signal][self.numbers - each.lag] for each in regressors])


@dataclass(frozen=True, eq=False)
class Mismatch:
    score: float
    adjustment: Adjustment
    widths: Floats
    """The deviations of its parts before any sample is seen; 0 for one that is not free."""
    account: Account
    residuals: Floats
    effects: Floats
    """On the measured steps, as `Surrogate.effects` gives them."""

    def error_at(self, points: Floats) -> Floats:
        """The smooth error's likeliest values."""
        return self.account.error.covariances(points) @ self._weights

    def doubt(self, points: Floats, effects: Floats) -> float:
        """The mean variance that the measured samples leave in the corrected steps from these points."""
        error, precision = self.account.error, self.account.precision
        shared = error.covariances(points)
        unexplained = effects - shared @ precision @ self.effects
        spread = np.linalg.inv(np.eye(len(self.widths)) + self.effects.T @ precision @ self.effects)
        of_error = error.variances(points) - np.sum(shared @ precision * shared, axis=1)
        return float(np.mean(np.maximum(of_error, 0) + np.sum(unexplained @ spread * unexplained, axis=1)))

    @cached_property
    def _weights(self) -> Floats:
        return self.account.precision @ self.residuals


@dataclass(frozen=True, eq=False)
class SimulatorCheck:
    """Of the simulator, at one delay, with the measured samples."""

    surrogate: Surrogate
    measured: Rows
    delay: int
    regressors: list[Sample]
    """Of the smooth error."""
    inputs: dict[str, Floats]
    """The measured and simulated values of each."""

    @cached_property
    def best(self) -> Mismatch:
        """Sought from the simulator as it is, and from where it has the measured mean, and deviation too."""
        shift = float(self._targets.mean()) - self.surrogate.mean
        starts = [Adjustment(), Adjustment(shift), Adjustment(shift, math.log(self._spread / self.surrogate.deviation))]
        tries = [
            self._descend(start, np.array(free), cost)
            for free, cost in _SUSPICIONS.items()
            for start in starts[: 1 + sum(free[:2])]
            if self.surrogate.has_pace or not free[2]
        ]
        return min(tries, key=lambda each: each.score)

    def score_as_given(self) -> float:
        """Noise has to explain all that the simulator misses."""
        residuals = self._targets - self.surrogate.predict(self._points, Adjustment())
        return float(self._accounts.scores(residuals)[self._accounts.only_noise].min())

    def score_without_simulator(self, regressors: Sequence[Sample]) -> float:
        """A smooth function of these has to explain everything."""
        points = self.measured.points(regressors)
        error = SmoothError(points, spreads(points))
        accounts = Accounts.of(error, self._noise_correlations, self._spread)
        return float(accounts.scores(self._targets - self._targets.mean()).min())

    def _descend(self, adjustment: Adjustment, free: Ints, cost: float) -> Mismatch:
        """By Gauss-Newton steps, each under the account that promises most."""
        accounts, tried = self._accounts, []
        for _ in range(_STEPS):
            # A flaw that is larger than usual widens its own prior.
            widths = np.hypot(np.multiply(_USUAL, [accounts.unit, 1, 1]), adjustment)
            place, widths = np.divide(adjustment, widths), widths * free
            effects = self.surrogate.effects(self._points, adjustment, widths)
            residuals = self._targets - self.surrogate.predict(self._points, adjustment)
            products = accounts.products(np.column_stack([effects, residuals]))
            normals, pulls = products[:, :-1, :-1] + np.eye(len(free)), products[:, :-1, -1] - place
            scores = products[:, -1, -1] + accounts.costs + place @ place + np.linalg.slogdet(normals)[1] + cost
            moves = np.linalg.solve(normals, pulls[..., None])[..., 0]
            promised = scores - np.sum(moves * pulls, axis=1)
            tried.append(Mismatch(scores.min(), adjustment, widths, accounts.pick(scores.argmin()), residuals, effects))
            if promised.min() > scores.min() - _LEAST_PROGRESS:
                break
            move = moves[promised.argmin()]
            adjustment = adjustment.moved(move / max(np.abs(move).max(), 1) * widths)
        return min(tried, key=lambda each: each.score)

    @cached_property
    def _accounts(self) -> Accounts:
        # A few samples seldom show the output's whole spread, but a simulator may be in other units.
        simulated = self.surrogate.deviation
        unit = simulated if self._spread < simulated < _OTHER_UNITS * self._spread else self._spread
        spread_of = {name: float(signal.std()) or 1.0 for name, signal in self.inputs.items()}
        scales = np.array([spread_of.get(each.signal, unit) for each in self.regressors])
        return Accounts.of(SmoothError(self.measured.points(self.regressors), scales), self._noise_correlations, unit)

    @cached_property
    def _points(self) -> Floats:
        return self.measured.points(self.surrogate.delayed_regressors(self.delay))

    @cached_property
    def _targets(self) -> Floats:
        return self.measured.signals[self.surrogate.output][self.measured.numbers]

    @cached_property
    def _spread(self) -> float:
        return float(self._targets.std()) if np.ptp(self._targets) else self.surrogate.deviation

    @cached_property
    def _noise_correlations(self) -> list[Floats]:
        """Between the steps. The plant's own noise is white, and a sensor's comes back through the past outputs."""
        rows, surrogate = self.measured.numbers, self.surrogate
        echoes = {0: 1.0} | {
            each.lag: -slope
            for each, slope in zip(surrogate.regressors, surrogate.slopes, strict=True)
            if each.signal == surrogate.output
        }
        white, gaps = np.eye(len(rows)), rows[:, None] - rows
        sensor = np.sum([a * b * (gaps == i - j) for i, a in echoes.items() for j, b in echoes.items()], axis=0)
        return [white, _WHITE_SHARE * white + (1 - _WHITE_SHARE) * sensor / sensor[0, 0]][: len(echoes)]
