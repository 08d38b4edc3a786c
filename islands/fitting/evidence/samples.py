"""The points and targets that some lagged signals make of the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.core.errors import InputError
from islands.core.expressions import Sample
from islands.core.training import Training

MAX_SAMPLES = 10_000


@dataclass(frozen=True, eq=False)
class Samples:
    points: Floats
    """Shape (samples, regressors)."""
    targets: Floats
    from_prior: Flags

    @classmethod
    def of(cls, training: Training, output: str, regressors: Sequence[Sample]) -> Self:
        training = training.for_regression.with_history(max(regressor.lag for regressor in regressors))
        training.require_complete(training.lag)
        if training.rows > MAX_SAMPLES:
            raise InputError(
                f"{training.rows:,} measured and simulated samples are more than the {MAX_SAMPLES:,} that this "
                "method or a prior allows; use fewer, or the default method without --prior"
            )
        rows, signals = (
            np.flatnonzero(training.complete(training.lag)),
            dict(zip(training.names, training.signals, strict=True)),
        )
        points = np.column_stack([signals[regressor.signal][rows - regressor.lag] for regressor in regressors])
        return cls(points, signals[output][rows], training.from_prior[rows])

    def reading(self, columns: Sequence[int]) -> "Samples":
        return Samples(self.points[:, list(columns)], self.targets, self.from_prior)

    def as_measured(self, kept: Flags) -> "Samples":
        """Some of the samples, all taken as measured."""
        return Samples(self.points[kept], self.targets[kept], np.zeros(kept.sum(), bool))
