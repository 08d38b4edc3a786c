"""What noise a residual holds, and whether it is nothing else."""

import math

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.core.noise import Noise
from islands.core.training import Training
from islands.fitting.choice.rules import STEADY, WHITE
from islands.fitting.correlation import correlation_length
from islands.fitting.noise import fit_noise

NOISE_ROUNDS = 3
"""How often a plant and its noise are fitted in turn."""


def is_only_noise(residual: Floats, least_error: float) -> bool:
    """It is white, and so is its size. A model's own error comes in bursts, wherever the plant does what it lacks."""
    if np.abs(residual).max() <= 10 * least_error:
        return True
    return correlation_length(residual, 0.0) < WHITE and is_steady(residual)


def is_steady(residual: Floats) -> bool:
    """Whether its size comes in no bursts."""
    return correlation_length(np.abs(residual) - np.abs(residual).mean(), 0.0) < STEADY


def noise_of(residual: Floats, counted: Flags, training: Training, least_error: float) -> tuple[Noise, float]:
    """The noise model of a weighted residual, and the RMS that it leaves. Rounding is white."""
    if np.abs(residual).max() <= 10 * least_error:
        return Noise(), least_error
    noise, squares = fit_noise(residual, counted.astype(np.float64), training.spans + np.array([training.lag, 0]))
    return noise, max(math.sqrt(squares / training.weights.sum()), least_error)
