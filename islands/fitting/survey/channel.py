"""One input's linear effect on one output: a gain, a dead time, and a lag of first or second order."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline
from islands.fitting.cholesky import dot
from islands.fitting.marquardt import Stopping, hold_at_bounds, levenberg_marquardt, move_within, normal_by_differences
from islands.fitting.noise import HIGHEST_NOISE, LOWEST_NOISE, noise_at, whiten_spans

# The parameters. The lag is 1 / (1 + T s + (S s)^2), where T and S are stored as logarithms. START and SLOPE move the
# first span's start. The last three are the noise's.
LEVEL, GAIN, DELAY, LOG_T, LOG_S, START, SLOPE, NOISE = range(8)
PARAMETERS = NOISE + 3
REST_BEFORE_ROWS = 10  # whose mean stands for an input before its record began
_LOWEST = np.append([-np.inf, -np.inf, 1.0, -3.0, -1.2, -np.inf, -np.inf], LOWEST_NOISE)
_HIGHEST = np.append([np.inf, np.inf, np.inf, 14.0, 14.0, np.inf, np.inf], HIGHEST_NOISE)


class Channel(NamedTuple):
    """The least-squares problem of the whitened residual. The signals have about unit size."""

    source: Floats
    target: Floats
    observed: Floats
    spans: Ints
    order: int
    longest: int  # the most delay; the least is 1, since a controller's reply comes in the same sample
    lead_in: int  # the rows at the start of each span that only supply the source's past

    def residuals(self, parameters: Floats) -> Floats:
        return _whitened(self, parameters)

    def error(self, parameters: Floats, give_up: float) -> float:
        move_within(parameters, _LOWEST, _highest(self))
        white = _whitened(self, parameters)
        return dot(white, white)

    def normal_matrix(self, parameters: Floats) -> Floats:
        free = np.ones(PARAMETERS)
        free[LOG_S] = free[SLOPE] = self.order - 1
        return hold_at_bounds(normal_by_differences(self, parameters, free), parameters, _LOWEST, _highest(self))


@compiled
def _highest(channel: Channel) -> Floats:
    highest = _HIGHEST.copy()
    highest[DELAY] = channel.longest
    return highest


@compiled_inline
def feedback_of(parameters: Floats, order: int) -> tuple[float, float]:
    """The coefficients of the response's last two samples."""
    lag = math.exp(parameters[LOG_T])
    if order == 1:
        return math.exp(-1 / lag), 0.0
    squared = math.exp(2 * parameters[LOG_S])
    root = cmath.sqrt(lag**2 - 4 * squared)
    one, other = cmath.exp(-2 / (lag + root)), cmath.exp(-(lag + root) / (2 * squared))
    return (one + other).real, -(one * other).real


@compiled
def lag_response(
    source: Floats, gain: float, delay: float, first: float, second: float, last: float, before: float, begin: int
) -> Floats:
    """From row `begin` on, after the two values before it.

    A fraction of a delay lies on the line between two samples.
    """
    whole, weight, earlier = int(delay), gain * (1 - first - second), source[:REST_BEFORE_ROWS].mean()
    result, part = np.full(len(source), last), delay - whole
    for k in range(begin, len(source)):
        newer = source[k - whole] if k >= whole else earlier
        older = source[k - whole - 1] if k > whole else earlier
        last, before = first * last + (second * before + weight * (newer + part * (older - newer))), last
        result[k] = last
    return result


@compiled
def response(channel: Channel, parameters: Floats) -> Floats:
    """With its level. Each span starts at rest on the target's first value that counts."""
    (first, second), delay = feedback_of(parameters, channel.order), parameters[DELAY]
    result = np.empty(len(channel.source))
    for span in range(len(channel.spans)):
        start, stop = channel.spans[span, 0], channel.spans[span, 1]
        last = (
            channel.target[min(start + channel.lead_in, stop - 1)] - parameters[LEVEL] + parameters[START] * (span == 0)
        )
        before = last - parameters[SLOPE] * (span == 0) * math.sqrt(max(1 - first - second, 0.0))
        part = lag_response(
            channel.source[start:stop], parameters[GAIN], delay, first, second, last, before, channel.lead_in
        )
        for k in range(len(part)):
            result[start + k] = part[k] + parameters[LEVEL]
    return result


@compiled
def _whitened(channel: Channel, parameters: Floats) -> Floats:
    residual = response(channel, parameters)
    for k in range(len(residual)):
        residual[k] = channel.target[k] - residual[k]
    whiten_spans(noise_at(parameters[NOISE:]), residual, channel.observed, channel.spans, residual)
    return residual


@compiled
def fit_channel(channel: Channel, start: Floats) -> tuple[Floats, float]:
    """The parameters, and the sum of squares of the whitened residual."""
    return levenberg_marquardt(
        channel, start, np.zeros(PARAMETERS), Stopping(40, 0.0, np.inf, 0.1 / len(channel.source), 1e-3, 7)
    )
