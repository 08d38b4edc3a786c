"""Fits all the parameters of given equations to some records."""

from dataclasses import replace
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.errors import DivergenceError
from islands.core.noise import Noise
from islands.core.records import Record
from islands.core.training import Training
from islands.families.ensemble import Ensemble
from islands.families.model import Model
from islands.families.narx.model.equation import Equation
from islands.families.narx.model.parameters import Parameters
from islands.fitting.choice.adequacy import NOISE_ROUNDS, noise_of
from islands.fitting.choice.rules import ROUNDING_ERROR
from islands.fitting.equations.free_runs import ESTIMATED_RUNS, Unknowns, free_run_error, lay_out_runs, start_weight
from islands.fitting.equations.problem import fit_free_runs
from islands.fitting.hidden_start import error_sizes, seen_states
from islands.fitting.marquardt import Stopping

Equations = TypeVar("Equations", bound=Model[Equation])

_STOPPING = Stopping(iterations=100, tolerance=1e-6, first_damping=1.0)
_NUDGING, _LEAST_PULL = Stopping(iterations=12, first_damping=1e-4), 1e-3
_POLE_SCALES = (1.0, 0.9, 0.7, 0.4)
_ROWS_PER_PARAMETER = 2


class Refit(Generic[Equations]):
    """It fits their `Parameters`, and the start values."""

    def __init__(self, model: Equations, given: Training) -> None:
        self._model, parameters = model, Parameters(model.equations, model.all_signals)
        self.structure, self.equations, shared = parameters.structure, parameters.equations, parameters.values
        training = given.with_history(model.largest_lag, _ROWS_PER_PARAMETER * len(shared))
        training = training.cut(sorted(training.spans.tolist(), key=lambda span: span[0] - span[1]), training.lag)
        self._training = training
        sizes = training.signals[model.output_rows].std(axis=1)
        self.runs = lay_out_runs(training, self.structure.series, model.outputs, sizes, len(model.hidden))
        self._hidden = slice(len(model.signal_names), len(model.all_signals))
        for start, _ in training.spans.tolist():
            first = Record(dict(zip(training.names, training.signals[:, start : start + training.lag], strict=True)))
            past = model.start(first, training.lag) if training.lag else np.empty((len(model.all_signals), 0))
            self.runs.table[self._hidden, start : start + training.lag] = past[self._hidden]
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
        """By the model's own criterion.

        A small error in a filter can make it unstable, so the fit also starts with the poles drawn inwards.
        """
        model, self.unknowns = self._model, self.unknowns._replace(pinned=self._pinned())
        self._take_noise(model.noise)
        parameters, error = min(
            map(self._descend, map(self._with_poles_scaled, _POLE_SCALES)), key=lambda pair: pair[1]
        )
        if not np.isfinite(error):
            raise DivergenceError("the model diverges on these records, so there is no run to fit; start nearer")
        # Only now does the residual show its noise, and how far start values may be from their measurements.
        self._weigh_starts(self._residuals(parameters)[:, self._training.fitted])
        for _ in range(NOISE_ROUNDS if self._is_by_likelihood else 1):
            self._take_noise(self._noises(self._residuals(parameters)))
            parameters, _ = self._descend(parameters)
        return self._model_at(parameters)

    def _model_at(self, parameters: Floats) -> Equations:
        model, residuals = self._model, self._residuals(parameters)
        signals = dict(zip(model.all_signals, self.runs.table, strict=False))
        depths = {name: min(len(lags), self._training.lag) for name, lags in model.seen_states.items()}
        sizes = map(error_sizes, residuals[:, self._training.fitted], self._least_errors)
        return replace(
            model,
            equations=self.equations(parameters),
            ranges=model.ranges | {n: (float(signals[n].min()), float(signals[n].max())) for n in model.hidden},
            noise=self._noises(residuals),
            seen_states=seen_states(signals, depths, np.flatnonzero(self.runs.weights)),
            errors={name: each for name, each in zip(model.outputs, sizes, strict=True) if name in model.errors},
        )

    @property
    def _is_by_likelihood(self) -> bool:
        return len(self._model.outputs) == 1 and self._model.outputs[0] in self._model.fitted_by_likelihood

    @property
    def _least_errors(self) -> list[float]:
        return [ROUNDING_ERROR * float(np.abs(each).max()) for each in self.runs.measured]

    def _take_noise(self, noises: dict[str, Noise]) -> None:
        if self._is_by_likelihood:
            self.runs.noise[:] = noises.get(self._model.outputs[0], Noise())

    def _noises(self, residuals: Floats) -> dict[str, Noise]:
        """Of the outputs that had one."""
        triples, training = zip(self._model.outputs, residuals, self._least_errors, strict=True), self._training
        return {
            n: noise_of(each, training.fitted, training, least)[0]
            for n, each, least in triples
            if n in self._model.noise
        }

    def _residuals(self, parameters: Floats) -> Floats:
        free_run_error(self.runs, self.structure, self.unknowns, parameters, np.inf)
        return np.asarray((self.runs.measured - self.runs.table[self._model.output_rows]) * self._training.fitted)

    def _pinned(self) -> Ints:
        """In a model from a fit: each exact 1, as in a backlash, and a term that sets a hidden signal's scale."""
        model, places, first = self._model, [], 0
        extents = dict(zip(model.all_signals, model.extents.tolist(), strict=True))
        for equation in model.equations if model.errors or model.noise else ():
            terms = dict(enumerate(equation.terms, first))
            sizes = {
                place: abs(term.coefficient) * extents[term.factors[0].series.signal]
                for place, term in terms.items()
                if term.is_linear and term.factors[0].series.signal != equation.output
            }
            places += [place for place, term in terms.items() if abs(term.coefficient) == 1]
            if equation.hidden and sizes and not sizes.keys() & set(places):
                places.append(max(sizes, key=sizes.__getitem__))
            first += len(terms)
        return np.array(places, np.int64)

    def nudged(self) -> Equations:
        """By the model's own criterion. All but its equations' numbers stay."""
        model = self._model
        self._take_noise(model.noise)
        np.maximum(self.unknowns.start_weights, _LEAST_PULL, out=self.unknowns.start_weights)
        held = np.zeros(len(self.start))
        parameters, *_ = fit_free_runs(self.runs, self.structure, self.unknowns, self.start, held, _NUDGING)
        return replace(model, equations=self.equations(parameters), ensemble=Ensemble())

    def _descend(self, start: Floats) -> tuple[Floats, float]:
        """An integrator stays one. The solver holds one sum, so several take turns while the others are pinned."""
        parameters, error = start, np.inf
        for own in self._integrators or [[]]:
            held = np.zeros(len(start))
            held[own] = 1.0
            others = [place for each in self._integrators if each is not own for place in each]
            unknowns = self.unknowns._replace(pinned=np.array([*self.unknowns.pinned, *others], np.int64))
            parameters, error, _ = fit_free_runs(self.runs, self.structure, unknowns, parameters, held, _STOPPING)
        return parameters, error

    @cached_property
    def _integrators(self) -> list[list[int]]:
        """For each, the places of the coefficients that sum to 1."""
        pairs = zip(self._model.equations, self.structure.first_term.tolist(), strict=False)
        return [[first + n for n in each.integrating_terms] for each, first in pairs if each.integrating_terms]

    def _with_poles_scaled(self, scale: float) -> Floats:
        """Each term shrinks once for each sample that it looks back at its own equation's signal."""
        equations, start = self._model.equations, self.start.copy()
        lags = [sum(f.lag for f in t.factors if f.series.signal == e.output) for e in equations for t in e.terms]
        start[: len(lags)] *= scale ** np.array(lags)
        kept = [*self.unknowns.pinned, *(place for each in self._integrators for place in each)]
        start[kept] = self.start[kept]
        return start

    def _weigh_starts(self, residuals: Floats) -> None:
        """Hidden start values stay free."""
        weights = np.zeros(len(self._model.all_signals))
        weights[self._model.output_rows] = np.array([start_weight(each) for each in residuals]) / self.runs.sizes**2
        self.unknowns.start_weights[:] = weights[self.unknowns.start_samples[:, 0]]
