"""The base of every family's model: simulation, prediction and errors, written once on its dynamics."""

import math
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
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
from islands.core.training import fill_holes
from islands.families.ensemble import Ensemble
from islands.fitting.start_values import estimate_past

# Of a signal's extent. A second record of the same signals passes their extremes by a little.
_INPUT_SLACK, _OUTPUT_SLACK = 0.01, 0.1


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
        return self._start(record, rows, self._output_depth(record))

    def _start(self, record: Record, rows: int, depth: int) -> Floats:
        """The last `depth` of the rows must have measured outputs."""
        lag = self.largest_lag
        if not lag:
            return np.empty((len(self.all_signals), 0))
        first = next((start for start, stop in record.spans(self.signal_names) if start < rows <= stop), rows)
        oldest = max(min(first, rows - lag), 0)
        if depth < self._output_depth():  # the samples between a slow output's are drawn from those before
            oldest = next((start for start, stop in record.spans(self.inputs) if start <= oldest < stop), oldest)
        measured = np.array([record.signal(name)[oldest:rows] for name in self.signal_names])
        is_broken = ((record.breaks > oldest) & (record.breaks < rows)).any() or np.isnan(
            measured[: len(self.inputs)]
        ).any()
        if rows < lag or rows - first < max(depth, 1) or is_broken:
            raise InputError(f"{record.source} needs {lag} rows without a gap up to data row {rows}, the largest lag")
        for signal in measured if oldest < first else ():  # the state doesn't hold these samples
            fill_holes(signal, np.isnan(signal))
        if not (self.hidden and len(self.parts) > 1 and measured.shape[1] > lag):
            return estimate_past(self, measured)
        past = np.vstack([measured[:, -lag:], np.repeat(self.middles[len(measured) :, None], lag, axis=1)])
        for part in (each for each in self.parts if each.largest_lag):
            own = [self.all_signals.index(name) for name in part.all_signals]
            estimated = estimate_past(part, measured[own[: len(part.signal_names)]])[part.simulated_rows]
            past[own[part.simulated_rows]] = np.pad(estimated, ((0, 0), (lag - part.largest_lag, 0)), "edge")
        return past

    def simulate(self, record: Record, init: int | None = None) -> dict[str, Floats]:
        """The free run on a record's inputs, as an array of the record's length for each output.

        The state is estimated from the first `init` rows, by default `start_rows`. Measured outputs are read only
        there, and the result repeats them there. A runaway raises `DivergenceError`.
        """
        init = self.start_rows_in(record, init)
        self._require_suitable(record, init)
        signals, first = self._stack(record, init > 0), init - self._output_depth(record)
        self.require_inputs(record, init - self.largest_lag)
        for name, signal in zip(self.outputs, signals[self.output_rows, first:init], strict=True):
            _require_filled(name, signal, first, record, f"outputs in the first {init} rows")
        self._warn_of_inputs(record)
        outputs, past = signals[self.output_rows], self.start(record, init)
        outputs[:, init:] = self._run_on(past, signals[:, init:], None, record.source, init)
        return self._warned_of_outputs(outputs, record, init)

    def start_rows_in(self, record: Record, init: int | None = None) -> int:
        """How many rows of this record `simulate` starts from."""
        runs, least = self.runs_in(record, None) if init is None else [], self._least_start_rows(init)
        is_slow = set(self.outputs) <= record.signals.keys() and _is_slow(record, self.outputs)
        return next((first for start, first, _ in runs if is_slow or (start == 0 and first <= self.start_rows)), least)

    def simulate_from(self, point: Floats, record: Record) -> dict[str, Floats]:
        """The free run through all rows of a record, after each of `all_signals` has stood at its value in `point`."""
        self._require_suitable(record, 0)
        self.require_inputs(record)
        self._warn_of_inputs(record)
        past = np.repeat(point[:, None], self.largest_lag, axis=1)
        return self._warned_of_outputs(
            self._run_on(past, self._stack(record, False), None, record.source, 0), record, 0
        )

    def predict(self, record: Record, steps: int | None = 1, init: int | None = None) -> dict[str, Floats]:
        """Each row from outputs measured up to `steps` rows before it; with None, from the start rows alone.

        Returns an array of the record's length for each output. The first `init` rows, by default `start_rows`,
        give the state and repeat the measured values. So do as many after each gap in the inputs. An output that has a
        `noise` model is its free run plus the forecast of that noise.
        """
        if steps is not None and not (isinstance(steps, Integral) and steps >= 1):
            raise InputError(f"steps = {steps} is impossible: it must be a whole number, 1 or more")
        self._require_suitable(record, least := self._least_start_rows(init))
        follows_noise = bool(steps and self.noise) and set(self.outputs) <= record.signals.keys()
        signals, runs = self._stack(record, least > 0 or follows_noise), self.runs_in(record, init)
        if not runs:
            raise InputError(f"{record.source} has no {least + 1} rows in a row without an empty cell to predict from")
        self._warn_of_inputs(record)
        depth = self._output_depth(record)
        for start, first, stop in runs:
            start_rows = Record(dict(zip(self.signal_names, signals[:, start:first], strict=True)))
            past = self._start(start_rows, first - start, depth)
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
        if set(outputs) == set(self.outputs):
            return other
        joined = [*self.equations_for(set(self.outputs) - set(outputs)), *other.equations_for(outputs)]
        joined.sort(key=lambda equation: -1 if equation.hidden else self.outputs.index(equation.output))
        ranges = self.ranges | {each.output: other.ranges[each.output] for each in other.equations_for(outputs)}
        kept = {*self.inputs, *(equation.output for equation in joined)}
        sources = {name: other if name in outputs else self for name in self.outputs}
        owners = {each.output: self for each in joined} | {each.output: other for each in other.equations_for(outputs)}
        return replace(
            self,
            equations=tuple(joined),
            ensemble=Ensemble(),
            ranges={name: ranges[name] for name in ranges if name in kept},
            limits={name: limit for name, limit in (self.limits | other.limits).items() if name in kept},
            seen_states={name: s.seen_states[name] for name, s in owners.items() if name in s.seen_states},
            errors={name: source.errors[name] for name, source in sources.items() if name in source.errors},
            noise={name: source.noise[name] for name, source in sources.items() if name in source.noise},
            fitted_by_likelihood=tuple(name for name, source in sources.items() if name in source.fitted_by_likelihood),
        )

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
            predicted, (reached,) = (
                table[self.output_rows],
                self.run(table, np.array([[lag, lag + rows]]), self.bounds(extremes)),
            )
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
        groups: list[set[str]] = []
        for equation in self.equations:
            own = {equation.output, *equation.signals} - set(self.inputs)
            groups = [each for each in groups if not each & own] + [own.union(*(g for g in groups if g & own))]
        return [self._part(group | set(self.inputs)) for group in groups if group & set(self.outputs)]

    def _part(self, signals: set[str]) -> Self:
        by_signal: dict[str, Any] = {
            name: {signal: value for signal, value in getattr(self, name).items() if signal in signals}
            for name in ("ranges", "limits", "seen_states", "errors", "noise")
        }
        equations = tuple(each for each in self.equations if each.output in signals)
        return replace(self, equations=equations, ensemble=Ensemble(), **by_signal)

    def _output_depth(self, record: Record | None = None) -> int:
        """How many of the last start rows must have measured outputs. One does, if a record has no more in a row."""
        depth = max((sample.lag for sample in self.reads if sample.signal in self.outputs), default=0)
        return 1 if depth > 1 and record and _is_slow(record, self.outputs) else depth

    def runs_in(self, record: Record, init: int | None) -> list[tuple[int, int, int]]:
        """The first start row, the first predicted row and the end of each run. One goes on through gaps in outputs."""
        if not (least := self._least_start_rows(init)):
            return [(start, start, stop) for start, stop in record.spans(self.inputs)]
        spans, runs = np.array(record.spans(self.signal_names)).reshape(-1, 2), []
        depth = max(self._output_depth(record), 1)
        for start, stop in record.runs(self.inputs, self.signal_names):
            own = spans[np.searchsorted(spans[:, 0], start) : np.searchsorted(spans[:, 0], stop)]
            earliest = np.maximum(start + least, own[:, 0] + depth)
            is_possible = (earliest <= own[:, 1]) & (earliest < stop)
            wanted = start + max(least, min(self.start_rows, (stop - start) // 2) if init is None else 0)
            if (in_time := is_possible & (earliest <= wanted)).any():
                runs.append((start, int(min(wanted, own[in_time][-1, 1])), stop))
            elif is_possible.any():
                runs.append((start, int(earliest[is_possible][0]), stop))
        return runs

    def _stack(self, record: Record, with_outputs: bool) -> Floats:
        if with_outputs:
            return record.stack(self.signal_names)
        return np.vstack([record.stack(self.inputs), np.full((len(self.outputs), record.rows), np.nan)])

    def _least_start_rows(self, init: int | None) -> int:
        if init is None:
            return self.start_rows - self.settling_rows
        if not isinstance(init, Integral) or init < self.largest_lag:
            raise InputError(
                f"init = {init} is impossible: the model's largest lag is {self.largest_lag}; give that or more"
            )
        return int(init)

    def _require_suitable(self, record: Record, start_rows: int) -> None:
        common_sample_time([("the model", self.sample_time), (record.source, record.sample_time)])
        if record.rows <= start_rows:
            raise InputError(f"{record.source} has {record.rows} rows, and the model takes {start_rows} to start")

    def _warn_of_inputs(self, record: Record) -> None:
        for name in self.read_inputs:
            self._warn_outside(repr(name), self.ranges[name], _INPUT_SLACK, record.signals[name], record.source, 0)

    def _warned_of_outputs(self, outputs: Floats, record: Record, init: int) -> dict[str, Floats]:
        for name, signal in zip(self.outputs, outputs, strict=True):
            self._warn_outside(f"the simulated {name!r}", self.ranges[name], _OUTPUT_SLACK, signal, record.source, init)
        return dict(zip(self.outputs, outputs, strict=True))

    @staticmethod
    def _warn_outside(
        label: str, fitted: tuple[float, float], slack: float, signal: Floats, source: str, first: int
    ) -> None:
        low, high = fitted
        outside = (signal[first:] < low - slack * (high - low)) | (signal[first:] > high + slack * (high - low))
        if outside.any():
            row = first + outside.argmax() + 1
            message = (
                f"{label} leaves the range that the model was fitted on ({low:.6g} to {high:.6g}) in "
                f"{outside.sum():,} of the {len(signal):,} rows of {source}, first in data row {row}"
            )
            warnings.warn(message, ExtrapolationWarning, stacklevel=4)


def errors_of(
    model: Model[Any], records: Sequence[Record], steps: int | None, init: int | None = None
) -> dict[str, float]:
    """As `model.rmse`, but infinite where the model diverges."""
    try:
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            return model.rmse(records, steps, init)
    except DivergenceError:
        return dict.fromkeys(model.outputs, math.inf)


def _is_slow(record: Record, outputs: Sequence[str]) -> bool:
    """Whether the outputs come again and again, but never for three samples in a row."""
    spans = record.spans(outputs)
    return len(spans) > 2 and max(stop - start for start, stop in spans) < 3


def _require_filled(name: str, values: Floats, first_row: int, record: Record, needed: str) -> None:
    if (empty := np.isnan(values)).any():
        row = first_row + empty.argmax() + 1
        raise InputError(f"{name!r} is empty in data row {row} of {record.source}; a free run needs {needed}")
