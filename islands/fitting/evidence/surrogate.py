"""A kernel model of a simulator's record, which says what the simulator would have done at the measured samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.core.expressions import Sample
from islands.fitting.evidence.basis import Basis
from islands.fitting.evidence.samples import Samples
from islands.fitting.evidence.tuning import tune

_CENTRES, _WIDTHS = 120, (0.25, 1.0, 4.0, 16.0, 64.0, 256.0)
_LEAST_NOISE = 1e-3  # a closer fit would only be wilder beyond the simulator's range
_NUDGE = 1e-3


class Adjustment(NamedTuple):
    """The output is stretched about its mean by the gain, and shifted. The pace multiplies its change in each step,
    which undoes a wrong time constant."""

    shift: float = 0.0
    log_gain: float = 0.0
    log_pace: float = 0.0

    def moved(self, move: Floats) -> "Adjustment":
        return Adjustment(*np.add(self, move).tolist())


@dataclass(frozen=True, eq=False)
class Surrogate:
    output: str
    regressors: list[Sample]
    basis: Basis
    weights: Floats
    mean: float
    deviation: float
    """This and the mean are the simulated output's."""
    slopes: Floats
    """Of the best linear model, along each regressor."""

    @classmethod
    def of(cls, samples: Samples, output: str, regressors: Sequence[Sample]) -> Self:
        tuning = tune(samples, _CENTRES, None, _WIDTHS, _LEAST_NOISE)
        features, mean = tuning.features, float(samples.targets.mean())
        targets = samples.targets - mean
        # The columns are orthogonal.
        parts = features.columns.T @ targets / (np.sum(features.columns**2, axis=0) + tuning.ridge)
        points = samples.points - samples.points.mean(axis=0)
        sizes = spreads(points)
        slopes = np.linalg.lstsq(points / sizes, targets)[0] / sizes
        weights = features.to_weights @ parts
        return cls(output, list(regressors), features.basis, weights, mean, float(targets.std()), slopes)

    @property
    def fed_back(self) -> Flags:
        """Which regressors are the output's own past."""
        return np.array([each.signal == self.output for each in self.regressors])

    def delayed_regressors(self, delay: int) -> list[Sample]:
        """Where a plant that answers so many samples later holds the same values."""
        return [Sample(each.signal, each.lag + delay * (each.signal != self.output)) for each in self.regressors]

    @property
    def has_pace(self) -> bool:
        return Sample(self.output, 1) in self.regressors

    def scaled(self, output: Floats, adjustment: Adjustment) -> Floats:
        return output + adjustment.shift + math.expm1(adjustment.log_gain) * (output - self.mean)

    def predict(self, points: Floats, adjustment: Adjustment) -> Floats:
        """One step of the adjusted simulator from each point."""
        unscaled = (points - self.mean - adjustment.shift) / math.exp(adjustment.log_gain) + self.mean
        shares = self.basis.shares(np.where(self.fed_back, unscaled, points))
        steps = self.scaled(shares @ self.weights + self.mean, adjustment)
        if adjustment.log_pace:
            steps += math.expm1(adjustment.log_pace) * (
                steps - points[:, self.regressors.index(Sample(self.output, 1))]
            )
        return steps

    def effects(self, points: Floats, adjustment: Adjustment, widths: Floats) -> Floats:
        """Shape (points, 3): how the steps move as each part of the adjustment moves by its width."""
        steps = self.predict(points, adjustment)
        nudged = [
            self.predict(points, adjustment.moved(move)) if move.any() else steps for move in _NUDGE * np.diag(widths)
        ]
        return np.asarray((np.array(nudged) - steps).T / _NUDGE)


def spreads(points: Floats) -> Floats:
    """Each column's deviation, or 1 for a constant one."""
    return np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1.0)
