"""Fits structures to the free run over some rows, and says how good and how sound they are."""

import math
from dataclasses import replace

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.training import Training
from islands.families.narx.breeding.columns import TARGET, fill_column
from islands.families.narx.frame import Frame
from islands.families.narx.genome import Fitted, Genome, Refined
from islands.families.narx.model.equation import Equation
from islands.families.narx.model.model import NarxModel
from islands.families.narx.refinement.moves import structure_cost
from islands.families.narx.refinement.unpacking import Packing, unpack
from islands.fitting.choice import rules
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
from islands.fitting.work import CALL_WORK, correlation_work, least_squares_work, stress_test_work

ITERATIONS = 12
_EXACT_POLE = 1e-12


class Fitter:
    """The free-run error counts each span from its start, and more lightly some short runs from within them."""

    def __init__(self, frame: Frame, number: int, training: Training, terms: Ints | None = None) -> None:
        """Given `terms`, it can fit only structures within them, and takes less memory."""
        self.frame, self.number, self._size = frame, number, frame.output_size
        self.regression, series = frame.lay_out(training, terms)
        output, data = frame.alphabet.output, self.regression
        sizes, restarts = np.array([self._size]), _restarts(training)
        self.runs = lay_out_runs(training, series, [output], sizes, 0, restarts, rules.RESTART_WEIGHT)
        self._output, zeros = training.names.index(output), np.zeros(2, np.int64)
        written = np.array([self._output]), np.array([frame.output_origin]), sizes
        empty = Structure(series, len(training.names), *written, zeros, zeros[:1], zeros[:0], zeros[:0])
        self.packing = Packing(empty, data.bits, data.factor_series, data.factor_lag)
        self._rows, self._main_rows = float(self.runs.weights.sum()), training.signals.shape[1]
        self._spans, self._measured_starts = len(training.spans), coefficients_only()
        self._own_terms = np.flatnonzero(frame.alphabet.factor_series == 0)[1:]
        self.least_error = rules.ROUNDING_ERROR * float(np.abs(training.signals[self._output]).max())

    def fit(self, terms: Ints, coefficients: Floats, iterations: int, hopeless: float = math.inf) -> Fitted | None:
        """From the given coefficients, with every run starting from measured samples. None if they diverge.

        It gives up on an error that is bound to stay above `hopeless`.
        """
        order = np.argsort(terms)
        return self._fit(terms[order], coefficients[order], self._measured_starts, iterations, hopeless)

    def fit_with_starts(self, fitted: Fitted, iterations: int) -> Fitted | None:
        """From there, with the start values of the first spans as further parameters."""
        equation = self.equation(fitted)
        depth = max((sample.lag for sample in equation.reads if sample.signal == equation.output), default=0)
        lags, firsts = np.arange(1, depth + 1), self.runs.runs[: min(self._spans, ESTIMATED_RUNS), :1]
        unknowns = self._measured_starts._replace(
            start_samples=np.column_stack([np.full(depth, self._output), lags]),
            start_guesses=self.runs.measured[0][firsts - lags],
            start_weights=np.full(depth, start_weight(self._free_run_residual(fitted)) / self._size**2),
        )
        start = np.append(fitted.coefficients, unknowns.start_guesses)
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
        alphabet = self.frame.alphabet
        return structure_cost(np.array(terms), alphabet.bits, np.array(alphabet.surcharges))

    def equation(self, genome: Genome) -> Equation:
        return self.frame.equation(genome.terms, genome.coefficients)

    def examine(self, fitted: Fitted) -> Refined:
        one_step_error, length = self.least_squares(fitted.terms)[2], self.free_run_correlation(fitted)
        return Refined(**vars(fitted), one_step_error=one_step_error, correlation_length=length)

    def vet(self, fitted: Fitted, stress: StressTest) -> Fitted | None:
        """None if it isn't stable enough."""
        self.runs.work[0] += stress_test_work(stress.rows, len(fitted.terms))
        verdict = stress.verdict(tested_model(self.equation(fitted), stress))
        if verdict == "unstable" and (integrator := self._as_integrator(fitted)):
            fitted = integrator
            verdict = stress.verdict(tested_model(self.equation(fitted), stress))
        if not rules.may_stand(verdict, lambda: self.has_white_residual(fitted)):
            return None
        if verdict == "fragile":
            return replace(fitted, complexity=fitted.complexity + rules.FRAGILITY_COST, fragile=True)
        return fitted

    def has_white_residual(self, genome: Genome) -> bool:
        """Whether its one-step residual is white."""
        self.runs.work[0] += CALL_WORK + correlation_work(self._main_rows, lags_examined(self._main_rows))
        return correlation_length(self.one_step_residual(genome), self.least_error) < rules.WHITE

    def one_step_residual(self, genome: Genome) -> Floats:
        """In the output's units, and zero on rows without a history."""
        data = self.regression
        residual, column = np.zeros(len(data.weights) - data.lag), np.empty(len(data.weights) - data.lag)
        for term, coefficient in zip([TARGET, *genome.terms], [1.0, *-genome.coefficients], strict=True):
            fill_column(data, int(term), data.lag, column)
            residual += coefficient * column
        return residual * self._size

    def free_run_correlation(self, genome: Genome) -> float:
        """The correlation length of its free-run residual."""
        self.runs.work[0] += correlation_work(self._main_rows, lags_examined(self._main_rows))
        return correlation_length(self._free_run_residual(genome), self.least_error)

    def _free_run_residual(self, genome: Genome) -> Floats:
        runs, structure = self.runs, unpack(self.packing, np.array(genome.terms))
        free_run_error(runs, structure, self._measured_starts, np.array(genome.coefficients), math.inf)
        return np.asarray((runs.measured[0] - runs.table[self._output]) * np.sqrt(runs.weights))[: self._main_rows]

    def _fit(self, terms: Ints, start: Floats, unknowns: Unknowns, iterations: int, hopeless: float) -> Fitted | None:
        """An exact integrator stays one."""
        enough, hopeless = (self._rows * (error / self._size) ** 2 for error in (self.least_error, hopeless))
        own, held = self._own_lags(terms), np.zeros(len(start))
        held[: len(own)] = own * (abs(dot(own, start) - 1) < _EXACT_POLE)
        structure, stopping = unpack(self.packing, terms), Stopping(iterations, enough / 100, hopeless)
        parameters, *squares = fit_free_runs(self.runs, structure, unknowns, start, held, stopping)
        self.runs.work[0] += CALL_WORK
        if not math.isfinite(squares[1]):
            return None
        error, held_out = (max(self._size * math.sqrt(each / self._rows), self.least_error) for each in squares)
        return Fitted(self.number, terms, parameters[: len(terms)], self.cost(terms), error, held_out)

    def _own_lags(self, terms: Ints) -> Floats:
        """1 for each term that is a plain lag of the output. An integrator's coefficients of those sum to 1."""
        return np.asarray((terms[:, None] == self._own_terms).any(axis=1), np.float64)

    def _as_integrator(self, fitted: Fitted) -> Fitted | None:
        """A free fit of an integrating plant puts its pole just outside the unit circle half of the time."""
        terms, coefficients = np.array(fitted.terms), np.array(fitted.coefficients)
        own = self._own_lags(terms)
        gap = 1 - dot(own, coefficients)
        if not _EXACT_POLE <= abs(gap) < rules.NEAR_INTEGRATOR:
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
