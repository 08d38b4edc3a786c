"""What every model does: one equation for each output, simulated jointly."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.lags import MAX_LAG
from islands.core.records import Record, common_sample_time

_RANGE_SLACK = 0.01  # of an input's extent: a second record of the same signal passes its extremes by a little


class AnyEquation(Protocol):
    @property
    def output(self) -> str: ...

    @property
    def largest_lag(self) -> int: ...

    @property
    def signals(self) -> set[str]:
        """Those that it reads."""


Equation = TypeVar("Equation", bound=AnyEquation)


@dataclass(frozen=True)
class Model(ABC, Generic[Equation]):
    inputs: tuple[str, ...]
    equations: tuple[Equation, ...]
    ranges: dict[str, tuple[float, float]]
    """The lowest and highest value of each signal in the training data."""
    sample_time: float | None = None
    """From the training data's time column, in its unit. Dates give seconds."""

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(equation.output for equation in self.equations)

    @property
    def signal_names(self) -> tuple[str, ...]:
        return self.inputs + self.outputs

    @cached_property
    def largest_lag(self) -> int:
        return max(equation.largest_lag for equation in self.equations)

    @property
    def extents(self) -> Floats:
        """Each signal's highest less its lowest training value, or 1 where it was constant."""
        return np.array([self.ranges[name][1] - self.ranges[name][0] or 1.0 for name in self.signal_names])

    @property
    def output_extents(self) -> Floats:
        return self.extents[len(self.inputs) :]

    @property
    def middles(self) -> dict[str, float]:
        return {name: sum(self.ranges[name]) / 2 for name in self.signal_names}

    @property
    def read_inputs(self) -> list[str]:
        """Those that some equation reads."""
        return [name for name in self.inputs if any(name in equation.signals for equation in self.equations)]

    @property
    def needed_signals(self) -> tuple[str, ...]:
        """To run it. A static model needs no outputs."""
        return self.signal_names if self.largest_lag else self.inputs

    def __str__(self) -> str:
        return "\n".join(map(str, self.equations))

    def __getstate__(self) -> dict[str, object]:
        """Without the cached arrays, which would come back read-only from a worker."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def with_equation(self, equation: Equation) -> Self:
        """The same model with another equation for one of its outputs."""
        return replace(self, equations=tuple(equation if e.output == equation.output else e for e in self.equations))

    def simulate(self, record: Record, init: int | None = None) -> dict[str, Floats]:
        """The free run. Measured outputs are read from the first `init` rows only, and repeated there."""
        init = self.largest_lag if init is None else init
        if init < self.largest_lag:
            raise InputError(f"init = {init} is too small: the model's largest lag is {self.largest_lag}")
        self._require_suitable(record, init)
        if init:
            signals = record.stack(self.signal_names)
        else:
            signals = np.vstack([record.stack(self.inputs), np.empty((len(self.outputs), record.rows))])
        signals[len(self.inputs) :, init:] = 0.0
        first = init - self.largest_lag
        if self.largest_lag and len(breaks := record.breaks[record.breaks > first]):
            raise InputError(
                f"samples are missing before data row {breaks[0] + 1} of {record.source}; "
                "a free run needs every input value, so split the file there"
            )
        for name, signal in zip(self.signal_names, signals[:, first:], strict=True):
            if np.isnan(signal).any():
                needed = "every input value" if name in self.inputs else f"outputs in the first {init} rows"
                row = first + np.isnan(signal).argmax() + 1
                raise InputError(f"{name!r} is empty in data row {row} of {record.source}; a free run needs {needed}")
        self._warn_of_extrapolation(record)
        simulated = signals[len(self.inputs) :]
        simulated[:, first:] = self._predict_span(signals, first, record.rows, None, record.source)
        return dict(zip(self.outputs, simulated, strict=True))

    def predict(self, record: Record, steps: int | None = 1) -> dict[str, Floats]:
        """Each row from outputs measured up to `steps` rows before it; with None, from the start rows alone.

        The start rows, and those after each gap, repeat the measured values.
        """
        if steps is not None and not (isinstance(steps, Integral) and steps >= 1):
            raise InputError(f"steps = {steps} is impossible: it must be a whole number, 1 or more")
        lag = self.largest_lag
        self._require_suitable(record, lag)
        read = self.needed_signals
        signals = np.vstack([record.stack(read), np.full((len(self.signal_names) - len(read), record.rows), np.nan)])
        spans = [(start, stop) for start, stop in record.spans(read) if stop - start > lag]
        if not spans:
            raise InputError(f"{record.source} has no {lag + 1} rows in a row without an empty cell to predict from")
        self._warn_of_extrapolation(record)
        predicted = signals[len(self.inputs) :].copy()
        for start, stop in spans:
            predicted[:, start:stop] = self._predict_span(signals, start, stop, steps, record.source)
        return dict(zip(self.outputs, predicted, strict=True))

    def rmse(self, records: list[Record], steps: int | None = None) -> dict[str, float]:
        """Each output's root mean squared error `steps` ahead, or of the free run. Start rows don't count."""
        errors = []
        # A fit passes over a record that has no span long enough, so its score does too.
        lag, names = self.largest_lag, self.signal_names
        for record in [each for each in records if any(b - a > lag for a, b in each.spans(names))] or records:
            signals = record.stack(self.signal_names)
            error = np.array(list(self.predict(record, steps).values())) - signals[len(self.inputs) :]
            errors += [error[:, start + self.largest_lag : stop] for start, stop in record.spans(self.signal_names)]
        return dict(zip(self.outputs, np.sqrt(np.mean(np.hstack(errors) ** 2, axis=1)).tolist(), strict=True))

    def one_step(self, signals: Floats) -> Floats:
        """Outputs of shape (outputs, rows) from gapless signals of shape (signals, rows), with no checks.

        They are NaN in the start rows, and from a row that overflows.
        """
        predicted = np.full((len(self.equations), signals.shape[1]), np.nan)
        self._run(
            np.array(signals, np.float64, order="C"), 1, np.array([[-np.inf, np.inf]] * len(predicted)), predicted
        )
        return predicted

    def next_outputs(self, windows: Floats) -> Floats:
        """Those of each window's last row, for `windows` of shape (windows, signals, largest lag + 1)."""
        length = windows.shape[2]
        return self.one_step(windows.transpose(1, 0, 2).reshape(windows.shape[1], -1))[:, length - 1 :: length].T

    def bounds(self, given: Floats) -> Floats:
        """The (low, high) beyond which each output has diverged, for the (low, high) of each signal that was given."""
        return np.array([[-np.inf, np.inf]] * len(self.equations))

    @abstractmethod
    def flaw(self) -> str | None:
        """What would make a kernel read outside its arrays, in a model that came from a file."""

    def _can_read(self, signal: str, lag: int) -> bool:
        return signal in self.signal_names and (signal in self.outputs) <= lag <= MAX_LAG

    @abstractmethod
    def _run(self, signals: Floats, steps: int, bounds: Floats, predicted: Floats) -> int:
        """Fill `predicted` after the start rows. Returns the row at which an output diverged, or the number of rows."""

    def _predict_span(self, signals: Floats, start: int, stop: int, steps: int | None, source: str) -> Floats:
        piece, rows = signals[:, start:stop].copy(), stop - start
        predicted = piece[len(self.inputs) :].copy()
        given = [
            signal if name in self.inputs else signal[: self.largest_lag]
            for name, signal in zip(self.signal_names, piece, strict=True)
        ]
        middles = self.middles.values()
        extremes = np.array(
            [(each.min(initial=at), each.max(initial=at)) for each, at in zip(given, middles, strict=True)]
        )
        if (reached := self._run(piece, min(steps or rows, rows), self.bounds(extremes), predicted)) < rows:
            raise DivergenceError(f"the simulation diverges at data row {start + reached + 1} of {source}")
        return predicted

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

    def _require_suitable(self, record: Record, start_rows: int) -> None:
        common_sample_time([("the model", self.sample_time), (record.source, record.sample_time)])
        if record.rows <= start_rows:
            raise InputError(f"{record.source} has {record.rows} rows, and the model takes {start_rows} to start")
