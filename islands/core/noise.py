"""The noise that is added to a model's free run: drift, a coloured disturbance, or a sensor's white noise."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled, compiled_lean, generic_lean


class Noise(NamedTuple):
    """e[k] = first * e[k-1] + second * e[k-2] + w[k] + smoothing * w[k-1], where w is white.

    A drift under a noisy sensor has `first` near 1 and `smoothing` near -1.
    """

    first: float = 0.0
    second: float = 0.0
    smoothing: float = 0.0

    def spelled(self, output: str, form: str) -> str:
        named = zip(self, ("e[k-1]", "e[k-2]", "w[k-1]"), strict=True)
        terms = "".join(f" {'-' if value < 0 else '+'} {abs(value):{form}}*{name}" for value, name in named if value)
        return f"Noise on {output}" + (f", with w white: e[k] = w[k]{terms}" if terms else ": white")


class NoiseFilter:
    """Follows the noise one sample at a time."""

    def __init__(self, noise: Noise) -> None:
        self._noise, self._memory = noise, (0.0, 0.0, 0.0)

    def advance(self, value: float | None) -> float:
        """What this sample's e was expected to be. Its `value` is then taken in, if it is known."""
        expected = _expected(self._noise, *self._memory)
        surprise = 0.0 if value is None else value - expected
        self._memory = expected + surprise, self._memory[0], surprise
        return expected


@generic_lean
def _expected(noise: Noise, last: float, before: float, surprise: float) -> float:
    return noise.first * last + noise.second * before + noise.smoothing * surprise


@compiled_lean
def whiten(noise: Noise, residual: Floats, observed: Floats, white: Floats) -> None:
    """Fill in w from e, which starts at zero. Where `observed` is 0, e is not known and w is taken as zero."""
    last = before = surprise = 0.0
    for k in range(len(white)):
        expected = _expected(noise, last, before, surprise)
        surprise = white[k] = observed[k] * (residual[k] - expected)
        last, before = expected + surprise, last


@compiled
def forecast(noise: Noise, residual: Floats, steps: int) -> Floats:
    """Each entry of e from those up to `steps` before it. NaN marks one that is not known."""
    # The forecast is linear in the last e, the one before it and the last w.
    share, next_share = 1.0, 0.0
    for _ in range(steps - 1):
        share, next_share = noise.first * share + noise.second * next_share, share
    result = np.zeros(len(residual))
    last = before = surprise = 0.0
    for k in range(len(residual)):
        expected = _expected(noise, last, before, surprise)
        if k + steps - 1 < len(result):
            result[k + steps - 1] = share * expected + next_share * noise.second * last
        surprise = 0.0 if np.isnan(residual[k]) else residual[k] - expected
        last, before = expected + surprise, last
    return result
