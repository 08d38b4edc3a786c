"""Simulated logs of linear plants, and what a test reads from their models."""

import numpy as np
from scipy.signal import lfilter

from islands import FitSettings, Record, fit_narx


def fit(u, y, **settings):
    return fit_narx(
        [Record({"u": u, "y": y})], ["u"], ["y"], FitSettings(**{"generations": 10, "islands": 2} | settings)
    )


def lag(u, pole, gain, delay):
    return lfilter(np.append(np.zeros(delay), gain * (1 - pole)), [1, -pole], u)


def held(generator, rows, hold):
    return np.repeat(generator.uniform(-1, 1, -(-rows // hold)), hold)[:rows]


def pi_loop(set_point, disturbance, pole=0.85, gain=1.5, delay=4, caution=1):
    """The input and the output under PI control."""
    u, y, x, integral = np.zeros(len(set_point)), np.zeros(len(set_point)), 0.0, 0.0
    for k, wanted in enumerate(set_point):
        x = pole * x + gain * (1 - pole) * (u[k - delay] if k >= delay else 0)
        y[k] = x + disturbance[k]
        integral += 0.06 * (wanted - y[k])
        u[k] = (0.4 * (wanted - y[k]) + integral) / caution
    return u, y


def drifting(generator, rows, wander, noise):
    return np.cumsum(generator.normal(0, wander, rows)) + generator.normal(0, noise, rows)


def names(model):
    return {term.name for term in model.equations[0].terms} - {"1"}


def lags_read(model):
    return {(sample.signal, sample.lag) for sample in model.reads}


def step_response(model, rows, rest=0.0, size=1.0):
    """For each unit of the step. Returned with the output before it."""
    wait = model.largest_lag + 5 * rows
    u = rest + size * (np.arange(wait + rows) >= wait)
    y = model.simulate_from(np.array([rest, np.mean(model.ranges["y"])]), Record({"u": u}))["y"]
    return (y[wait:] - y[wait - 1]) / size, y[wait - 1]
