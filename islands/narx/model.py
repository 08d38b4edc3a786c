"""A NARX model: one equation for each output, simulated jointly."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.records import Record, gapless_spans
from islands.narx.equation import Equation
from islands.narx.series import compute_series
from islands.narx.simulation import assemble, run_ahead, run_free

# An output this many times its usual span away from its range has diverged, even while it is still finite.
DIVERGED_SPANS = 1000.0
_RANGE_SLACK = 0.01  # of an input's span: a second record of the same signal passes its extremes by a little


@dataclass(frozen=True)
class NarxModel:
    inputs: tuple[str, ...]
    equations: tuple[Equation, ...]
    ranges: dict[str, tuple[float, float]]
    """The lowest and highest value of each signal in the training data."""

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(equation.output for equation in self.equations)

    @property
    def signal_names(self) -> tuple[str, ...]:
        return self.inputs + self.outputs

    @property
    def largest_lag(self) -> int:
        return max(equation.largest_lag for equation in self.equations)

    def __str__(self) -> str:
        return "\n".join(map(str, self.equations))

    def with_equation(self, equation: Equation) -> "NarxModel":
        """The same model with another equation for one of its outputs."""
        return replace(self, equations=tuple(equation if e.output == equation.output else e for e in self.equations))

    def simulate(self, record: Record, init: int | None = None) -> dict[str, Floats]:
        """The free run. Measured outputs are read from the first `init` rows only, and repeated there."""
        init = self.largest_lag if init is None else init
        if init < self.largest_lag:
            raise InputError(f"init = {init} is too small: the model's largest lag is {self.largest_lag}")
        self._require_rows(record, init)
        if init:
            signals = record.stack(self.signal_names)
        else:
            signals = np.vstack([record.stack(self.inputs), np.empty((len(self.outputs), record.rows))])
        signals[len(self.inputs) :, init:] = 0.0
        first = init - self.largest_lag
        for name, signal in zip(self.signal_names, signals[:, first:], strict=True):
            if np.isnan(signal).any():
                needed = "every input value" if name in self.inputs else f"outputs in the first {init} rows"
                row = first + np.isnan(signal).argmax() + 1
                raise InputError(f"{name!r} is empty in data row {row} of {record.source}; a free run needs {needed}")
        self._warn_of_extrapolation(record)
        self._run_free(signals[:, first:], record.source, first)
        return dict(zip(self.outputs, signals[len(self.inputs) :], strict=True))

    def predict(self, record: Record, steps: int | None = 1) -> dict[str, Floats]:
        """Each row from outputs measured up to `steps` rows before it; with None, from the start rows alone.

        The start rows, and those after each gap, repeat the measured values.
        """
        if steps is not None and steps < 1:
            raise InputError(f"steps = {steps} is impossible: it must be 1 or more")
        lag = self.largest_lag
        self._require_rows(record, lag)
        signals = record.stack(self.signal_names)
        spans = [(start, stop) for start, stop in gapless_spans(signals) if stop - start > lag]
        if not spans:
            raise InputError(f"{record.source} has no {lag + 1} rows in a row without an empty cell to predict from")
        self._warn_of_extrapolation(record)
        predicted = signals[len(self.inputs) :].copy()
        program, coefficients = assemble(self.equations, self.signal_names)
        for start, stop in spans:
            piece, rows = signals[:, start:stop].copy(), stop - start
            values, bounds = compute_series(program.series, piece), self._bounds(piece)
            ahead = piece[len(self.inputs) :].copy()
            horizon = min(steps or rows, rows)
            reached = run_ahead(program, coefficients, piece, values, lag, rows, horizon, bounds, ahead)
            if reached < rows:
                raise _divergence(record.source, start + reached)
            predicted[:, start:stop] = ahead
        return dict(zip(self.outputs, predicted, strict=True))

    def rmse(self, records: list[Record], steps: int | None = None) -> dict[str, float]:
        """Each output's root mean squared error `steps` ahead, or of the free run. Start rows don't count."""
        errors = []
        for record in records:
            signals = record.stack(self.signal_names)
            error = np.array(list(self.predict(record, steps).values())) - signals[len(self.inputs) :]
            errors += [error[:, start + self.largest_lag : stop] for start, stop in gapless_spans(signals)]
        return dict(zip(self.outputs, np.sqrt(np.mean(np.hstack(errors) ** 2, axis=1)).tolist(), strict=True))

    def _run_free(self, signals: Floats, source: str, rows_before: int) -> None:
        program, coefficients = assemble(self.equations, self.signal_names)
        piece, rows = np.ascontiguousarray(signals), signals.shape[1]
        values, bounds = compute_series(program.series, piece), self._bounds(piece)
        reached = run_free(program, coefficients, piece, values, self.largest_lag, rows, bounds)
        if reached < rows:
            raise _divergence(source, rows_before + reached)
        signals[:] = piece

    def _warn_of_extrapolation(self, record: Record) -> None:
        read = {factor.series.signal for equation in self.equations for factor in equation.factors}
        for name in (name for name in self.inputs if name in read):
            (low, high), signal = self.ranges[name], record.signals[name]
            slack = _RANGE_SLACK * (high - low)
            if (outside := (signal < low - slack) | (signal > high + slack)).any():
                message = (
                    f"{name!r} leaves the range that the model was fitted on ({low:.6g} to {high:.6g}) in "
                    f"{outside.sum():,} of the {record.rows:,} rows of {record.source}, first in data row "
                    f"{outside.argmax() + 1}"
                )
                warnings.warn(message, ExtrapolationWarning, stacklevel=3)

    def _require_rows(self, record: Record, start_rows: int) -> None:
        if record.rows <= start_rows:
            raise InputError(f"{record.source} has {record.rows} rows, and the model takes {start_rows} to start")

    def _bounds(self, signals: Floats) -> Floats:
        """(low, high) for each output. Unusually large inputs or start values widen them."""
        low, high = np.array([self.ranges[name] for name in self.signal_names]).T
        span = np.where(high > low, high - low, 1.0)
        given = [s if i < len(self.inputs) else s[: self.largest_lag] for i, s in enumerate(signals)]
        excess = max(np.abs(s - at).max(initial=0.0) / by for s, at, by in zip(given, low, span, strict=True))
        degree = max((term.degree for equation in self.equations for term in equation.terms), default=0)
        margin = DIVERGED_SPANS * span * np.clip(excess, 1.0, 1e15) ** degree
        return np.column_stack([low - margin, high + margin])[len(self.inputs) :]


def _divergence(source: str, row: int) -> DivergenceError:
    return DivergenceError(f"the simulation diverges at data row {row + 1} of {source}")
