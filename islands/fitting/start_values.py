"""Estimates any model's state from a record's first rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.dynamics import Dynamics
from islands.core.expressions import Sample
from islands.fitting.kalman import filter_deviations
from islands.fitting.marquardt import Stopping, levenberg_marquardt, normal_by_differences

# Variances of (what disturbs the plant, the sensor's noise). The first trusts the last measurements, and the last
# trusts the model.
_NOISE_SPLITS = ((1.0, 0.0), (1.0, 0.1), *((10.0**-power, 1.0) for power in (0, 1, 2, 3, 4, 6)), (0.0, 1.0))
_ROUNDING = 1e-11  # of an output's extent
_HIDDEN_SPREAD = 0.25  # of a hidden signal's extent: how far its start may be expected to lie from rest
_VAGUE = 1e4  # the variance of a hidden start value, beside the noise
_PASSES, _DRAWN_STARTS, _TRIED_STARTS = 10, 30, 2
_VALUES_AT_ONCE = 2**21


def estimate_past(model: Dynamics[Any], measured: Floats) -> Floats:
    """The model's past at the end of some gapless rows, of shape (inputs then outputs, largest lag or more).

    The model runs through the rows, corrected by each measured output. Hidden signals start where that fits best.
    A Kalman filter about this run then takes the sensor's noise out of the state.
    """
    lag, rows = model.largest_lag, measured.shape[1]
    if not lag:
        return np.empty((len(model.all_signals), 0))
    table = model.table(measured)
    if model.hidden:
        warming = model.table(np.hstack([model.held_past(measured[:, 0]), table[: len(model.all_signals), :lag]]))
        model.run_corrected(warming, lag)
        table[:, :lag] = warming[:, lag:]
    past = table[: len(model.all_signals), rows - lag :]
    states = [sample for sample in model.states if sample.signal not in model.inputs]
    if rows > lag and states:
        with np.errstate(all="ignore"):
            residuals = _HiddenStart(model, table).fit()
            signals, lags = model.places(states)
            past[signals, lag - lags] += _deviations(model, table, residuals, states)
    return past.copy()


class _HiddenStart:
    """The least-squares problem of the hidden signals' first values, in units of their extents.

    They are drawn towards their first guess, the more weakly the better the model fits.
    """

    def __init__(self, model: Dynamics[Any], table: Floats) -> None:
        self._model, self._table = model, table
        self._signals, lags = model.places([sample for sample in model.states if sample.signal in model.hidden])
        self._columns = model.largest_lag - lags
        self._guess = table[self._signals, self._columns]
        self._pull = 0.0

    def fit(self) -> Floats:
        """Leaves the corrected run in the table. Returns its residuals over the extents, of shape (outputs, rows)."""
        if not len(self._guess):
            return self._misses(self._guess)
        # A curve after a hidden signal gives local minima, so the likeliest of some random starts are tried too.
        drawn = np.random.default_rng(0).normal(0, _HIDDEN_SPREAD, (_DRAWN_STARTS, len(self._model.all_signals)))
        starts = [np.zeros(len(self._guess)), *sorted(drawn[:, self._signals], key=self._rms)[:_TRIED_STARTS]]
        return self._misses(min(map(self._descend, starts), key=self._rms))

    def _descend(self, shifts: Floats) -> Floats:
        self._pull = np.inf
        for _ in range(_PASSES):
            if not (pull := self._rms(shifts) / _HIDDEN_SPREAD) < 0.8 * self._pull:
                break
            self._pull = pull
            shifts, _ = levenberg_marquardt(self, shifts, np.zeros(len(shifts)), Stopping(20))
        return shifts

    def _rms(self, shifts: Floats) -> float:
        return float(np.nan_to_num(np.sqrt(np.mean(self._misses(shifts) ** 2)), nan=np.inf, posinf=np.inf))

    def error(self, shifts: Floats, give_up: float) -> float:
        return float(np.sum(self.residuals(shifts) ** 2))

    def normal_matrix(self, shifts: Floats) -> Floats:
        return normal_by_differences(self, shifts, np.ones(len(shifts)))

    def residuals(self, shifts: Floats) -> Floats:
        return np.append(self._misses(shifts), self._pull * shifts)

    def _misses(self, shifts: Floats) -> Floats:
        model, table = self._model, self._table
        table[self._signals, self._columns] = self._guess + shifts * model.extents[self._signals]
        misses = table[model.output_rows] - model.run_corrected(table, model.largest_lag)[0]
        return misses[:, model.largest_lag :] / model.extents[model.output_rows, None]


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
