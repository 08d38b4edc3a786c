"""The runs of a model's ensemble beside its own: their median, and the band that their spread gives."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from islands.bands.calibration import LEAST_ROWS
from islands.bands.levels import LEVEL, deviations_for, floor_at, require_level
from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.noise import Noise, NoiseFilter
from islands.core.records import Record
from islands.core.training import fill_holes
from islands.families.model import Model

_START_DRAWS = 2
_BEYOND = 0.5  # the deviation of what a model adds beyond the training ranges, as a share of that
_DRIFTING = 0.99  # the sum of a noise model's coefficients, above which it may not settle within a record


class Band(NamedTuple):
    """The `low` and `high` edges about one output's free run, each with an entry for each row."""

    low: Floats
    high: Floats


def simulate_ensemble(model: Model[Any], record: Record, init: int | None = None) -> dict[str, Floats]:
    """As `model.simulate`, but each row is the median of the model and of the other good ones that its fit found."""
    return FreeRun.of(model, record, init).median()


def simulate_band(model: Model[Any], record: Record, level: float = LEVEL, init: int | None = None) -> dict[str, Band]:
    """For each output, the `Band` about `model.simulate(record, init)` that holds the share `level` of measurements.

    It needs only the model of a fit, which must have had 100 samples or more.
    """
    return FreeRun.of(model, record, init).band(level)


def runs_through(model: Model[Any], record: Record, init: int | None = None) -> Iterator[tuple[slice, "FreeRun"]]:
    """Those of `model.predict(record, None, init)`, each with its rows."""
    signals = record.signals | model.predict(record, None, init)
    for start, first, stop in model.runs_in(record, init):
        rows = slice(start, stop)
        yield rows, FreeRun(model, {name: signals[name][rows] for name in model.signal_names}, first - start)


def ensemble_variances(model: Model[Any], gaps_of: Callable[[Model[Any]], dict[str, Floats]]) -> dict[str, Floats]:
    """Of any figures of a model's outputs, from the choice of model and from its parameters.

    `gaps_of` says how far another model's figures are from the model's own, for each of that model's outputs.
    """
    ensemble, totals = model.ensemble, {name: np.zeros(1) for name in model.outputs}
    for peer in ensemble.peers:
        for name, gap in gaps_of(peer).items():
            totals[name] = totals[name] + gap**2 / (1 + sum(name in each.outputs for each in ensemble.peers))
    # The product of the two halves' departures estimates the variance of a fit to both, however unequal they are.
    for pair in zip(ensemble.halves[::2], ensemble.halves[1::2], strict=True):
        first, second = map(gaps_of, pair)
        for name in first:
            totals[name] = totals[name] + ensemble.half_share * np.abs(first[name] * second[name])
    return totals


@dataclass(frozen=True)
class FreeRun:
    """A model's run: the `signals` are its inputs and its outputs, of which the first `start_rows` were measured."""

    model: Model[Any]
    signals: dict[str, Floats]
    start_rows: int

    @classmethod
    def of(cls, model: Model[Any], record: Record, init: int | None = None) -> "FreeRun":
        return cls(model, record.signals | model.simulate(record, init), model.start_rows_in(record, init))

    @property
    def outputs(self) -> dict[str, Floats]:
        return {name: self.signals[name] for name in self.model.outputs}

    def median(self) -> dict[str, Floats]:
        runs = {name: [self.signals[name]] for name in self.model.outputs}
        for peer in self.model.ensemble.peers:
            for name, run in (self.beside(peer) or {}).items():
                runs[name].append(run)
        return {name: np.median(each, axis=0) for name, each in runs.items()}

    def band(self, level: float) -> dict[str, Band]:
        return {n: Band(self.signals[n] - width, self.signals[n] + width) for n, width in self.widths(level).items()}

    def widths(self, level: float) -> dict[str, Floats]:
        require_level(level)
        model, widths = self.model, {}
        if not model.ensemble.floors:
            raise InputError(
                f"this model has no band; it gets one from a fit to {LEAST_ROWS} samples or more that it can simulate"
            )
        for name, variance in self.variances().items():
            growth = _growth(model.noise.get(name, Noise()), model.ensemble.rows, len(variance))
            floor = floor_at(model.ensemble.floors[name], level)
            widths[name] = np.sqrt(growth * floor**2 + deviations_for(level) ** 2 * variance)
        return widths

    def variances(self) -> dict[str, Floats]:
        """Of the simulated outputs: from the choice of model, its parameters, its start, and leaving the data."""
        model, totals = self.model, ensemble_variances(self.model, self._gaps)
        for signals in self._with_starts_redrawn():
            for name, gap in self._gaps(model, signals).items():
                totals[name] = totals[name] + gap**2 / _START_DRAWS
        for name, gap in self._beyond_ranges().items():
            totals[name] = totals[name] + (_BEYOND * gap) ** 2
        return {name: np.nan_to_num(total) for name, total in totals.items()}

    def beside(self, other: Model[Any], changed: dict[str, Floats] | None = None) -> dict[str, Floats] | None:
        """Another model's run, perhaps on some `changed` signals, or None if it diverges.

        One that needs more start rows than were measured takes this run's as well.
        """
        signals = {name: (self.signals | (changed or {}))[name].copy() for name in other.signal_names}
        for signal in signals.values():
            if (holes := np.isnan(signal)).any():
                fill_holes(signal, holes)
        rows = max(self.start_rows, 0 if other is self.model else other.start_rows - other.settling_rows)
        if rows >= len(signals[other.outputs[0]]):
            return {name: self.signals[name] for name in other.outputs}
        try:
            with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
                return other.simulate(Record(signals), rows)
        except DivergenceError:
            return None

    def _gaps(self, other: Model[Any], changed: dict[str, Floats] | None = None) -> dict[str, Floats]:
        """How far its run is from this one. One that runs away counts as an output's whole range away."""
        runs, gaps = self.beside(other, changed), {}
        for name in other.outputs:
            own, (low, high) = self.signals[name], self.model.ranges[name]
            most = np.maximum(own, high) - np.minimum(own, low)
            gaps[name] = most if runs is None else np.clip(runs[name] - own, -most, most)
            gaps[name][: self.start_rows] = 0.0
        return gaps

    def _with_starts_redrawn(self) -> Iterator[dict[str, Floats]]:
        """With as much noise again on the measured start rows."""
        random, floors = np.random.default_rng(0), self.model.ensemble.floors
        for _ in range(_START_DRAWS if self.start_rows else 0):
            redrawn = {name: self.signals[name].copy() for name in floors}
            for name, signal in redrawn.items():
                signal[: self.start_rows] += random.normal(0, floors[name].sensor, self.start_rows)
            yield redrawn

    def _beyond_ranges(self) -> dict[str, Floats]:
        """How far it is from a plant that saturates wherever the training data end."""
        model = self.model
        held = {name: self.signals[name].clip(*model.ranges[name]) for name in model.read_inputs}
        is_outside = any(not np.array_equal(each, self.signals[name], equal_nan=True) for name, each in held.items())
        gaps = self._gaps(model, held) if is_outside else dict.fromkeys(model.outputs, np.zeros(1))
        return {n: (self.signals[n] + gap).clip(*model.ranges[n]) - self.signals[n] for n, gap in gaps.items()}


def _growth(noise: Noise, trained: int, rows: int) -> Floats:
    """A drift wanders further in a run that is longer than any in training. This is the factor in its variance."""
    if rows <= trained or noise.first + noise.second < _DRIFTING:
        return np.ones(rows)
    response = NoiseFilter(noise)
    response.advance(1.0)
    variances = np.cumsum(np.square([1.0, *(response.advance(None) for _ in range(rows - 1))]))
    return np.asarray(np.maximum(variances / variances[trained], 1.0))
