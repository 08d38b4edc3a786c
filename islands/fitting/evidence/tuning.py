"""Chooses the bandwidth, the ridge and the prior's worth by how likely they make the measured samples.

The weights have a normal prior, which the simulated samples update as if they were `worth` measured ones. The score is
-2 ln of the measured samples' likelihood under that, with the weights integrated out and the noise level fitted.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Floats
from islands.fitting.evidence.basis import Basis, whitened_basis
from islands.fitting.evidence.samples import Samples

WIDTHS = (0.0625, 0.25, 1.0, 4.0, 16.0, 64.0, 256.0)  # the widest is close to a low polynomial
_RIDGES = 10.0 ** np.arange(-10, 0.1, 0.5)
_USUAL_WORTH = 50.0
_WORTHS = _USUAL_WORTH * 10.0 ** np.arange(-5, 1.1, 0.5)
# With few samples the score is nearly flat. These tilt it towards a trusted prior and a smooth model.
_DISTRUST_COST, _NARROWNESS_COST = 2.0, 1.5  # for each factor of ten
_FEW_SAMPLES = 40  # a narrow kernel can learn so few by heart
_LEAST_SINGULAR_VALUE = 1e-6
MOST_DIRECTIONS = 150


@dataclass(frozen=True, eq=False)
class Features:
    """The kernel matrix in its singular basis, scaled so that the first direction after the constant has norm 1."""

    basis: Basis
    columns: Floats
    """Shape (samples, directions)."""
    to_weights: Floats
    """Shape (centres, directions)."""


@dataclass(frozen=True, eq=False)
class Tuning:
    score: float
    features: Features
    ridge: float
    worth: float


def tune(
    samples: Samples,
    most_centres: int,
    worth: float | None = None,
    widths: Sequence[float] = WIDTHS,
    least_noise: float = 1e-7,
) -> Tuning:
    """Given a `worth`, only the rest is chosen. Noise under `least_noise` of the output's deviation counts as that."""
    worths = _WORTHS if worth is None else np.array([worth])
    if not samples.from_prior.any():
        worths = np.zeros(1)
    tilt = _DISTRUST_COST * np.abs(np.log10(worths / _USUAL_WORTH)) if len(worths) > 1 else np.zeros(1)
    narrowness_cost = _NARROWNESS_COST * (1 + _FEW_SAMPLES / np.count_nonzero(~samples.from_prior))
    best = None
    for width in widths:
        features = _features(whitened_basis(samples, width, most_centres), samples.points)
        scores = _scores(features.columns, samples, worths, least_noise)
        scores += tilt[:, None] - narrowness_cost * math.log10(width)
        row, column = np.unravel_index(scores.argmin(), scores.shape)
        if best is None or scores[row, column] < best.score:
            best = Tuning(float(scores[row, column]), features, float(_RIDGES[column]), float(worths[row]))
    assert best is not None
    return best


def triangular(table: Floats) -> Floats:
    """At most as many rows as columns, with the same inner products of columns."""
    return np.ascontiguousarray(np.linalg.qr(table, mode="r"))


def _features(basis: Basis, points: Floats) -> Features:
    left, values, right = np.linalg.svd(basis.shares(points), full_matrices=False)
    unit = values[1] if values[1] > 1e-9 * values[0] else values[0]
    count = min(np.count_nonzero(values > _LEAST_SINGULAR_VALUE * unit), MOST_DIRECTIONS)
    return Features(basis, left[:, :count] * values[:count] / unit, right[:count].T / unit)


def _scores(columns: Floats, samples: Samples, worths: Floats, least_noise: float) -> Floats:
    """Shape (worths, ridges)."""
    table = np.column_stack([columns, (samples.targets - samples.targets.mean()) / (samples.targets.std() or 1.0)])
    measured, count = triangular(table[~samples.from_prior]), np.count_nonzero(~samples.from_prior)
    prior = triangular(table[samples.from_prior]) / math.sqrt(max(samples.from_prior.sum(), 1))
    before, scores = _spectrum(prior), []
    for worth in worths:
        squares, volume = _misfit(*_spectrum(np.vstack([measured, math.sqrt(worth) * prior])))
        prior_squares, prior_volume = _misfit(*(worth * part for part in before))
        noise = np.maximum((squares - prior_squares) / count, least_noise**2)
        scores.append(count * np.log(noise) + volume - prior_volume)
    return np.array(scores)


def _spectrum(table: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns' squared singular values, the last column's squared part along each, and its squared rest."""
    left, values, _ = np.linalg.svd(table[:, :-1], full_matrices=False)
    parts = left.T @ table[:, -1]
    return values**2, parts**2, np.sum((table[:, -1] - left @ parts) ** 2)


def _misfit(squared_values: Floats, squared_parts: Floats, rest: Floats) -> tuple[Floats, Floats]:
    """For each ridge, the least penalised squared error, and ln det of the normal matrix over the ridge."""
    gains = squared_values / _RIDGES[:, None]
    return rest + np.sum(squared_parts / (1 + gains), axis=1), np.log1p(gains).sum(axis=1)
