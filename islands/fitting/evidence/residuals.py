"""What may account for the residuals of a simulator's steps: noise, and a smooth error of some size.

The smooth error is a Gaussian process, so it is integrated out exactly. A score is -2 ln of a likelihood.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from islands.core.arrays import Flags, Floats

# Both are in deviations of the output.
_NOISES = 10.0 ** np.arange(-3, 0.2, 0.0625)
_ERROR_SIZES = np.append(0.0, 10.0 ** np.arange(-2, 0.1, 0.25))
_CURVATURES = (0.03, 1.0)  # the variance of the error's curved part, where its linear part has 1
_LENGTH = 1.5  # over which the curved part changes
_ERROR_COST = 2.0  # for the choice of its size


@dataclass(frozen=True, eq=False)
class SmoothError:
    """A random function of some regressors, with a linear and a curved part."""

    measured: Floats
    """The regressors at the measured samples."""
    scales: Floats
    curvature: float = 0.0
    variance: float = 1.0

    def covariances(self, points: Floats) -> Floats:
        """Shape (points, measured samples)."""
        these, measured = self._placed(points), self._placed(self.measured)
        nearness = np.exp(-cdist(these, measured, "sqeuclidean") / (2 * _LENGTH**2))
        return np.asarray(self.variance * (1 + these @ measured.T + self.curvature * nearness))

    def variances(self, points: Floats) -> Floats:
        return np.asarray(self.variance * (1 + np.sum(self._placed(points) ** 2, axis=1) + self.curvature))

    def _placed(self, points: Floats) -> Floats:
        return np.asarray((points - self.measured.mean(axis=0)) / self.scales / math.sqrt((len(self.scales) + 1) / 2))


@dataclass(frozen=True, eq=False)
class Account:
    error: SmoothError
    noise: float
    """Its variance."""
    precision: Floats
    """The inverse of the residuals' covariance."""


@dataclass(frozen=True, eq=False)
class Accounts:
    """Every account. Those of one kind share a basis in which their covariances are diagonal."""

    kinds: list[SmoothError]
    transforms: Floats
    """Shape (kinds, samples, samples)."""
    precisions: Floats
    """Shape (kinds, sizes of error and noise, samples)."""
    costs: Floats
    """The part of each score that doesn't depend on the residuals."""
    unit: float

    @classmethod
    def of(cls, error: SmoothError, noise_correlations: Sequence[Floats], unit: float) -> Self:
        """`unit` is the output's deviation."""
        noises, sizes = (each.reshape(-1, 1) ** 2 for each in np.meshgrid(unit * _NOISES, unit * _ERROR_SIZES))
        kinds, transforms, precisions, costs = [], [], [], []
        for correlations in noise_correlations:
            whitener = np.linalg.inv(np.linalg.cholesky(correlations))
            for curvature in _CURVATURES:
                kinds.append(replace(error, curvature=curvature))
                values, vectors = np.linalg.eigh(whitener @ kinds[-1].covariances(error.measured) @ whitener.T)
                variances = noises + sizes * np.maximum(values, 0)
                transforms.append(vectors.T @ whitener)
                precisions.append(1 / variances)
                volumes = np.log(variances).sum(axis=1) - 2 * np.log(np.diag(whitener)).sum()
                costs.append(volumes + _ERROR_COST * (sizes[:, 0] > 0))
        return cls(kinds, np.array(transforms), np.array(precisions), np.concatenate(costs), unit)

    @property
    def only_noise(self) -> Flags:
        """Which accounts have no smooth error."""
        return np.tile(np.repeat(_ERROR_SIZES == 0, len(_NOISES)), len(self.kinds))

    def products(self, columns: Floats) -> Floats:
        """Shape (accounts, columns, columns): their inner products under each account's precision."""
        table, count = self.transforms @ columns, columns.shape[1]
        pairs = (table[..., :, None] * table[..., None, :]).reshape(*table.shape[:2], -1)
        return np.asarray(self.precisions @ pairs).reshape(-1, count, count)

    def scores(self, residuals: Floats) -> Floats:
        return np.asarray(self.products(residuals[:, None])[:, 0, 0] + self.costs)

    def pick(self, number: int) -> Account:
        kind, size, noise = np.unravel_index(number, (len(self.kinds), len(_ERROR_SIZES), len(_NOISES)))
        transform = self.transforms[kind]
        precision = transform.T * self.precisions[kind, size * len(_NOISES) + noise] @ transform
        error = replace(self.kinds[kind], variance=float(self.unit * _ERROR_SIZES[size]) ** 2)
        return Account(error, float(self.unit * _NOISES[noise]) ** 2, precision)
