"""Whether a residual is nothing but noise."""

import numpy as np

from islands.core.arrays import Floats
from islands.fitting.choice.rules import STEADY, WHITE
from islands.fitting.correlation import correlation_length


def is_only_noise(residual: Floats, least_error: float) -> bool:
    """It is white, and so is its size. A model's own error comes in bursts, wherever the plant does what it lacks."""
    if np.abs(residual).max() <= 10 * least_error:
        return True
    return correlation_length(residual, 0.0) < WHITE and is_steady(residual)


def is_steady(residual: Floats) -> bool:
    """Whether its size comes in no bursts."""
    return correlation_length(np.abs(residual) - np.abs(residual).mean(), 0.0) < STEADY
