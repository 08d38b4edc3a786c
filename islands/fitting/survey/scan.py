"""Scores every dead time at once, for a grid of lags."""

import math

import numpy as np

from islands.core.arrays import Floats
from islands.core.noise import Noise
from islands.fitting.noise import parameters_of, whiten_spans
from islands.fitting.survey.channel import (
    DELAY,
    GAIN,
    LEVEL,
    LOG_S,
    LOG_T,
    NOISE,
    PARAMETERS,
    REST_BEFORE_ROWS,
    Channel,
    response,
)

_STEP = 2.5  # between the grid's time constants
_DAMPINGS = {1: (1.0,), 2: (1.0, 0.3)}


def scan(channel: Channel, noise: Noise) -> tuple[float, Floats]:
    """The share of the whitened target that the best dead time and lag explain, and their parameters."""
    rows = len(channel.target)
    size, target = 1 << (rows + channel.longest).bit_length(), _whitened(channel, noise, channel.target)
    target -= channel.observed * target.sum() / channel.observed.sum()
    spectrum, best, chosen = np.fft.rfft(target, size), -1.0, np.zeros(PARAMETERS)
    moves = channel.source - channel.source[:REST_BEFORE_ROWS].mean()
    at_rest = channel._replace(source=moves, target=np.zeros(rows), lead_in=0)
    delays = np.arange(1, channel.longest + 1)
    for log_time in np.arange(-0.5, math.log(rows), math.log(_STEP)):
        for damping in _DAMPINGS[channel.order]:
            parameters = np.zeros(PARAMETERS)
            parameters[[GAIN, DELAY, LOG_T, LOG_S]] = 1.0, 1.0, log_time + math.log(2 * damping), log_time
            column = _whitened(at_rest._replace(observed=np.ones(rows)), noise, response(at_rest, parameters))
            products = np.fft.irfft(spectrum * np.fft.rfft(column, size).conj(), size)[: channel.longest]
            energies = np.cumsum(column**2)[rows - delays] - np.cumsum(column)[rows - delays] ** 2 / rows
            gains = products / np.maximum(energies, 1e-9 * energies.max() + 1e-300)
            if (explained := gains * products).max() > best:
                best, chosen = float(explained.max()), parameters
                chosen[[GAIN, DELAY]] = gains[explained.argmax()], delays[explained.argmax()]
    chosen[NOISE:] = parameters_of(noise)
    chosen[LEVEL] = np.mean(channel.target - response(channel._replace(target=chosen[GAIN] * channel.source), chosen))
    return best / (float(np.sum(target**2)) or 1.0), chosen


def _whitened(channel: Channel, noise: Noise, signal: Floats) -> Floats:
    """From each span's first value, so that a level is no shock."""
    firsts = np.minimum(channel.spans[:, 0] + channel.lead_in, channel.spans[:, 1] - 1)
    white = signal - np.repeat(signal[firsts], np.diff(channel.spans)[:, 0])
    whiten_spans(noise, white, channel.observed, channel.spans, white)
    return white
