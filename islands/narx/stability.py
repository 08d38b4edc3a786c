"""Whether an equation stays sound away from the one trajectory that it was fitted on."""

import math
from collections.abc import Sequence
from itertools import product
from typing import Literal

import numpy as np

from islands.core.arrays import Floats
from islands.core.training import Training
from islands.narx.equation import Equation
from islands.narx.series import compute_series
from islands.narx.simulation import Program, assemble, run_free

_LARGER = 1.3  # the inputs, about their means
_ROOM = 10.0  # extents of the output beyond its range: enough for an integrator's drift
_NUDGE = 0.02  # of the output's extent
_LARGER_SPIKE = 2.0
_OUTLYING = 8.0  # times the median: beyond normal noise, which the short runs of every fit already weigh
_MOST_GROWTH = 1.5  # an integrator keeps a nudge as it is
_STARTS = 16
_START_ROWS = 50
_PIECES = 12

Verdict = Literal["sound", "fragile", "unstable"]
"""A fragile equation is stable along the data, and runs away on the larger inputs."""


class StressTest:
    """Free runs on larger, reversed and reordered inputs, from many disturbed starts, and from a nudged one."""

    def __init__(self, training: Training, outputs: Sequence[str]) -> None:
        self.names, self.lag = training.names, training.lag
        self._simulated = [training.names.index(name) for name in outputs]
        signals = np.array(training.signals)
        low, high = signals.min(axis=1), signals.max(axis=1)
        self._extent = (high - low)[self._simulated]
        self._bounds = np.column_stack([low - _ROOM * (high - low), high + _ROOM * (high - low)])[self._simulated]
        start, stop = training.spans[np.diff(training.spans).argmax()]
        self._longest = signals[:, start:stop].copy()
        self._driven, self._starts = self._driven_runs(signals), self._disturbed_starts(training)
        self.rows = sum(run.shape[1] for run in self._driven + self._starts) + 2 * self._longest.shape[1]

    def verdict(self, equations: Sequence[Equation]) -> Verdict:
        """The equations are those of the outputs, in order. Any other output is taken as measured."""
        program, coefficients = assemble(equations, self.names)
        if not len(program.fed_back):
            return "sound"
        if not self._survives(program, coefficients, self._starts) or not self._forgets_nudge(program, coefficients):
            return "unstable"
        return "sound" if self._survives(program, coefficients, self._driven) else "fragile"

    def spike_cost(self, equation: Equation) -> float:
        """The summed squared error that an outlier like the data's worst causes as a start value, on average.

        It is infinite if a larger one diverges. This takes hundreds of runs, so it is for finalists alone.
        """
        program, coefficients = assemble([equation], self.names)
        usual = self._simulate(program, coefficients, self._longest)
        if usual is None or not len(program.fed_back) or usual.shape[1] < 3:
            return math.inf if usual is None else 0.0
        roughness = np.abs(np.diff(self._longest[self._simulated] - usual, 2)) / 2
        spike, costs = roughness.max(), []
        if spike < max(_NUDGE * self._extent[0], _OUTLYING * np.median(roughness)):
            return 0.0
        for start in self._starts:
            usual = self._simulate(program, coefficients, start)
            for row, sign in product(range(self.lag - equation.largest_lag, self.lag), (-1, 1)):
                spiked = start.copy()
                spiked[self._simulated, row] += sign * _LARGER_SPIKE * spike
                moved = self._simulate(program, coefficients, spiked)
                if moved is None or usual is None:
                    return math.inf
                costs.append(np.sum((moved - usual)[:, self.lag :] ** 2))
        return float(np.mean(costs)) / _LARGER_SPIKE**2

    def _survives(self, program: Program, coefficients: Floats, runs: list[Floats]) -> bool:
        return all(self._simulate(program, coefficients, run) is not None for run in runs)

    def _forgets_nudge(self, program: Program, coefficients: Floats) -> bool:
        nudged = self._longest.copy()
        nudged[self._simulated] += _NUDGE * self._extent[:, None]
        usual, moved = (self._simulate(program, coefficients, run) for run in (self._longest, nudged))
        if usual is None or moved is None:
            return False
        remaining = np.sqrt(np.mean((moved - usual)[:, -(usual.shape[1] // 3 + 1) :] ** 2, axis=1))
        return bool((remaining <= _MOST_GROWTH * _NUDGE * self._extent).all())

    def _simulate(self, program: Program, coefficients: Floats, run: Floats) -> Floats | None:
        signals, rows = run.copy(), run.shape[1]
        values = compute_series(program.series, signals)
        reached = run_free(program, coefficients, signals, values, self.lag, rows, np.ascontiguousarray(self._bounds))
        return signals[self._simulated] if reached == rows else None

    def _driven_runs(self, signals: Floats) -> list[Floats]:
        mean = signals.mean(axis=1, keepdims=True)
        pieces = np.array_split(signals, _PIECES, axis=1)
        reordered = np.hstack([pieces[5 * i % _PIECES] for i in range(_PIECES)])
        return [mean + _LARGER * (run - mean) for run in (signals, reordered[:, ::-1])]

    def _disturbed_starts(self, training: Training) -> list[Floats]:
        """Each start is disturbed by as much as the output's roughness, which bounds its noise."""
        rows = np.flatnonzero(training.fitted)
        outputs = training.signals[self._simulated]
        noise = np.median(np.abs(np.diff(outputs, 3)), axis=1, keepdims=True) / 3
        generator, runs = np.random.default_rng(0), []
        for first in rows[np.linspace(0, len(rows) - 1, _STARTS, endpoint=False).astype(int)]:
            run = training.signals[:, first - self.lag : first + _START_ROWS].copy()
            disturbance = np.minimum(noise, _NUDGE * self._extent[:, None])
            run[self._simulated] += disturbance * generator.uniform(-1, 1, run[self._simulated].shape)
            runs.append(run)
        return runs
