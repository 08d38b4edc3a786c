"""Fits structures over some rows, and says how good and how sound they are."""

import math

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.noise import Noise
from islands.core.training import Training
from islands.families.narx.breeding.columns import TARGET, fill_column
from islands.families.narx.genome import Fitted, Genome, Refined
from islands.families.narx.model.equation import EXACT_POLE, Equation
from islands.families.narx.model.model import NarxModel
from islands.families.narx.refinement.moves import structure_cost
from islands.families.narx.refinement.unpacking import Packing, unpack
from islands.families.narx.search_space import SearchSpace
from islands.fitting.choice import rules
from islands.fitting.choice.rules import Criterion
from islands.fitting.choice.stability import StressTest
from islands.fitting.cholesky import dot
from islands.fitting.correlation import correlation_length, lags_examined
from islands.fitting.equations.free_runs import (
    ESTIMATED_RUNS,
    Unknowns,
    coefficients_only,
    free_run_error,
    lay_out_runs,
    start_weight,
)
from islands.fitting.equations.problem import fit_free_runs, problem_of
from islands.fitting.equations.structure import Structure
from islands.fitting.marquardt import LEAST_DAMPING, Stopping, best_step
from islands.fitting.noise import whiten_spans
from islands.fitting.work import CALL_WORK, correlation_work, least_squares_work, stress_test_work

ITERATIONS = 12
_DRAWN_TRUST = 1e-4  # of a start value on the line between two samples of a slow output, beside a measured one


class Fitter:
    """Fits by one criterion. The free run's error also counts some short runs from within the spans, more lightly."""

    def __init__(
        self,
        space: SearchSpace,
        number: int,
        training: Training,
        criterion: Criterion = "free run",
        terms: Ints | None = None,
    ) -> None:
        """For the frame of this `number`.

        Given `terms`, it can fit only structures within them, and takes less memory.
        """
        self.frame, self.number, self.criterion = space.frames[number], number, criterion
        frame, self._size = self.frame, self.frame.output_size
        self.regression, series = frame.lay_out(training, terms)
        output, data, sizes = frame.alphabet.output, self.regression, np.array([self._size])
        if criterion == "free run":
            self.runs = lay_out_runs(training, series, [output], sizes, 0, _restarts(training), rules.RESTART_WEIGHT)
        elif criterion == "whitened":
            self.runs = lay_out_runs(space.survey.with_smooth_starts(training), series, [output], sizes)
            self.runs.noise[:] = Noise() if training.from_prior.any() else space.survey.sketch.noise
        else:
            self.runs = lay_out_runs(training, series, [output], sizes, one_step_depth=frame.alphabet.output_depth)
        zeros, first_series = np.zeros(2, np.int64), len(self.runs.table) - len(series)
        written = np.array([self.runs.first_output]), np.array([frame.output_origin]), sizes
        empty = Structure(series, first_series, *written, zeros, zeros[:1], zeros[:0], zeros[:0])
        self.packing = Packing(empty, data.bits, data.factor_series, data.factor_lag)
        self._rows, self._main_rows = float(np.sum(self.runs.weights * self.runs.observed)), training.signals.shape[1]
        self._spans, self._measured_starts = len(training.spans), coefficients_only()
        self._own_terms = np.flatnonzero(frame.alphabet.factor_series == 0)[1:]
        self.surcharges = np.array(frame.alphabet.surcharges)
        """What each factor adds to a term's complexity."""
        # Between a slow output's samples, even a second mode could go unseen.
        if criterion != "free run" or training.is_slow:
            further = frame.alphabet.factor_lag[self._own_terms] - (1 if training.is_slow else 2)
            self.surcharges[self._own_terms] += rules.ORDER_COST * further.clip(0)
        self._start_trust = _DRAWN_TRUST if training.is_slow else 1.0
        self._holds_out_blocks = criterion == "free run" or not space.is_step_test
        self.least_error = rules.ROUNDING_ERROR * float(np.abs(training.signal(output)).max())
        self.counted = self.runs.observed[: self._main_rows] > 0

    def fit(self, terms: Ints, coefficients: Floats, iterations: int, hopeless: float = math.inf) -> Fitted | None:
        """From the given coefficients, with every run starting from measured samples. None if they diverge.

        It gives up on an error that is bound to stay above `hopeless`.
        """
        order = np.argsort(terms)
        return self._fit(terms[order], coefficients[order], self._measured_starts, iterations, hopeless)

    def fit_with_starts(self, fitted: Fitted, iterations: int) -> Fitted | None:
        """From there, with the start values of the first spans as further parameters."""
        unknowns = self._starts_of(fitted)
        unknowns.start_weights[:] = self._start_trust * start_weight(self.whitened_residual(fitted)) / self._size**2
        start = np.append(
            fitted.coefficients, unknowns.start_guesses if fitted.start_values is None else fitted.start_values
        )
        return self._fit(fitted.terms, start, unknowns, iterations, math.inf)

    def start_from_least_squares(self, terms: Ints, iterations: int) -> Fitted | None:
        """Where the one-step coefficients diverge, smaller ones may not."""
        terms, coefficients, _ = self.least_squares(terms)
        for shrink in (1.0, 0.9, 0.5, 0.0) if len(terms) else ():
            if fitted := self.fit(terms, shrink * coefficients, iterations):
                return fitted
        return None

    def least_squares(self, terms: Ints) -> tuple[Ints, Floats, float]:
        """As `Frame.least_squares`. Required terms come first, so that dependent others give way to them."""
        fixed = self.frame.fixed
        self.runs.work[0] += least_squares_work(self._rows, len(terms))
        terms, coefficients, error = self.frame.least_squares(
            self.regression, np.append(fixed, np.setdiff1d(terms, fixed))
        )
        return terms, coefficients, max(error, self.least_error)

    def cost(self, terms: Ints) -> float:
        return structure_cost(np.array(terms), self.frame.alphabet.bits, self.surcharges)

    def equation(self, genome: Genome) -> Equation:
        return self.frame.equation(genome.terms, genome.coefficients)

    def examine(self, fitted: Fitted) -> Refined:
        return Refined(**vars(fitted), correlation_length=self.correlation(fitted))

    def vet(self, fitted: Fitted, stress: StressTest) -> Fitted | None:
        """None if it fails the stress test, even as an exact integrator."""
        self.runs.work[0] += stress_test_work(stress.rows, len(fitted.terms))
        if stress.passes(tested_model(self.equation(fitted), stress)):
            return fitted
        integrator = self.as_integrator(fitted)
        return integrator if integrator and stress.passes(tested_model(self.equation(integrator), stress)) else None

    def one_step_residual(self, terms: Ints, coefficients: Floats) -> Floats:
        """Weighted, in the output's units, from the first row that has a history."""
        data = self.regression
        residual, column = np.zeros(len(data.weights) - data.lag), np.empty(len(data.weights) - data.lag)
        for term, coefficient in zip([TARGET, *terms], [1.0, *-coefficients], strict=True):
            fill_column(data, int(term), data.lag, column)
            residual += coefficient * column
        return residual * self._size

    def residual(self, fitted: Fitted) -> Floats:
        """Of the runs through the spans, weighted but not whitened. It is zero in rows that don't count."""
        runs, has_starts = self.runs, fitted.start_values is not None
        unknowns = self._starts_of(fitted) if has_starts else self._measured_starts
        parameters = np.append(fitted.coefficients, () if fitted.start_values is None else fitted.start_values)
        free_run_error(runs, unpack(self.packing, np.array(fitted.terms)), unknowns, parameters, math.inf)
        misses = runs.measured[0] - runs.table[runs.first_output]
        return np.asarray(misses * np.sqrt(runs.weights) * runs.observed)[: self._main_rows]

    def whitened_residual(self, fitted: Fitted) -> Floats:
        residual, runs = self.residual(fitted), self.runs
        whiten_spans(Noise(*runs.noise.tolist()), residual, runs.observed, runs.runs[: self._spans], residual)
        return residual

    def correlation(self, fitted: Fitted) -> float:
        """The correlation length of its whitened residual."""
        self.runs.work[0] += correlation_work(self._main_rows, lags_examined(self._main_rows))
        return correlation_length(self.whitened_residual(fitted), self.least_error)

    def _starts_of(self, fitted: Fitted) -> Unknowns:
        equation = self.equation(fitted)
        depth = max((sample.lag for sample in equation.reads if sample.signal == equation.output), default=0)
        lags, firsts = np.arange(1, depth + 1), self.runs.runs[: min(self._spans, ESTIMATED_RUNS), :1]
        return self._measured_starts._replace(
            start_samples=np.column_stack([np.full(depth, self.runs.first_output), lags]),
            start_guesses=self.runs.measured[0][firsts - lags],
            start_weights=np.zeros(depth),
        )

    def _fit(self, terms: Ints, start: Floats, unknowns: Unknowns, iterations: int, hopeless: float) -> Fitted | None:
        """An exact integrator stays one."""
        enough, hopeless = (self._rows * (error / self._size) ** 2 for error in (self.least_error, hopeless))
        own, held = self._own_lags(terms), np.zeros(len(start))
        held[: len(own)] = own * (abs(dot(own, start) - 1) < EXACT_POLE)
        structure, stopping = unpack(self.packing, terms), Stopping(iterations, enough / 100, hopeless)
        parameters, *squares = fit_free_runs(self.runs, structure, unknowns, start, held, stopping)
        self.runs.work[0] += CALL_WORK
        if not math.isfinite(squares[1]):
            return None
        error, held_out = (max(self._size * math.sqrt(each / self._rows), self.least_error) for each in squares)
        if not self._holds_out_blocks:
            held_out = rules.on_new_rows(error, self._rows, len(parameters))
        coefficients, starts = parameters[: len(terms)], parameters[len(terms) :] if len(start) > len(terms) else None
        return Fitted(
            self.number,
            terms,
            coefficients,
            self.cost(terms),
            error,
            held_out,
            criterion=self.criterion,
            start_values=starts,
        )

    def _own_lags(self, terms: Ints) -> Floats:
        """1 for each term that is a plain lag of the output. An integrator's coefficients of those sum to 1."""
        return np.asarray((terms[:, None] == self._own_terms).any(axis=1), np.float64)

    def as_integrator(self, fitted: Fitted) -> Fitted | None:
        """A free fit of an integrating plant puts its pole just outside the unit circle half of the time."""
        terms, coefficients = np.array(fitted.terms), np.array(fitted.coefficients)
        own = self._own_lags(terms)
        gap = 1 - dot(own, coefficients)
        if not EXACT_POLE <= abs(gap) < rules.NEAR_INTEGRATOR:
            return None
        problem = problem_of(self.runs, unpack(self.packing, terms), self._measured_starts)
        problem.error(coefficients, math.inf)
        step = best_step(problem.normal_matrix(coefficients), LEAST_DAMPING, own, gap)
        moved = self.fit(terms, coefficients + step, ITERATIONS)
        return moved or self.fit(terms, coefficients + gap * own / own.sum(), ITERATIONS)


def tested_model(equation: Equation, stress: StressTest) -> NarxModel:
    """One output's model, for which any other output is an input."""
    return NarxModel(stress.inputs, (equation,), stress.ranges)


def _restarts(training: Training) -> list[tuple[int, int]]:
    """Spread evenly over the rows' weight, each with its history."""
    stops = np.repeat(training.spans[:, 1], np.diff(training.spans)[:, 0])
    length, reached = min(rules.RESTART_ROWS, training.rows // rules.RESTARTS), np.cumsum(training.weights)
    firsts = np.searchsorted(
        reached, (2 * np.arange(rules.RESTARTS) + 1) * reached[-1] // (2 * rules.RESTARTS), "right"
    )
    return [(first - training.lag, min(first + length, stops[first])) for first in firsts]
