"""The kernel's centres, metric and bandwidth."""

import math
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled, compiled_lean
from islands.fitting.evidence.samples import Samples

_LEAST_VARIANCE = 1e-3  # of a direction in which standardised regressors hardly differ


@compiled_lean
def _fill_shares(place: Floats, centres: Floats, shares: Floats) -> None:
    """Each centre's exp(-squared distance), divided by their sum."""
    least = np.inf
    for c in range(len(shares)):
        shares[c] = 0.0
        for axis in range(len(place)):
            shares[c] += (place[axis] - centres[c, axis]) ** 2
        least = min(least, shares[c])
    total = 0.0
    for c in range(len(shares)):
        # Without the least distance, a far point would give 0/0.
        shares[c] = math.exp(least - shares[c])
        total += shares[c]
    for c in range(len(shares)):
        shares[c] /= total


@compiled
def _shares(places: Floats, centres: Floats) -> Floats:
    shares = np.empty((len(places), len(centres)))
    for row in range(len(places)):
        _fill_shares(places[row], centres, shares[row])
    return shares


@dataclass(frozen=True, eq=False)
class Basis:
    """The squared distance of a point x from a centre c is |(x - c) metric|^2 / bandwidth."""

    centres: Floats
    metric: Floats
    bandwidth: float

    def shares(self, points: Floats) -> Floats:
        """Shape (points, centres). Each row sums to 1."""
        return _shares(self.place(points), self.place(self.centres))

    def place(self, points: Floats) -> Floats:
        """In coordinates where that distance is the plain one. The sum is our own, so no BLAS library affects it."""
        offsets = (points - self.centres[0]) / math.sqrt(self.bandwidth)
        return np.ascontiguousarray(np.einsum("pi,ij->pj", offsets, self.metric))


def whitened_basis(samples: Samples, width: float, most_centres: int) -> Basis:
    """It depends on neither units nor origins. `width` is the bandwidth for each regressor."""
    points = samples.points
    gains = np.divide(1, points.std(axis=0), out=np.zeros(points.shape[1]), where=np.ptp(points, axis=0) > 0)
    standard = (points - points.mean(axis=0)) * gains
    variances, directions = np.linalg.eigh(standard.T @ standard / len(points))
    metric = gains[:, None] * directions / np.sqrt(variances + _LEAST_VARIANCE)
    return Basis(_centres(samples, most_centres), metric, width * max(int(np.count_nonzero(gains)), 1))


def paper_basis(samples: Samples, most_centres: int) -> Basis:
    """The bandwidth is the largest gap between the centres' sorted squared norms."""
    centres = _centres(samples, most_centres)
    gap = np.diff(np.sort(np.sum(centres**2, axis=1))).max()
    return Basis(centres, np.eye(centres.shape[1]), float(gap) or 1.0)


def _centres(samples: Samples, most: int) -> Floats:
    """Evenly spaced. Neither the measured nor the simulated samples can crowd out the others."""
    groups = sorted((samples.points[~samples.from_prior], samples.points[samples.from_prior]), key=len)
    fewer = min(len(groups[0]), most // 2)
    counts = fewer, min(len(groups[1]), most - fewer)
    return np.vstack([group[np.arange(n) * len(group) // max(n, 1)] for group, n in zip(groups, counts, strict=True)])
