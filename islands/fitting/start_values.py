"""Estimates any model's state from a record's first rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.dynamics import Dynamics
from islands.core.expressions import Sample
from islands.fitting.hidden_start import fitted_run
from islands.fitting.kalman import filter_deviations

# Variances of (what disturbs the plant, the sensor's noise). The first trusts the last measurements, and the last
# trusts the model.
_NOISE_SPLITS = ((1.0, 0.0), (1.0, 0.1), *((10.0**-power, 1.0) for power in (0, 1, 2, 3, 4, 6)), (0.0, 1.0))
_ROUNDING = 1e-11  # of an output's extent
_VAGUE = 1e4  # the variance of a hidden start value, beside the noise
_FITTED_ROWS = 300
_VALUES_AT_ONCE = 2**21


def estimate_past(model: Dynamics[Any], measured: Floats) -> Floats:
    """The model's past at the end of some gapless rows, of shape (inputs then outputs, largest lag or more).

    Hidden signals start where the free run fits the rows best. If the model knows its own error, that run's end is the
    state. Otherwise it runs through the rows, corrected by each measured output, and a Kalman filter about this run
    takes the sensor's noise out of the state.
    """
    lag, rows, count = model.largest_lag, measured.shape[1], len(model.all_signals)
    if not lag:
        return np.empty((count, 0))
    if model.hidden and model.errors.keys() >= set(model.outputs):
        past = fitted_run(model, measured[:, -lag - _FITTED_ROWS :])[:, -lag:]
        past[: len(model.inputs)] = measured[: len(model.inputs), -lag:]
        return past.copy()
    table = model.table(measured)
    if model.hidden and rows == lag:  # as in exported code
        warming = model.table(np.hstack([model.held_past(measured[:, 0]), table[:count]]))
        model.run_corrected(warming, lag)
        table = warming[:, lag:]
    elif model.hidden:
        table[len(measured) : count, :lag] = fitted_run(model, measured[:, : lag + _FITTED_ROWS])[len(measured) :, :lag]
    past = table[:count, rows - lag :]
    states = [sample for sample in model.states if sample.signal not in model.inputs]
    if rows > lag and states:
        with np.errstate(all="ignore"):
            misses = table[model.output_rows] - model.run_corrected(table, lag)[0]
            signals, lags = model.places(states)
            residuals = misses[:, lag:] / model.extents[model.output_rows, None]
            past[signals, lag - lags] += _deviations(model, table, residuals, states)
    return past.copy()


def _deviations(model: Dynamics[Any], table: Floats, residuals: Floats, states: Sequence[Sample]) -> Floats:
    """Of the states from the end of the corrected run.

    Nobody has said whether the residual is the sensor's noise or a disturbance of the plant. So a filter runs for each
    split between them, and counts by how likely it makes the rows.
    """
    noise = np.sqrt(np.mean(residuals**2, axis=1))
    if not _ROUNDING < noise.max() < np.inf:
        return np.zeros(len(states))
    units = model.extents * noise.max()
    units[model.output_rows] *= (noise := np.maximum(noise, 1e-4 * noise.max())) / noise.max()
    signals, lags = model.places(states)
    sources = np.where(lags > 1, np.arange(len(states)) - 1, len(states) + signals - len(model.inputs))
    is_hidden = signals >= len(model.signal_names)
    means = np.zeros((len(_NOISE_SPLITS), len(states)))
    covariances = [np.diag(np.where(is_hidden, _VAGUE, sensor)) for _, sensor in _NOISE_SPLITS]
    windows = np.lib.stride_tricks.sliding_window_view(table[: len(units)], model.largest_lag + 1, axis=1)
    sums, piece = np.zeros((len(_NOISE_SPLITS), 2)), max(_VALUES_AT_ONCE // windows[:, 0].size, 1)
    for first in range(0, residuals.shape[1], piece):
        slopes = _slopes(model, windows[:, first : first + piece].transpose(1, 0, 2), states, units)
        scaled = np.ascontiguousarray(residuals[:, first : first + piece].T / noise)
        for total, mean, covariance, split in zip(sums, means, covariances, _NOISE_SPLITS, strict=True):
            total += filter_deviations(slopes, scaled, sources, mean, covariance, *split)
    # The noise's size is fitted, so only its split is left.
    scores = residuals.size * np.log(sums[:, 0]) + sums[:, 1]
    if not (usable := np.isfinite(scores)).any():
        return np.zeros(len(states))
    likelihoods = np.exp((scores[usable].min() - scores[usable]) / 2)
    return np.asarray(np.average(means[usable], axis=0, weights=likelihoods) * units[signals])


def _slopes(model: Dynamics[Any], windows: Floats, states: Sequence[Sample], units: Floats) -> Floats:
    """Shape (windows, simulated signals, states). They are taken across the noise's width, which smooths a jump."""
    slopes, read = np.zeros((len(windows), len(units[model.simulated_rows]), len(states))), set(model.reads)
    for place, (sample, signal, lag) in enumerate(zip(states, *model.places(states), strict=True)):
        for sign in (1, -1) if sample in read else ():
            moved = windows.copy()
            moved[:, signal, -1 - lag] += sign * units[signal]
            slopes[:, :, place] += sign * model.next_samples(moved) / (2 * units[model.simulated_rows])
    return slopes
