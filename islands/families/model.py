"""The base of every family's model: simulation, prediction and errors, written once on its dynamics."""

import math
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from islands.core.arrays import Floats
from islands.core.dynamics import Dynamics, Equation
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.limits import MAX_LAG
from islands.core.noise import Noise, forecast
from islands.core.notation import ROUNDED
from islands.core.records import Record, common_sample_time
from islands.families.ensemble import Ensemble
from islands.families.extrapolation import warn_of_inputs, warn_of_outputs
from islands.families.parts import joined, unconnected_parts
from islands.families.starting import is_slow, least_start_rows, output_depth, past_after, runs_in


@dataclass(frozen=True)
class Model(Dynamics[Equation]):
    """A plant's model: `inputs` by name, `equations` in order, each signal's `ranges`, and the `sample_time`.

    A family's model is a frozen dataclass that names its `method`, gives the type of its `equations` and adds
    `program`. Models are equal if their fields are.
    """

    method: ClassVar[str]
    """The name of its family."""
    noise: dict[str, Noise] = field(default_factory=dict)
    """Of outputs whose errors are added to the free run. Those of the others enter the plant's state."""
    settling_rows: int = 0
    """Further start rows by default, for a model that would amplify the noise in a few."""
    fitted_by_likelihood: tuple[str, ...] = ()
    """The outputs whose coefficients make the error one step ahead least, and not that of the free run."""
    ensemble: Ensemble = field(default_factory=Ensemble, kw_only=True, compare=False, repr=False)
    """Other good models, and what its band needs. It changes no simulation."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.noise.keys() <= set(self.outputs) and 0 <= self.settling_rows <= MAX_LAG):
            raise InputError(f"a noise model must be an output's, and settling_rows from 0 to {MAX_LAG}")

    @classmethod
    def migrated(cls, document: dict[str, Any]) -> dict[str, Any]:
        """A model file's content in today's form, whatever its `version`."""
        return document

    @property
    def start_rows(self) -> int:
        """How many rows of measured outputs a run starts from by default.

        That is the largest lag, two more for each past sample of a hidden signal in the state, and the `settling_rows`.
        Those last take at most half of a run, and end on measured outputs.
        """
        return self.largest_lag + 2 * sum(sample.signal in self.hidden for sample in self.states) + self.settling_rows

    def remarks(self, rounded: bool = True) -> list[str]:
        """What it has beside its equations, a line each."""
        form = ".6g" if rounded else ""
        limits = [f"{name} is held within {low:{form}} to {high:{form}}" for name, (low, high) in self.limits.items()]
        return limits + [noise.spelled(output, form) for output, noise in self.noise.items()]

    def coefficients(self) -> dict[str, float]:
        """Its fitted numbers by name, to set beside those of a refit."""
        return {
            f"{ROUNDED.product(term)} in {equation.output}": term.coefficient
            for equation in self.equations
            for term in equation.summands
        }

    def wiring_of(self, output: str) -> str:
        """The roles of the equations that lead to one output."""
        return ", ".join(each.role for each in self.equations_for([output]))

    @property
    def needed_signals(self) -> tuple[str, ...]:
        """To run it. A static model needs no outputs."""
        return self.signal_names if self.largest_lag else self.inputs

    def start(self, record: Record, rows: int) -> Floats:
        """The past after the first `rows` rows of a record, of shape (`all_signals`, `largest_lag`), oldest first.

        It is estimated from those rows, or from all that follow the last gap among them.
        """
        return past_after(self, record, rows, output_depth(self, record))

    def simulate(self, record: Record, init: int | None = None) -> dict[str, Floats]:
        """The free run on a record's inputs, as an array of the record's length for each output.

        The state is estimated from the first `init` rows, by default `start_rows`. Measured outputs are read only
        there, and the result repeats them there. A runaway raises `DivergenceError`.
        """
        init = self.start_rows_in(record, init)
        self._require_suitable(record, init)
        signals, first = self._stack(record, init > 0), init - output_depth(self, record)
        self.require_inputs(record, init - self.largest_lag)
        for name, signal in zip(self.outputs, signals[self.output_rows, first:init], strict=True):
            _require_filled(name, signal, first, record, f"outputs in the first {init} rows")
        warn_of_inputs(self, record)
        outputs, past = signals[self.output_rows], self.start(record, init)
        outputs[:, init:] = self._run_on(past, signals[:, init:], None, record.source, init)
        warn_of_outputs(self, outputs, record.source, init)
        return dict(zip(self.outputs, outputs, strict=True))

    def start_rows_in(self, record: Record, init: int | None = None) -> int:
        """How many rows of this record `simulate` starts from."""
        runs, least = self.runs_in(record, None) if init is None else [], least_start_rows(self, init)
        is_sparse = set(self.outputs) <= record.signals.keys() and is_slow(record, self.outputs)
        firsts = (first for start, first, _ in runs if is_sparse or (start == 0 and first <= self.start_rows))
        return next(firsts, least)

    def simulate_from(self, point: Floats, record: Record) -> dict[str, Floats]:
        """The free run through all rows of a record, after each of `all_signals` has stood at its value in `point`."""
        self._require_suitable(record, 0)
        self.require_inputs(record)
        warn_of_inputs(self, record)
        past = np.repeat(point[:, None], self.largest_lag, axis=1)
        outputs = self._run_on(past, self._stack(record, False), None, record.source, 0)
        warn_of_outputs(self, outputs, record.source, 0)
        return dict(zip(self.outputs, outputs, strict=True))

    def predict(self, record: Record, steps: int | None = 1, init: int | None = None) -> dict[str, Floats]:
        """Each row from outputs measured up to `steps` rows before it; with None, from the start rows alone.

        Returns an array of the record's length for each output. The first `init` rows, by default `start_rows`,
        give the state and repeat the measured values. So do as many after each gap in the inputs. An output that has a
        `noise` model is its free run plus the forecast of that noise.
        """
        if steps is not None and not (isinstance(steps, Integral) and steps >= 1):
            raise InputError(f"steps = {steps} is impossible: it must be a whole number, 1 or more")
        self._require_suitable(record, least := least_start_rows(self, init))
        follows_noise = bool(steps and self.noise) and set(self.outputs) <= record.signals.keys()
        signals, runs = self._stack(record, least > 0 or follows_noise), self.runs_in(record, init)
        if not runs:
            raise InputError(f"{record.source} has no {least + 1} rows in a row without an empty cell to predict from")
        warn_of_inputs(self, record)
        depth = output_depth(self, record)
        for start, first, stop in runs:
            start_rows = Record(dict(zip(self.signal_names, signals[:, start:first], strict=True)))
            past = past_after(self, start_rows, first - start, depth)
            signals[self.output_rows, first:stop] = self._run_on(
                past, signals[:, first:stop], steps, record.source, first
            )
        return dict(zip(self.outputs, signals[self.output_rows], strict=True))

    def misses(self, records: Sequence[Record], steps: int | None = None, init: int | None = None) -> list[Floats]:
        """Measured less predicted for each record, of shape (outputs, rows). NaN marks start rows and gaps."""
        found = []
        for record in records:
            measured, misses = record.stack(self.outputs), np.full((len(self.outputs), record.rows), np.nan)
            # A fit passes over a record that is too short, so its score does too, unless there is no other.
            if (runs := self.runs_in(record, init)) or not any(self.runs_in(each, init) for each in records):
                predicted = np.array(list(self.predict(record, steps, init).values()))
                for _, first, stop in runs:
                    misses[:, first:stop] = measured[:, first:stop] - predicted[:, first:stop]
            found.append(misses)
        return found

    def rmse(self, records: Sequence[Record], steps: int | None = None, init: int | None = None) -> dict[str, float]:
        """Each output's root mean squared error over some records: of the free run, or so many `steps` ahead.

        It scores the run that `simulate` or `predict` gives with this `init`. The start rows don't count.
        """
        errors = np.sqrt(np.nanmean(np.hstack(self.misses(records, steps, init)) ** 2, axis=1))
        return dict(zip(self.outputs, errors.tolist(), strict=True))

    def refit(self, records: Sequence[Record]) -> Self:
        """The same structure, with its parameters fitted anew to some records."""
        raise InputError(f"a {self.method} model can't be refitted; fit it afresh")

    def nudged_to(self, records: Sequence[Record]) -> Self | None:
        """After a few steps of a fit to other records, for its band. None if its family has no such thing."""
        return None

    def with_outputs_of(self, other: Self, outputs: Collection[str]) -> Self:
        """This model, with the `other` one's equations for some outputs and for the hidden signals that those read."""
        return other if set(outputs) == set(self.outputs) else joined(self, other, outputs)

    def require_inputs(self, record: Record, first: int = 0) -> None:
        """Raise `InputError` unless the record has every input's value from row `first` on."""
        if self.largest_lag and len(breaks := record.breaks[record.breaks > first]):
            raise InputError(
                f"samples are missing before data row {breaks[0] + 1} of {record.source}; "
                "a free run needs every input value, so split the file there"
            )
        for name in self.inputs:
            _require_filled(name, record.signal(name)[first:], first, record, "every input value")

    def _run_on(self, past: Floats, measured: Floats, steps: int | None, source: str, first_row: int) -> Floats:
        """The outputs in the rows that follow the past. A free run reads none of the measured outputs there."""
        lag, rows = self.largest_lag, measured.shape[1]
        given = np.column_stack([self.middles, past])
        extremes = np.column_stack([given.min(axis=1), given.max(axis=1)])
        for extreme, signal in zip(extremes, measured[: len(self.inputs)], strict=False):
            extreme[:] = signal.min(initial=extreme[0]), signal.max(initial=extreme[1])
        table = np.empty((len(past) + self.scratch_rows, lag + rows))
        table[: len(past), :lag], table[: len(measured), lag:] = past, measured
        noises = {self.signal_names.index(name): noise for name, noise in self.noise.items() if steps}
        table[list(noises), lag:] = np.nan  # their measurements don't correct the state
        if steps is None or len(noises) == len(self.outputs):
            (reached,) = self.run(table, np.array([[lag, lag + rows]]), self.bounds(extremes))
            predicted = table[self.output_rows]
        else:
            predicted, reached = self.run_corrected(table, lag, min(steps, rows), self.bounds(extremes))
        if reached < lag + rows:
            raise DivergenceError(f"the simulation diverges at data row {first_row + reached - lag + 1} of {source}")
        for row, noise in noises.items():
            simulated = predicted[row - len(self.inputs), lag:]
            simulated += forecast(noise, measured[row] - simulated, min(steps or 1, rows + 1))
        return predicted[:, lag:]

    @cached_property
    def parts(self) -> list[Self]:
        """A model for each group of outputs that shares no signal with the rest. Apart, they start faster."""
        return unconnected_parts(self)

    def runs_in(self, record: Record, init: int | None) -> list[tuple[int, int, int]]:
        """The first start row, the first predicted row and the end of each run. One goes on through gaps in outputs."""
        return runs_in(self, record, init)

    def _stack(self, record: Record, with_outputs: bool) -> Floats:
        if with_outputs:
            return record.stack(self.signal_names)
        return np.vstack([record.stack(self.inputs), np.full((len(self.outputs), record.rows), np.nan)])

    def _require_suitable(self, record: Record, start_rows: int) -> None:
        common_sample_time([("the model", self.sample_time), (record.source, record.sample_time)])
        if record.rows <= start_rows:
            raise InputError(f"{record.source} has {record.rows} rows, and the model takes {start_rows} to start")


def errors_of(
    model: Model[Any], records: Sequence[Record], steps: int | None, init: int | None = None
) -> dict[str, float]:
    """As `model.rmse`, but infinite where the model diverges."""
    try:
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            return model.rmse(records, steps, init)
    except DivergenceError:
        return dict.fromkeys(model.outputs, math.inf)


def pooled_error(errors: Collection[float]) -> float:
    """Of several outputs: the geometric mean, since each has a unit of its own."""
    return float(math.prod(each ** (1 / len(errors)) for each in errors))


def _require_filled(name: str, values: Floats, first_row: int, record: Record, needed: str) -> None:
    if (empty := np.isnan(values)).any():
        row = first_row + empty.argmax() + 1
        raise InputError(f"{name!r} is empty in data row {row} of {record.source}; a free run needs {needed}")
