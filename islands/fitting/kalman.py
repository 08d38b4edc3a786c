"""A Kalman filter for a state's small deviations from a known run."""

import math

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled
from islands.fitting.cholesky import dot


@compiled
def filter_deviations(
    slopes: Floats,
    residuals: Floats,
    sources: Ints,
    state: Floats,
    covariance: Floats,
    disturbance: float,
    noise: float,
) -> tuple[float, float]:
    """Update the `state` and its `covariance` in place, row by row. The run's outputs are the measured ones.

    `slopes` has shape (rows, new samples, states), and the outputs are the first new samples. `residuals` has the
    measured less the predicted outputs, with shape (rows, outputs). Each entry of the next state is the entry of the
    state and the new samples, end to end, that `sources` names. `disturbance` is the variance of what enters each
    output's equation, and `noise` that of its sensor.

    Returns the sum of the squared innovations over their variances, and that of the variances' logarithms.
    """
    size, new = len(state), slopes.shape[1]
    mean, spread, gains = np.empty(size + new), np.empty((size + new, size + new)), np.empty(size + new)
    squares = volume = 0.0
    for k in range(len(slopes)):
        for i in range(size):
            mean[i] = state[i]
            for j in range(size):
                spread[i, j] = covariance[i, j]
        for e in range(new):
            mean[size + e] = dot(slopes[k, e], state)
            for i in range(size):
                spread[size + e, i] = spread[i, size + e] = dot(slopes[k, e], covariance[i])
            for other in range(e + 1):
                spread[size + e, size + other] = spread[size + other, size + e] = dot(
                    slopes[k, other], spread[size + e]
                )
        for output in range(residuals.shape[1]):
            mean[size + output] -= residuals[k, output]
            spread[size + output, size + output] += disturbance
        for at in range(size, size + residuals.shape[1]):
            innovation, variance = -mean[at], spread[at, at] + noise
            squares, volume = squares + innovation**2 / variance, volume + math.log(variance)
            for i in range(len(mean)):
                gains[i] = spread[at, i] / math.sqrt(variance)
            for i in range(len(mean)):
                mean[i] += gains[i] * innovation / math.sqrt(variance)
                for j in range(len(mean)):
                    spread[i, j] -= gains[i] * gains[j]
        for i in range(size):
            state[i] = mean[sources[i]]
            for j in range(size):
                covariance[i, j] = spread[sources[i], sources[j]]
    return squares, volume
