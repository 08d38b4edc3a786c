"""Estimates the state of a model with hidden signals, by fitting its free run to a record's first rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled
from islands.core.dynamics import Dynamics
from islands.fitting.marquardt import Stopping, levenberg_marquardt

HIDDEN_START_ROWS = 16
"""Further start rows, by default, for a model with hidden signals."""
_SEEN_MOMENTS = 64
_EARLIER_ROWS = 12  # how far before the largest lag the run may begin; the inputs before the record are then fitted
_SPREAD = 0.25  # of a signal's extent, where nothing else says how far its start may lie from the guess
_WIDENING, _LEAST_SPREAD = 1.5, 1e-3  # a new record may start where no training run has been
_PASSES, _DRAWN, _TRIED = 10, 60, 2
_NUDGE, _FAR_LESS = 1e-6, 30
_STOPPING = Stopping(20, tolerance=1e-3, tries=10)
_THREADS = ThreadpoolController()


def seen_moments(simulated: Ints) -> Ints:
    """Of the `simulated` columns of the training runs, those whose states a model keeps."""
    return np.asarray(simulated[np.linspace(0, len(simulated) - 1, _SEEN_MOMENTS).astype(int)])


def seen_states(
    signals: Mapping[str, Floats], depths: Mapping[str, int], simulated: Ints
) -> dict[str, tuple[tuple[float, ...], ...]]:
    """As a model holds them, from its training runs. `depths` has the number of past samples of each simulated one."""
    moments = seen_moments(simulated)
    return {
        name: tuple(tuple(signals[name][moments - lag].tolist()) for lag in range(1, depth + 1))
        for name, depth in depths.items()
    }


def error_sizes(residual: Floats, least: float, unit: float = 1.0) -> tuple[float, float]:
    """One output's, as a model holds them: the RMS of its free run's residual, and of that residual's steps."""
    level, steps = (unit * max(float(np.sqrt(np.mean(each**2))), least) for each in (residual, np.diff(residual)))
    return level, steps


def fitted_run(model: Dynamics[Any], measured: Floats) -> Floats:
    """All signals of the free run that fits some gapless rows best. `measured` has shape (inputs then outputs, rows).

    The result has as many columns, and the run's history in the first of them.
    """
    with np.errstate(all="ignore"), _THREADS.limit(limits=1):
        return _Start(model, measured).fit()


class _Start:
    """A least-squares problem in the state's departures from what is to be expected, in units of their spreads.

    The less the model's error is, the further the rows may pull the state away from that.
    """

    def __init__(self, model: Dynamics[Any], measured: Floats) -> None:
        lag, early = model.largest_lag, min(model.largest_lag, _EARLIER_ROWS)
        self._model, self._early, self._measured = model, early, measured[model.output_rows, lag - early :].copy()
        self._table = model.table(np.hstack([np.repeat(measured[:, :1], early, axis=1), measured]))
        simulated = [sample for sample in model.states if sample.signal not in model.inputs]
        unlogged = [s for s in model.states if s.signal in model.inputs and s.lag > lag - early]
        self._signals, lags = model.places(simulated + unlogged)
        self._columns, self._spreads = lag - lags, np.diag(_SPREAD * model.extents[self._signals])
        # Another output's equation may read a signal further back than its own, whose runs were seen.
        known = [place for place, s in enumerate(simulated) if s.lag <= len(model.seen_states.get(s.signal, ()))]
        if seen := [model.seen_states[simulated[place].signal][simulated[place].lag - 1] for place in known]:
            floor = np.diag((_LEAST_SPREAD * model.extents[self._signals[known]]) ** 2)
            self._spreads[np.ix_(known, known)] = _WIDENING * np.linalg.cholesky(np.atleast_2d(np.cov(seen)) + floor)
            self._table[self._signals[known], self._columns[known]] = np.mean(seen, axis=1)
        if unseen := [model.all_signals.index(name) for name in model.hidden if name not in model.seen_states]:
            self._table[unseen, :lag] = model.held_past(measured[:, 0])[unseen]
        self._least_pull, self._pull = float(model.errors.keys() >= set(model.outputs)), 0.0
        sizes = model.extents[model.output_rows]
        sizes, steps = np.array([model.errors[n] for n in model.outputs]).T if self._least_pull else (sizes, 2 * sizes)
        # A slow residual is the model's own error. Its level then says little of the state, and its steps much.
        self._memory = np.maximum(1 - (steps / sizes) ** 2 / 2, 0.0)
        self._units = np.repeat(np.minimum(steps, sizes)[:, None], self._measured.shape[1], axis=1)
        self._units[:, 0] = sizes

    def fit(self) -> Floats:
        """A curve after a hidden signal gives local minima, so the likeliest of some random starts are tried too."""
        drawn = np.random.default_rng(0).normal(0, 1 / _WIDENING, (_DRAWN, len(self._signals)))
        starts = [np.zeros(len(self._signals)), *drawn[np.argsort(self._rms(drawn), kind="stable")[:_TRIED]]]
        found = np.array([self._descend(start) for start in starts]) if len(self._signals) else np.zeros((1, 0))
        self._pull = max(float(self._rms(found).min()), self._least_pull)
        best = min(found, key=lambda shifts: np.fmin(self.error(shifts, np.inf), np.inf))
        return self._runs(best[None])[: len(self._model.all_signals), self._early :]

    def error(self, shifts: Floats, give_up: float) -> float:
        return float((self._misses(shifts[None]) ** 2).sum() + ((self._pull * shifts) ** 2).sum())

    def normal_matrix(self, shifts: Floats) -> Floats:
        count = len(shifts)
        misses = self._misses(shifts + _NUDGE * np.eye(count + 1, count))
        fitting = np.vstack([(misses[-1] - misses[:-1]) / _NUDGE, misses[-1]])
        pulling = self._pull * np.vstack([np.eye(count), -shifts])
        return np.asarray(fitting @ fitting.T + pulling @ pulling.T)

    def _descend(self, shifts: Floats) -> Floats:
        self._pull = np.inf
        for _ in range(_PASSES):
            if not (pull := max(float(self._rms(shifts[None])[0]), self._least_pull)) < 0.8 * self._pull:
                break
            self._pull = pull
            shifts, _ = levenberg_marquardt(self, shifts, np.zeros(len(shifts)), _STOPPING)
        if self._least_pull or self._measured.size <= len(shifts):
            return shifts
        # The pull itself may be what leaves the error. Noise can't be fitted away, so a far smaller one shows that.
        stalled, self._pull = self._rms(shifts[None])[0], self._pull / _FAR_LESS**2
        freer, _ = levenberg_marquardt(self, shifts, np.zeros(len(shifts)), _STOPPING)
        return self._descend(freer) if 0 < _FAR_LESS * self._rms(freer[None])[0] < stalled else shifts

    def _rms(self, shifts: Floats) -> Floats:
        return np.asarray(np.fmin(np.sqrt(np.mean(self._misses(shifts) ** 2, axis=1)), np.inf))

    def _misses(self, shifts: Floats) -> Floats:
        """A row for each row of `shifts`."""
        simulated = self._runs(shifts)[self._model.output_rows]
        return _scaled_misses(self._measured, simulated, self._model.largest_lag, self._memory, self._units)

    def _runs(self, shifts: Floats) -> Floats:
        """A table with a run for each row of `shifts`, end to end. They all go through one call."""
        moves, lag = self._spreads @ shifts.T, self._model.largest_lag
        table, runs = _moved_copies(self._table, self._signals, self._columns, moves, lag)
        self._model.run(table, runs)
        return table


# A search asks for millions of these few rows, on which NumPy's calls would cost more than the runs.
@compiled
def _moved_copies(table: Floats, rows: Ints, columns: Ints, moves: Floats, lag: int) -> tuple[Floats, Ints]:
    """A copy for each column of `moves`, which is added at the `rows` and `columns`; and each one's (start, stop)."""
    length, count = table.shape[1], moves.shape[1]
    copies, runs = np.empty((len(table), count * length)), np.empty((count, 2), np.int64)
    for copy in range(count):
        first = copy * length
        for row in range(len(table)):
            for k in range(length):
                copies[row, first + k] = table[row, k]
        for i in range(len(rows)):
            copies[rows[i], first + columns[i]] += moves[i, copy]
        runs[copy, 0], runs[copy, 1] = first + lag, first + length
    return copies, runs


@compiled
def _scaled_misses(measured: Floats, simulated: Floats, lag: int, memory: Floats, units: Floats) -> Floats:
    """A row for each run of `simulated`. Each miss loses the share `memory` of the one before it."""
    outputs, rows = measured.shape
    scaled = np.empty((simulated.shape[1] // (lag + rows), outputs * rows))
    for run in range(len(scaled)):
        for output in range(outputs):
            before = 0.0
            for k in range(rows):
                miss = measured[output, k] - simulated[output, run * (lag + rows) + lag + k]
                scaled[run, output * rows + k] = (miss - memory[output] * before) / units[output, k]
                before = miss
    return scaled
