"""Fits the noise model of a residual."""

import math
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline, compiled_lean
from islands.core.noise import Noise, whiten
from islands.fitting.cholesky import dot
from islands.fitting.marquardt import Stopping, hold_at_bounds, levenberg_marquardt, move_within, normal_by_differences

_MOST_SMOOTHING = 0.998  # at 1, whitening would never forget its start
LOWEST_NOISE, HIGHEST_NOISE = np.array([-1.0, -1.0, -_MOST_SMOOTHING]), np.array([1.0, 1.0, _MOST_SMOOTHING])
"""Of a noise's parameters. Within them, whitening can undo it and it doesn't grow exponentially."""
_DRIFT = 0.99, 0.0, -0.8


@compiled_inline
def noise_at(parameters: Floats) -> Noise:
    """They are its two partial autocorrelations and its smoothing, since each of those has bounds of its own."""
    return Noise(parameters[0] * (1 - parameters[1]), parameters[1], parameters[2])


def parameters_of(noise: Noise) -> tuple[float, float, float]:
    return noise.first / ((1 - noise.second) or 1.0), noise.second, noise.smoothing


@compiled_lean
def whiten_spans(noise: Noise, residual: Floats, observed: Floats, spans: Ints, white: Floats) -> None:
    for span in range(len(spans)):
        start, stop = spans[span, 0], spans[span, 1]
        whiten(noise, residual[start:stop], observed[start:stop], white[start:stop])


class _Problem(NamedTuple):
    residual: Floats
    observed: Floats
    spans: Ints
    free: Floats  # 1 for each coefficient that the model has

    def residuals(self, parameters: Floats) -> Floats:
        return _whitened(self.residual, self.observed, self.spans, parameters * self.free)

    def error(self, parameters: Floats, give_up: float) -> float:
        move_within(parameters, LOWEST_NOISE, HIGHEST_NOISE)
        white = self.residuals(parameters)
        return dot(white, white)

    def normal_matrix(self, parameters: Floats) -> Floats:
        normal = normal_by_differences(self, parameters, self.free)
        return hold_at_bounds(normal, parameters, LOWEST_NOISE, HIGHEST_NOISE)


@compiled
def _whitened(residual: Floats, observed: Floats, spans: Ints, parameters: Floats) -> Floats:
    white = np.zeros(len(residual))
    whiten_spans(noise_at(parameters), residual, observed, spans, white)
    return white


@compiled
def _descend(problem: _Problem, start: Floats) -> tuple[Floats, float]:
    return levenberg_marquardt(problem, start, np.zeros(3), Stopping(30, 0.0, np.inf, 1e-5, 1e-4, 7))


def fit_noise(residual: Floats, observed: Floats, spans: Ints) -> tuple[Noise, float]:
    """The simplest noise model that the data support, by BIC, and the sum of squares of the whitened residual.

    `observed` is 1 in the rows that count, and `spans` has the (start, stop) of each stretch.
    """
    rows, best, squares = observed.sum(), Noise(), dot(residual * observed, residual)
    if not 0 < squares < math.inf:
        return best, squares
    least, found = rows * math.log(squares), np.zeros(3)
    for free, start in (((1, 0, 0), None), ((1, 0, 1), _DRIFT), ((1, 1, 1), None)):
        problem = _Problem(np.array(residual), np.array(observed), np.array(spans), np.array(free, np.float64))
        found, error = _descend(problem, np.array(start) if start else found)
        if (score := rows * math.log(max(error, 1e-300)) + sum(free) * math.log(rows)) < least:
            least, best, squares = score, noise_at(found), error
    return best, squares
