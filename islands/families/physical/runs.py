"""The free runs of one set of equations over training data."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.dynamics import bounds_about
from islands.core.training import Training
from islands.families.physical.equation import bounds_of
from islands.families.physical.lanes import run_lanes
from islands.families.physical.machine import CHEAP, CODES
from islands.families.physical.model import PhysicalModel
from islands.fitting.choice.rules import ROUNDING_ERROR
from islands.fitting.work import tape_work

GUESSES = 3
_LIBRARY_CALL = 12  # counts as so many operations


class Point(NamedTuple):
    """The `values` of a model's `numbers`, and the `starts` of its states with a row for each run."""

    values: Floats
    starts: Floats
    substeps: int


class Runs:
    """`training` has as much history as the model reads. `work` counts what its runs have taken."""

    def __init__(self, model: PhysicalModel, training: Training) -> None:
        self.model, self.training, self._program = model, training, model.program()
        numbers, given = model.numbers.values(), len(model.inputs)
        self.free = np.flatnonzero([not each.fixed for each in numbers])
        self.low, self.high = np.array([each.bounds for each in numbers]).reshape(-1, 2).T
        self.states = [sample for sample in model.states if sample.signal not in model.inputs]
        rows, lags = model.places(self.states)
        self.state_places = np.column_stack([rows - given, lags])
        self.spans: Ints = training.spans + np.array([training.lag, 0])
        self._inputs, self.measured = np.array(training.signals[:given]), np.array(training.signals[given:])
        self.observed = training.fitted
        self.sizes = self.measured[:, self.observed].std(axis=1)
        self.least_errors = ROUNDING_ERROR * np.abs(self.measured).max(axis=1)
        self._bounds = bounds_about(self.measured)
        self.signals = np.zeros((len(model.outputs + model.hidden), self.measured.shape[1]))
        """The simulated ones of the last run's first lane."""
        self.work = 0.0
        lists = self._program.loads, self._program.before, self._program.after, self._program.stores
        self.switches = bool((self._program.each_substep[:, 0] == CODES["sign"]).any())
        """Whether a derivative jumps where a state passes some value."""
        self._operations = sum(map(_weight, lists)), _weight(self._program.each_substep)

    @property
    def measured_by(self) -> list[int | None]:
        """For each state, the place of the output that is that very signal, if there is one."""
        outputs, copies = self.model.outputs, self.model.system.copies()
        copies = {name: each for name, each in copies.items() if not (each.lag or name in self.model.system.states)}
        places = {copies[name].signal: place for place, name in enumerate(outputs) if name in copies}
        places |= {name: place for place, name in enumerate(outputs)}
        return [places.get(sample.signal) for sample in self.states]

    def guessed_starts(self) -> Floats:
        """Shape (runs, states, guesses). Where nothing is known of a state: zero, the first output, and one."""
        guesses = np.empty((len(self.spans), len(self.states), GUESSES))
        equations = {each.output: each for each in self.model.equations}
        for place, (sample, output) in enumerate(zip(self.states, self.measured_by, strict=True)):
            measured, equation = self.measured[output or 0, self.spans[:, 0] - sample.lag], equations[sample.signal]
            options = [0.0, measured, 1.0] if equation.start is None else [equation.start, equation.start, measured]
            for kind, option in enumerate(options):
                guesses[:, place, kind] = option if output is None else measured
            guesses[:, place] = guesses[:, place].clip(*bounds_of(equation))
        return guesses

    def first_part(self, rows: int) -> Ints:
        """Spans of at most so many rows each."""
        return np.column_stack([self.spans[:, 0], np.minimum(self.spans[:, 1], self.spans[:, 0] + rows)])

    def misses(self, values: Floats, starts: Floats, substeps: int, spans: Ints) -> Floats:
        """Measured less simulated, of shape (outputs, lanes, columns). The lanes are the last axis of the arguments.

        It is zero where a column doesn't count, and NaN somewhere in a lane that diverges.
        """
        lanes, substep = values.shape[1], (self.model.sample_time or 1.0) / substeps
        outputs = np.repeat(self.measured[:, None], lanes, axis=1)
        columns = run_lanes(
            self._program._replace(substeps=substeps),
            np.vstack([values, np.full(lanes, substep)]).copy(),
            self._inputs,
            spans,
            self.state_places,
            np.array(starts, order="C"),
            self._bounds,
            outputs,
            self.signals,
        )
        self.work += tape_work(columns * (self._operations[0] + substeps * self._operations[1]), lanes)
        return np.asarray((self.measured[:, None] - outputs) * self.observed)

    def residual(self, point: Point, spans: Ints | None = None) -> Floats:
        """Shape (outputs, columns)."""
        spans = self.spans if spans is None else spans
        return self.misses(point.values[:, None], point.starts[:, :, None], point.substeps, spans)[:, 0]

    def count(self, spans: Ints) -> int:
        """Of the rows that were measured."""
        return max(sum(int(self.observed[start:stop].sum()) for start, stop in spans.tolist()), 1)

    def errors(self, misses: Floats, spans: Ints | None = None) -> Floats:
        """The RMS along the last axis, where the first is that of the outputs. It is infinite after a divergence."""
        squares = np.sum(misses**2, axis=-1) / self.count(self.spans if spans is None else spans)
        return np.asarray(np.maximum(np.sqrt(np.fmin(squares, np.inf)).T, self.least_errors).T)

    def best_lane(self, values: Floats, starts: Floats, substeps: int, spans: Ints) -> Point | None:
        errors = pooled(self.errors(self.misses(values, starts, substeps, spans), spans))
        best = int(errors.argmin())
        return Point(values[:, best].copy(), starts[:, :, best].copy(), substeps) if errors[best] < np.inf else None


def pooled(errors: Floats) -> Floats:
    """The geometric mean over the outputs, which is what the likelihood makes of unknown noise in each."""
    return np.asarray(np.exp(np.mean(np.log(errors), axis=0)))


def _weight(operations: Ints) -> int:
    calls = int(np.sum(operations[:, 0] >= CHEAP)) if operations.shape[1] == 4 else 0
    return len(operations) + _LIBRARY_CALL * calls
