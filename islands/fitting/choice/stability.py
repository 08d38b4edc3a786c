"""Whether a model stays sound away from the one trajectory that it was fitted on."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.dynamics import Dynamics
from islands.core.training import Training
from islands.fitting.choice.rules import (
    APART,
    LARGER_INPUTS,
    LARGER_SPIKE,
    LONG_RUN,
    MOST_GROWTH,
    NUDGE,
    OUTLYING,
    ROOM,
    SWEEP,
    Rests,
    Stability,
)

_STARTS = 16
_START_ROWS = 50
_PIECES = 12
_MOST_SWEPT_ROWS = 30_000
_RESTING_RUNS = 64


class StressTest:
    """Free runs on larger, reversed and reordered inputs, from many disturbed starts, and from a nudged one.

    It tests models of the given outputs. Their inputs are its own `inputs`, among which the other outputs count.
    """

    def __init__(self, training: Training, outputs: Sequence[str]) -> None:
        self.inputs = tuple(name for name in training.names if name not in outputs)
        self.ranges, self._lag = training.ranges, training.lag
        self._outputs = slice(len(self.inputs), len(training.names))
        signals = training.signals[[training.names.index(name) for name in (*self.inputs, *outputs)]]
        low, high = signals[self._outputs].min(axis=1), signals[self._outputs].max(axis=1)
        self._extent = high - low
        self._bounds = np.column_stack([low - ROOM * self._extent, high + ROOM * self._extent])
        start, stop = training.spans[np.diff(training.spans).argmax()]
        self._training, self._signals, self._longest = training, signals, signals[:, start:stop]
        self._driven, self._starts = _driven_runs(signals), self._disturbed_starts(signals, training)
        self.rows = sum(run.shape[1] for run in self._driven + self._starts) + 2 * self._longest.shape[1]

    def passes(self, model: Dynamics[Any]) -> bool:
        if not _has_feedback(model):
            return True
        if self._simulate(model, self._starts) is None or self.stability(model) != "stable":
            return False
        return self._simulate(model, self._driven) is not None

    def stability(self, model: Dynamics[Any]) -> Stability:
        """By what becomes of a nudge to its start. A chaotic model stays bounded, and yet the nudge grows."""
        nudged = self._longest.copy()
        nudged[self._outputs] += NUDGE * self._extent[:, None]
        if (runs := self._simulate(model, [self._longest, nudged])) is None:
            return "unstable"
        if model.hidden and not self._forgets_hidden_nudge(model, runs[0]):
            return "unstable"
        growth = np.abs(runs[1] - runs[0])[:, -(nudged.shape[1] // 3 + 1) :] / self._extent[:, None]
        if (np.sqrt(np.mean(growth**2, axis=1)) <= MOST_GROWTH * NUDGE).all():
            return "stable"
        return "chaotic" if (np.ptp(growth, axis=1) > 0.9 * growth.max(axis=1)).any() else "unstable"

    def excursions(self, model: Dynamics[Any]) -> list[float]:
        """By how many extents its outputs leave their ranges in each of three long runs that follow the record."""
        return [self._excursion(model, each) for each in self._sequels]

    def rests(self, model: Dynamics[Any]) -> Rests:
        """For one output: at how many levels it comes to rest, if the inputs are held from many moments of the record.

        They are held at their extremes, where friction and hysteresis have forgotten the past.
        """
        record, extremes = _table(model, self._longest), np.unique(self._extremes[: 2 * len(self.inputs)])
        if not (len(extremes) and self._stays_bounded(model, record)):
            return "unknown"
        moments = np.linspace(record.shape[1], self._lag, max(_RESTING_RUNS // len(extremes), 2), False, dtype=int)
        pasts = [record[:, moment - self._lag : moment] for moment in moments]
        levels = [list(self._resting_levels(model, pasts, row)) for row in extremes]
        if any(np.ptp(each) > APART * self._extent[0] for each in levels if each):
            return "several"
        return "one" if all(len(each) == len(pasts) for each in levels) else "unknown"

    def residual(self, model: Dynamics[Any]) -> Floats:
        """For one output: that of the free run through every span, weighted as in a fit."""
        table = model.table(self._signals)
        model.run(table, self._training.spans + np.array([self._lag, 0]))
        return np.asarray(
            (self._signals - table[: len(self._signals)])[self._outputs][0] * np.sqrt(self._training.weights)
        )

    def spike_cost(self, model: Dynamics[Any]) -> float:
        """For one output: the summed squared error that an outlier like the data's worst causes as a start value.

        It is infinite if a larger one diverges. This takes hundreds of runs, so it is for finalists alone.
        """
        whole = self._simulate(model, [self._longest])
        if whole is None or not _has_feedback(model) or whole[0].shape[1] < 3:
            return math.inf if whole is None else 0.0
        roughness = np.abs(np.diff(self._longest[self._outputs] - whole[0], 2)) / 2
        spike, costs = roughness.max(), []
        if spike < max(NUDGE * self._extent[0], OUTLYING * np.median(roughness)):
            return 0.0
        depth = max(sample.lag for sample in model.reads if sample.signal not in model.inputs)
        for start in self._starts:
            spiked = []
            for row, sign in product(range(self._lag - depth, self._lag), (-1, 1)):
                spiked.append(start.copy())
                spiked[-1][self._outputs, row] += sign * LARGER_SPIKE * spike
            if (runs := self._simulate(model, [start, *spiked])) is None:
                return math.inf
            costs += [np.sum((moved - runs[0])[:, self._lag :] ** 2) for moved in runs[1:]]
        return float(np.mean(costs)) * depth / model.largest_lag / LARGER_SPIKE**2

    @cached_property
    def _extremes(self) -> Ints:
        """The rows of each signal's highest and lowest value, the inputs' first."""
        return np.column_stack([self._signals.argmax(axis=1), self._signals.argmin(axis=1)]).ravel()

    @cached_property
    def _sequels(self) -> tuple[Floats, Floats, Floats]:
        """What follows the record in the long runs.

        One has its pieces in other orders: a slow drift takes longer than the record to show, and a trap needs the
        right input at the right moment. In one, the inputs are held at each row where a signal has an extreme. In the
        last they sweep their ranges, since a curve that turns back has its own extreme at some level in between.
        """
        signals, extremes, random = self._signals, self._extremes, np.random.default_rng(0)
        pieces = np.array_split(signals, _PIECES, axis=1)
        shuffled = np.hstack([pieces[place] for _ in range(LONG_RUN) for place in random.permutation(_PIECES)])
        held = np.repeat(signals[:, extremes], math.ceil(shuffled.shape[1] / len(extremes)), axis=1)
        last = self._longest[:, -1]
        turns = np.column_stack([last, signals[:, extremes[: 2 * len(self.inputs)]], last])
        return shuffled, held, _swept(turns, min(SWEEP * signals.shape[1], _MOST_SWEPT_ROWS))

    def _excursion(self, model: Dynamics[Any], later: Floats) -> float:
        if (runs := self._simulate(model, [np.hstack([self._longest, later])])) is None:
            return math.inf
        run, measured = runs[0][:, self._longest.shape[1] :], self._signals[self._outputs]
        beyond = np.maximum(run.max(axis=1) - measured.max(axis=1), measured.min(axis=1) - run.min(axis=1))
        return float(np.max(beyond / self._extent, initial=0.0))

    def _resting_levels(self, model: Dynamics[Any], pasts: list[Floats], row: int) -> Iterator[float]:
        """After each past, with the inputs of this `row`. A run that doesn't settle gives none."""
        table = model.table(np.repeat(self._signals[:, [row]], self._longest.shape[1], axis=1))
        late = table[len(self.inputs), -(table.shape[1] // 3 + 1) :]
        for past in pasts:
            table[:, : self._lag] = past
            if self._stays_bounded(model, table) and np.ptp(late) <= NUDGE * self._extent[0]:
                yield float(late[-1])

    def _stays_bounded(self, model: Dynamics[Any], table: Floats) -> bool:
        """In one run through the `table`, which it fills."""
        return bool(model.run(table, np.array([[self._lag, table.shape[1]]]), self._bounds)[0] == table.shape[1])

    def _forgets_hidden_nudge(self, model: Dynamics[Any], plain: Floats) -> bool:
        """Nothing says how far it may move the outputs, but they must not go on moving away."""
        if (nudged := self._simulate(model, [self._longest], NUDGE)) is None:
            return False
        early, _, late = np.array_split(np.abs(nudged[0] - plain) / self._extent[:, None], 3, axis=1)
        return bool(np.sqrt(np.mean(late**2)) <= MOST_GROWTH * max(early.max(), NUDGE))

    def _simulate(self, model: Dynamics[Any], runs: list[Floats], nudge: float = 0.0) -> list[Floats] | None:
        """The outputs of each run, or None if one leaves the bounds."""
        table, edges = _table(model, np.hstack(runs), nudge), np.cumsum([0] + [run.shape[1] for run in runs])
        spans = np.column_stack([np.minimum(edges[:-1] + self._lag, edges[1:]), edges[1:]])
        if (model.run(table, spans, self._bounds) < edges[1:]).any():
            return None
        return np.split(table[self._outputs], edges[1:-1], axis=1)

    def _disturbed_starts(self, signals: Floats, training: Training) -> list[Floats]:
        """Each start is disturbed by as much as the output's roughness, which bounds its noise."""
        rows = np.flatnonzero(training.fitted)
        noise = np.median(np.abs(np.diff(signals[self._outputs], 3)), axis=1, keepdims=True) / 3
        disturbance = np.minimum(noise, NUDGE * self._extent[:, None])
        generator, runs = np.random.default_rng(0), []
        for first in rows[np.linspace(0, len(rows) - 1, _STARTS, endpoint=False).astype(int)]:
            run = signals[:, first - self._lag : first + _START_ROWS].copy()
            run[self._outputs] += disturbance * generator.uniform(-1, 1, run[self._outputs].shape)
            runs.append(run)
        return runs


def _has_feedback(model: Dynamics[Any]) -> bool:
    return any(sample.signal not in model.inputs for sample in model.reads)


def _table(model: Dynamics[Any], signals: Floats, nudge: float = 0.0) -> Floats:
    """Hidden signals start `nudge` off their middles."""
    table = model.table(signals)
    for place in range(len(model.signal_names), len(model.all_signals)):
        table[place] = model.middles[place] + nudge * model.extents[place]
    return table


def _swept(turns: Floats, rows: int) -> Floats:
    """In straight lines from each column to the next."""
    places = np.arange(turns.shape[1])
    return np.array([np.interp(np.linspace(0, places[-1], rows), places, each) for each in turns])


def _driven_runs(signals: Floats) -> list[Floats]:
    mean = signals.mean(axis=1, keepdims=True)
    pieces = np.array_split(signals, _PIECES, axis=1)
    reordered = np.hstack([pieces[5 * i % _PIECES] for i in range(_PIECES)])
    return [mean + LARGER_INPUTS * (run - mean) for run in (signals, reordered[:, ::-1])]
