"""The base of every family's model: simulation, prediction and errors, written once on its dynamics."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np

from islands.core.arrays import Floats
from islands.core.dynamics import Dynamics, Equation
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.records import Record, common_sample_time
from islands.fitting.start_values import estimate_past

_RANGE_SLACK = 0.01  # of an input's extent: a second record of the same signal passes its extremes by a little


@dataclass(frozen=True)
class Model(Dynamics[Equation]):
    """A plant's model: `inputs` by name, `equations` in order, each signal's `ranges`, and the `sample_time`.

    A family's model is a frozen dataclass that names its `method`, gives the type of its `equations` and adds
    `program`. Models are equal if their fields are.
    """

    method: ClassVar[str]
    """The name of its family."""

    @classmethod
    def migrated(cls, document: dict[str, Any]) -> dict[str, Any]:
        """A model file's content in today's form, whatever its `version`."""
        return document

    @property
    def start_rows(self) -> int:
        """How many rows of measured outputs a run starts from by default.

        That is the largest lag, and two more rows for each past sample of a hidden signal in the state.
        """
        return self.largest_lag + 2 * sum(sample.signal in self.hidden for sample in self.states)

    @property
    def needed_signals(self) -> tuple[str, ...]:
        """To run it. A static model needs no outputs."""
        return self.signal_names if self.largest_lag else self.inputs

    def start(self, record: Record, rows: int) -> Floats:
        """The past after the first `rows` rows of a record, of shape (`all_signals`, `largest_lag`), oldest first.

        It is estimated from those rows, or from all that follow the last gap among them.
        """
        lag = self.largest_lag
        if not lag:
            return np.empty((len(self.all_signals), 0))
        first = next((start for start, stop in record.spans(self.signal_names) if start < rows <= stop), rows)
        if rows - first < lag:
            raise InputError(f"{record.source} needs {lag} rows without a gap up to data row {rows}, the largest lag")
        return estimate_past(self, np.array([record.signals[name][first:rows] for name in self.signal_names]))

    def simulate(self, record: Record, init: int | None = None) -> dict[str, Floats]:
        """The free run on a record's inputs, as an array of the record's length for each output.

        The state is estimated from the first `init` rows, by default `start_rows`. Measured outputs are read only
        there, and the result repeats them there. A runaway raises `DivergenceError`.
        """
        init = self._checked_start_rows(init)
        self._require_suitable(record, init)
        signals = self._stack(record, init > 0)
        self.require_inputs(record, init - self.largest_lag)
        for name, signal in zip(self.outputs, signals[self.output_rows, init - self.largest_lag : init], strict=True):
            _require_filled(name, signal, init - self.largest_lag, record, f"outputs in the first {init} rows")
        self._warn_of_extrapolation(record)
        outputs, past = signals[self.output_rows], self.start(record, init)
        outputs[:, init:] = self._run_on(past, signals[:, init:], None, record.source, init)
        return dict(zip(self.outputs, outputs, strict=True))

    def simulate_from(self, point: Floats, record: Record) -> dict[str, Floats]:
        """The free run through all rows of a record, after each of `all_signals` has stood at its value in `point`."""
        self._require_suitable(record, 0)
        self.require_inputs(record)
        self._warn_of_extrapolation(record)
        past = np.repeat(point[:, None], self.largest_lag, axis=1)
        return dict(
            zip(self.outputs, self._run_on(past, self._stack(record, False), None, record.source, 0), strict=True)
        )

    def predict(self, record: Record, steps: int | None = 1, init: int | None = None) -> dict[str, Floats]:
        """Each row from outputs measured up to `steps` rows before it; with None, from the start rows alone.

        Returns an array of the record's length for each output. The first `init` rows, by default `start_rows`,
        give the state and repeat the measured values. So do as many after each gap.
        """
        if steps is not None and not (isinstance(steps, Integral) and steps >= 1):
            raise InputError(f"steps = {steps} is impossible: it must be a whole number, 1 or more")
        init = self._checked_start_rows(init)
        self._require_suitable(record, init)
        signals = self._stack(record, init > 0)
        spans = [(a, b) for a, b in record.spans(self.signal_names if init else self.inputs) if b - a > init]
        if not spans:
            raise InputError(f"{record.source} has no {init + 1} rows in a row without an empty cell to predict from")
        self._warn_of_extrapolation(record)
        for start, stop in spans:
            first = start + init
            past = estimate_past(self, signals[:, start:first])
            signals[self.output_rows, first:stop] = self._run_on(
                past, signals[:, first:stop], steps, record.source, first
            )
        return dict(zip(self.outputs, signals[self.output_rows], strict=True))

    def rmse(self, records: Sequence[Record], steps: int | None = None, init: int | None = None) -> dict[str, float]:
        """Each output's root mean squared error over some records: of the free run, or so many `steps` ahead.

        It scores the run that `simulate` or `predict` gives with this `init`. The start rows don't count.
        """
        init, names, errors = self._checked_start_rows(init), self.signal_names, []
        # A fit passes over a record that has no span long enough, so its score does too.
        for record in [each for each in records if any(b - a > init for a, b in each.spans(names))] or records:
            error = np.array(list(self.predict(record, steps, init).values())) - record.stack(self.outputs)
            errors += [error[:, start + init : stop] for start, stop in record.spans(names)]
        return dict(zip(self.outputs, np.sqrt(np.mean(np.hstack(errors) ** 2, axis=1)).tolist(), strict=True))

    def refit(self, records: Sequence[Record]) -> Self:
        """The same structure, with its parameters fitted anew to the free run over some records."""
        raise InputError(f"a {self.method} model can't be refitted; fit it afresh")

    def with_outputs_of(self, other: Self, outputs: Collection[str]) -> Self:
        """This model, with the `other` one's equations for some outputs and for the hidden signals that those read."""
        if set(outputs) == set(self.outputs):
            return other
        joined = [*self.equations_for(set(self.outputs) - set(outputs)), *other.equations_for(outputs)]
        joined.sort(key=lambda equation: -1 if equation.hidden else self.outputs.index(equation.output))
        ranges = self.ranges | {each.output: other.ranges[each.output] for each in other.equations_for(outputs)}
        kept = {*self.inputs, *(equation.output for equation in joined)}
        return replace(self, equations=tuple(joined), ranges={name: ranges[name] for name in ranges if name in kept})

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
        if steps is None:
            predicted, reached = (
                table[self.output_rows],
                self.run(table, np.array([[lag, lag + rows]]), self.bounds(extremes))[0],
            )
        else:
            predicted, reached = self.run_corrected(table, lag, min(steps, rows), self.bounds(extremes))
        if reached < lag + rows:
            raise DivergenceError(f"the simulation diverges at data row {first_row + reached - lag + 1} of {source}")
        return predicted[:, lag:]

    def _stack(self, record: Record, with_outputs: bool) -> Floats:
        if with_outputs:
            return record.stack(self.signal_names)
        return np.vstack([record.stack(self.inputs), np.full((len(self.outputs), record.rows), np.nan)])

    def _checked_start_rows(self, init: int | None) -> int:
        if init is None:
            return self.start_rows
        if not isinstance(init, Integral) or init < self.largest_lag:
            raise InputError(
                f"init = {init} is impossible: the model's largest lag is {self.largest_lag}; give that or more"
            )
        return int(init)

    def _require_suitable(self, record: Record, start_rows: int) -> None:
        common_sample_time([("the model", self.sample_time), (record.source, record.sample_time)])
        if record.rows <= start_rows:
            raise InputError(f"{record.source} has {record.rows} rows, and the model takes {start_rows} to start")

    def _warn_of_extrapolation(self, record: Record) -> None:
        for name in self.read_inputs:
            (low, high), signal = self.ranges[name], record.signals[name]
            slack = _RANGE_SLACK * (high - low)
            if (outside := (signal < low - slack) | (signal > high + slack)).any():
                message = (
                    f"{name!r} leaves the range that the model was fitted on ({low:.6g} to {high:.6g}) in "
                    f"{outside.sum():,} of the {record.rows:,} rows of {record.source}, first in data row "
                    f"{outside.argmax() + 1}"
                )
                warnings.warn(message, ExtrapolationWarning, stacklevel=3)


def _require_filled(name: str, values: Floats, first_row: int, record: Record, needed: str) -> None:
    if (empty := np.isnan(values)).any():
        row = first_row + empty.argmax() + 1
        raise InputError(f"{name!r} is empty in data row {row} of {record.source}; a free run needs {needed}")
