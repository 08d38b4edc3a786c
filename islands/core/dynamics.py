"""The interface of every model: named states, a compiled step, a correction by measured outputs, and expressions."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled_for
from islands.core.equation import AnyEquation
from islands.core.errors import InputError
from islands.core.expressions import Expression, Sample, clipped, degree, substituted
from islands.core.limits import MAX_LAG, MAX_ORDER
from islands.core.single_step import step_window
from islands.core.stepping import run_ahead, run_each

Equation = TypeVar("Equation", bound=AnyEquation)

# A signal this many times its extent away from its range has diverged, even while it is still finite.
DIVERGED_EXTENTS = 1000.0
# Hidden signals are at rest if they move by less than this share of their size. They get so many samples for it.
REST_TOLERANCE, REST_SAMPLES = 1e-14, 100_000
_REST_PIECE = 500


@dataclass(frozen=True)
class Dynamics(ABC, Generic[Equation]):
    """Equations that are evaluated in order at each sample.

    The state is the past samples that they read. It is handed about as a `past`: an array of shape
    (`all_signals`, `largest_lag`), oldest first.
    """

    inputs: tuple[str, ...]
    equations: tuple[Equation, ...]
    ranges: dict[str, tuple[float, float]]
    """The lowest and highest value of each signal in the training data, hidden ones too."""
    sample_time: float | None = None
    """From the training data's time column, in its unit. Dates give seconds."""
    limits: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Some signals are held within a (low, high), so that the model stays tame far from its data.

    The loops hold inputs and outputs. A hidden signal is read within the same step, so the step has to hold it.
    """
    seen_states: dict[str, tuple[tuple[float, ...], ...]] = field(default_factory=dict, kw_only=True, repr=False)
    """With hidden signals, some states of the training runs, from which a new run's start is expected not to stray far.

    Each simulated signal has its values at the same moments for lag 1, then for lag 2 and so on.
    """
    errors: dict[str, tuple[float, float]] = field(default_factory=dict, kw_only=True, repr=False)
    """With `seen_states`, the RMS of each output's free-run residual in training, and the RMS of that residual's steps.

    They say how far a few rows may move the start.
    """

    @abstractmethod
    def program(self) -> Any:
        """The compiled step, as `islands.core.stepping` describes it. It is asked for once."""

    @property
    def scratch_rows(self) -> int:
        """How many rows the program wants in a table, after the signals."""
        return 0

    def __post_init__(self) -> None:
        if flaw := self._flaw():
            raise InputError(flaw)

    def __str__(self) -> str:
        return "\n".join(map(str, self.equations))

    def __getstate__(self) -> dict[str, object]:
        """Without the cached arrays, which would come back read-only from a worker."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def outputs(self) -> tuple[str, ...]:
        return tuple(equation.output for equation in self.equations if not equation.hidden)

    @cached_property
    def hidden(self) -> tuple[str, ...]:
        """The signals that it defines and nobody measured."""
        return tuple(equation.output for equation in self.equations if equation.hidden)

    @property
    def signal_names(self) -> tuple[str, ...]:
        """The measured signals."""
        return (*self.inputs, *self.outputs)

    @property
    def all_signals(self) -> tuple[str, ...]:
        """In the order of a table's rows."""
        return self.signal_names + self.hidden

    @cached_property
    def output_rows(self) -> slice:
        return slice(len(self.inputs), len(self.signal_names))

    @property
    def simulated_rows(self) -> slice:
        """The outputs and the hidden signals."""
        return slice(len(self.inputs), len(self.all_signals))

    @cached_property
    def reads(self) -> list[Sample]:
        """The samples that some equation reads, by signal and then by lag."""
        read = {sample for equation in self.equations for sample in equation.reads}
        return sorted(read, key=lambda sample: (self.all_signals.index(sample.signal), sample.lag))

    @cached_property
    def states(self) -> list[Sample]:
        """Each signal's samples, from the last one back to the oldest that is read."""
        depths = {sample.signal: sample.lag for sample in self.reads}
        return [Sample(signal, lag) for signal, depth in depths.items() for lag in range(1, depth + 1)]

    @cached_property
    def largest_lag(self) -> int:
        return max(equation.largest_lag for equation in self.equations)

    @property
    def read_inputs(self) -> list[str]:
        """Those that some equation reads."""
        return [name for name in self.inputs if any(sample.signal == name for sample in self.reads)]

    @cached_property
    def extents(self) -> Floats:
        """Each signal's highest less its lowest training value, or 1 where it was constant."""
        return np.array([self.ranges[name][1] - self.ranges[name][0] or 1.0 for name in self.all_signals], np.float64)

    @cached_property
    def middles(self) -> Floats:
        """Of each signal's range."""
        return np.array([sum(self.ranges[name]) / 2 for name in self.all_signals], np.float64)

    @property
    def input_middles(self) -> Floats:
        return self.middles[: len(self.inputs)]

    def equations_for(self, outputs: Collection[str]) -> list[Equation]:
        """Those of some outputs, and of the hidden signals that they read, directly or not."""
        needed, count = set(outputs), 0
        while count < (count := len(needed)):
            needed |= {name for e in self.equations if e.output in needed for name in e.signals if name in self.hidden}
        return [equation for equation in self.equations if equation.output in needed]

    def limited(self, equation: Equation) -> Expression:
        """Its expression as it is run: with the limits of the inputs that it reads, and of its result."""

        def held(value: Expression, name: str) -> Expression:
            return clipped(value, *self.limits[name]) if name in self.limits else value

        def read(sample: Sample) -> Expression:
            return held(sample, sample.signal) if sample.signal in self.inputs else sample

        return held(substituted(equation.expression, read), equation.output) if self.limits else equation.expression

    def places(self, samples: Collection[Sample]) -> tuple[Ints, Ints]:
        """The row and the lag of each."""
        rows = [self.all_signals.index(sample.signal) for sample in samples]
        return np.array(rows, np.int64), np.array([sample.lag for sample in samples], np.int64)

    def state_of(self, past: Floats) -> Floats:
        """A past as a vector, in the order of `states`."""
        rows, lags = self.places(self.states)
        return past[rows, self.largest_lag - lags]

    def bounds(self, given: Floats) -> Floats:
        """The (low, high) beyond which each simulated signal has diverged.

        `given` has the (low, high) of the inputs and start values of each signal. Unusually large ones widen the
        bounds.
        """
        low, high = np.array([self.ranges[name] for name in self.all_signals], np.float64).T
        excess = (np.abs(given - low[:, None]) / self.extents[:, None]).max()
        margin = DIVERGED_EXTENTS * self.extents * np.clip(excess, 1.0, 1e15) ** self._degree
        return np.column_stack([low - margin, high + margin])[self.simulated_rows]

    def table(self, signals: Floats) -> Floats:
        """A new table whose first rows are `signals`. The others are zero."""
        table = np.zeros((len(self.all_signals) + self.scratch_rows, signals.shape[1]))
        table[: len(signals)] = signals
        return table

    def run(self, table: Floats, runs: Ints, bounds: Floats | None = None, history: int | None = None) -> Ints:
        """Simulate each (start, stop) of the table's columns in place, from the state in the columns before it.

        Returns the column at which each run left the `bounds`, or its stop. Scratch rows are computed first for the
        `history` columns before a run, by default for all that it reads.
        """
        reached, history = np.empty(len(runs), np.int64), self.largest_lag if history is None else history
        loop = compiled_for(run_each, self._program.__class__)
        self.limit_inputs(table)
        loop(self._program, table, runs, history, len(self.inputs), _or_none(bounds), self._output_limits, reached)
        return reached

    def run_corrected(
        self, table: Floats, start: int, steps: int = 1, bounds: Floats | None = None
    ) -> tuple[Floats, int]:
        """Predict each column from `start` on, from the table's outputs up to `steps` columns before it.

        A measured output corrects the state by taking the place of the predicted one. With one step, the table's
        hidden signals follow that corrected run. Returns the outputs, and the column that was reached.
        """
        measured = table[self.output_rows].copy()
        predicted, loop = measured.copy(), compiled_for(run_ahead, self._program.__class__)
        self.limit_inputs(table)
        edges = _or_none(bounds), self._output_limits
        reached = loop(self._program, table, start, steps, len(self.inputs), *edges, measured, predicted)
        return predicted, reached

    def step_window(self, window: Floats, stale: int, inputs: Floats, given: Floats, bounds: Floats) -> bool:
        """As `islands.core.single_step.step_window`."""
        loop = compiled_for(step_window, self._program.__class__)
        return bool(loop(self._program, window, stale, inputs, given, self._input_limits, bounds, self._output_limits))

    def next_samples(self, windows: Floats) -> Floats:
        """The simulated signals of each window's last column. `windows` has shape (windows, signals, lag + 1)."""
        count, signals, length = windows.shape
        table = self.table(windows.transpose(1, 0, 2).reshape(signals, count * length))
        stops = length * np.arange(1, count + 1)
        self.run(table, np.column_stack([stops - 1, stops]))
        return table[self.simulated_rows, length - 1 :: length].T

    def held_past(self, measured: Floats) -> Floats:
        """The past if the inputs and outputs had always had these values.

        Hidden signals that come to no rest under them are put in the middle of their ranges.
        """
        lag, count = self.largest_lag, len(measured)
        past = np.repeat(np.append(measured, self.middles[count:])[:, None], lag, axis=1)
        if self.hidden and lag:
            table = self.table(np.repeat(past[:, :1], lag + _REST_PIECE, axis=1))
            hidden = table[count : len(past)]
            for _ in range(REST_SAMPLES // _REST_PIECE):
                self.run_corrected(table, lag)
                last = hidden[:, -lag - 1 :]
                if not np.isfinite(last).all():
                    break
                if (np.ptp(last, axis=1) <= REST_TOLERANCE * (self.extents[count:] + np.abs(last[:, -1]))).all():
                    return table[: len(past), -lag:]
                hidden[:, :lag] = last[:, 1:]
        return past

    def limit_inputs(self, table: Floats) -> None:
        for row, name in enumerate(self.inputs):
            if name in self.limits:
                table[row].clip(*self.limits[name], out=table[row])

    def _limits_of(self, names: Collection[str]) -> Floats:
        return np.array([self.limits.get(name, (-np.inf, np.inf)) for name in names], np.float64).reshape(-1, 2)

    @cached_property
    def _input_limits(self) -> Floats:
        return self._limits_of(self.inputs)

    @cached_property
    def _output_limits(self) -> Floats:
        limits = self._limits_of(self.outputs)
        return limits if np.isfinite(limits).any() else limits[:0]

    @cached_property
    def _program(self) -> Any:
        return self.program()

    @cached_property
    def _degree(self) -> int:
        return min(max(degree(equation.expression) for equation in self.equations), 15)

    def _flaw(self) -> str | None:
        """The loops check no index, so anything that would make them read outside a table is refused."""
        names = self.all_signals
        if not self.outputs or len(set(names)) < len(names) or set(names) != set(self.ranges):
            return "the inputs, the equations and the ranges don't agree; name each signal once, and give it a range"
        if self.sample_time is not None and not self.sample_time > 0:
            return "the sample time isn't positive"
        if not all(name in names and low <= high for name, (low, high) in self.limits.items()):
            return "each limit must be the (low, high) of one of the model's signals"
        known_now = set(self.inputs)
        for equation in self.equations:
            if flaw := equation.flaw():
                return f"{equation.output!r} {flaw}"
            for sample in sorted(equation.reads):
                least, most = (
                    int(sample.signal not in known_now),
                    MAX_LAG if sample.signal in self.inputs else MAX_ORDER,
                )
                if sample.signal not in names or not least <= sample.lag <= most:
                    return f"{equation.output!r} reads the impossible sample {sample}"
            if equation.hidden:
                known_now.add(equation.output)
        moments = {len(values) for lags in self.seen_states.values() for values in lags}
        if len(moments) > 1 or min(moments, default=2) < 2:
            return "the seen states must have as many moments for each lag, and two or more"
        if not all(min(pair) > 0 for pair in self.errors.values()):
            return "the errors must be positive"
        return None


def bounds_about(measured: Floats) -> Floats:
    """For each row, the (low, high) beyond which a run that is fitted to it has diverged."""
    margins = DIVERGED_EXTENTS * np.ptp(measured, axis=1)
    return np.column_stack([measured.min(axis=1) - margins, measured.max(axis=1) + margins])


def _or_none(bounds: Floats | None) -> Floats:
    return np.empty((0, 2)) if bounds is None else bounds
