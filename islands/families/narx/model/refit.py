"""Fits all the parameters of given equations to some records."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Generic, TypeVar

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import DivergenceError
from islands.core.noise import Noise
from islands.core.records import Record
from islands.core.training import Training
from islands.families.ensemble import Ensemble
from islands.families.model import Model
from islands.families.narx.model.equation import Equation
from islands.families.narx.model.parameters import Parameters
from islands.fitting.equations.free_runs import ESTIMATED_RUNS, Unknowns, free_run_error, lay_out_runs, start_weight
from islands.fitting.equations.problem import fit_free_runs
from islands.fitting.marquardt import Stopping

Equations = TypeVar("Equations", bound=Model[Equation])

_STOPPING = Stopping(iterations=100, tolerance=1e-6, first_damping=1.0)
_NUDGING, _LEAST_PULL = Stopping(iterations=12, first_damping=1e-4), 1e-3
_POLE_SCALES = (1.0, 0.9, 0.7, 0.4)
_ROWS_PER_PARAMETER = 2


class Refit(Generic[Equations]):
    """It fits their `Parameters`, and the start values."""

    def __init__(self, model: Equations, records: Sequence[Record]) -> None:
        self._model, parameters = model, Parameters(model.equations, model.all_signals)
        self.structure, self.equations, shared = parameters.structure, parameters.equations, parameters.values
        self._given = Training.from_records(records, model.inputs, model.outputs)
        training = self._given.with_history(model.largest_lag, _ROWS_PER_PARAMETER * len(shared))
        training = training.cut(sorted(training.spans.tolist(), key=lambda span: span[0] - span[1]), training.lag)
        sizes = training.signals[model.output_rows].std(axis=1)
        self.runs = lay_out_runs(training, self.structure.series, model.outputs, sizes, len(model.hidden))
        self._hidden = slice(len(model.signal_names), len(model.all_signals))
        for start, record in zip(training.spans[:, 0], training.records, strict=True):
            self.runs.table[self._hidden, start : start + training.lag] = model.start(record, training.lag)[
                self._hidden
            ]
        signals, lags = model.places([sample for sample in model.states if sample.signal not in model.inputs])
        guesses = self.runs.table[signals, self.runs.runs[:ESTIMATED_RUNS, :1] - lags]
        self.unknowns = Unknowns(
            knots=parameters.knots,
            widths=parameters.widths,
            start_samples=np.column_stack([signals, lags]),
            start_guesses=np.ascontiguousarray(guesses),
            start_weights=np.zeros(len(signals)),
            pinned=np.empty(0, np.int64),
        )
        self.start = np.append(shared, guesses)
        self._weigh_starts(np.zeros((len(model.outputs), 1)))

    def fitted(self) -> Equations:
        """A small error in a filter can make it unstable, so the fit also starts with the poles drawn inwards."""
        model, starts = self._model, [self._with_poles_scaled(scale) for scale in _POLE_SCALES]
        parameters, error = min(map(self._descend, starts), key=lambda pair: pair[1])
        if not np.isfinite(error):
            raise DivergenceError("the model diverges on these records, so there is no run to fit; start nearer")
        # Only now does the residual show how far the outputs' start values may be from their measurements.
        free_run_error(self.runs, self.structure, self.unknowns, parameters, np.inf)
        self._weigh_starts((self.runs.measured - self.runs.table[model.output_rows])[:, self.runs.weights > 0])
        parameters, _ = self._descend(parameters)
        free_run_error(self.runs, self.structure, self.unknowns, parameters, np.inf)
        hidden = zip(model.hidden, self.runs.table[self._hidden], strict=True)
        ranges = self._given.ranges | {name: (float(signal.min()), float(signal.max())) for name, signal in hidden}
        equations, sample_time = self.equations(parameters), model.sample_time or self._given.sample_time
        return replace(
            model,
            equations=equations,
            ranges=ranges,
            sample_time=sample_time,
            noise={},
            fitted_by_likelihood=(),
            seen_states={},
            errors={},
            ensemble=Ensemble(),
        )

    def nudged(self) -> Equations:
        """By the model's own criterion. All but its equations' numbers stay."""
        model = self._model
        if len(model.outputs) == 1 and model.outputs[0] in model.fitted_by_likelihood:
            self.runs.noise[:] = model.noise.get(model.outputs[0], Noise())
        np.maximum(self.unknowns.start_weights, _LEAST_PULL, out=self.unknowns.start_weights)
        held = np.zeros(len(self.start))
        parameters, *_ = fit_free_runs(self.runs, self.structure, self.unknowns, self.start, held, _NUDGING)
        return replace(model, equations=self.equations(parameters), ensemble=Ensemble())

    def _descend(self, start: Floats) -> tuple[Floats, float]:
        return fit_free_runs(self.runs, self.structure, self.unknowns, start, np.zeros(len(start)), _STOPPING)[:2]

    def _with_poles_scaled(self, scale: float) -> Floats:
        """Each term shrinks once for each sample that it looks back at its own equation's signal."""
        equations, start = self._model.equations, self.start.copy()
        lags = [sum(f.lag for f in t.factors if f.series.signal == e.output) for e in equations for t in e.terms]
        start[: len(lags)] *= scale ** np.array(lags)
        return start

    def _weigh_starts(self, residuals: Floats) -> None:
        """Hidden start values stay free."""
        weights = np.zeros(len(self._model.all_signals))
        weights[self._model.output_rows] = np.array([start_weight(each) for each in residuals]) / self.runs.sizes**2
        self.unknowns.start_weights[:] = weights[self.unknowns.start_samples[:, 0]]
