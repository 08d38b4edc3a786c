"""Fits structures to the free run over some rows, and says how good and how sound they are."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.training import Training
from islands.narx.columns import TARGET, dot, fill_column
from islands.narx.correlation import LONGEST_CORRELATION, correlation_length
from islands.narx.frame import Frame
from islands.narx.genome import Fitted, Genome, Refined
from islands.narx.marquardt import LEAST_DAMPING, best_step, fit_free_run
from islands.narx.model import DIVERGED_EXTENTS
from islands.narx.moves import structure_cost
from islands.narx.scoring import ROUNDING_ERROR
from islands.narx.sensitivity import TILE_ROWS, differentiate
from islands.narx.stability import StressTest
from islands.narx.trial import Trial, free_run_error, program_of

ITERATIONS = 12
_BLOCKS = 8
_RESTARTS = 8
_RESTART_ROWS = 60
_RESTART_WEIGHT = 0.25
_WHITE = 1.15  # the longest correlation that counts as none
_FRAGILITY_COST = 3.0
_EXACT_POLE, _NEAR_POLE = 1e-12, 1e-2
_CALL_WORK, _STRESS_WORK = 60_000, 600_000  # the interpreter's share of one fit, and of one stress test


class Judge:
    """The free-run error counts each span from its start, and more lightly some short runs from within them.

    Those restarts show a model that amplifies the noise in its start values.
    """

    def __init__(self, frame: Frame, number: int, training: Training, terms: Ints | None = None) -> None:
        """Given `terms`, it can judge only structures within them, and takes less memory."""
        self.frame, self.number = frame, number
        self.regression, _ = frame.lay_out(training, terms)
        self.trial = _lay_out_trial(frame, training, terms)
        self._rows = float(self.trial.row_weights.sum())
        self._own_terms = np.flatnonzero(frame.alphabet.factor_series == 0)[1:]
        self._main_rows = training.signals.shape[1]
        output = training.signals[self.trial.output]
        self.least_error = ROUNDING_ERROR * float(np.abs(output).max())

    def fit(self, terms: Ints, coefficients: Floats, iterations: int, hopeless: float = math.inf) -> Fitted | None:
        """From the given coefficients; None if they diverge. An exact integrator stays one.

        It gives up on an error that is bound to stay above `hopeless`.
        """
        order = np.argsort(terms)
        terms, coefficients = terms[order], coefficients[order]
        enough, hopeless = (self._rows * (error / self.trial.size) ** 2 for error in (self.least_error, hopeless))
        own = self._own_lags(terms)
        held = own * (abs(dot(own, coefficients) - 1) < _EXACT_POLE)
        errors = fit_free_run(self.trial, terms, coefficients, held, iterations, enough / 100, hopeless)
        self.trial.work[0] += _CALL_WORK
        return self._fitted(terms, coefficients, *errors) if math.isfinite(errors[1]) else None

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
        self.trial.work[0] += _CALL_WORK + self._rows * len(terms) * (1 + 0.1 * len(terms))
        terms, coefficients, error = self.frame.least_squares(
            self.regression, np.append(fixed, np.setdiff1d(terms, fixed))
        )
        return terms, coefficients, max(error, self.least_error)

    def cost(self, terms: Ints) -> float:
        alphabet = self.frame.alphabet
        return structure_cost(np.array(terms), alphabet.bits, np.array(alphabet.surcharges))

    def examine(self, fitted: Fitted) -> Refined:
        figures = self.least_squares(fitted.terms)[2], self.free_run_correlation(fitted)
        known = fitted.frame, fitted.terms, fitted.coefficients, fitted.complexity, fitted.error, fitted.held_out_error
        return Refined(*known, *figures, fragile=fitted.fragile)

    def vet(self, fitted: Fitted, stress: StressTest) -> Fitted | None:
        """None if it isn't stable enough.

        Some plants do run away on larger inputs. So a fragile equation may stay, at a cost, if it leaves only noise.
        """
        self.trial.work[0] += _STRESS_WORK + stress.rows * (15 + len(fitted.terms))
        verdict = stress.verdict([self.frame.equation(fitted.terms, fitted.coefficients)])
        if verdict == "unstable" and (integrator := self._as_integrator(fitted)):
            fitted = integrator
            verdict = stress.verdict([self.frame.equation(fitted.terms, fitted.coefficients)])
        if verdict == "fragile" and self.has_white_residual(fitted):
            return replace(fitted, complexity=fitted.complexity + _FRAGILITY_COST, fragile=True)
        return fitted if verdict == "sound" else None

    def has_white_residual(self, genome: Genome) -> bool:
        """Whether its one-step residual is white."""
        self.trial.work[0] += _CALL_WORK + 1000 * min(self._main_rows // 10, LONGEST_CORRELATION)
        return correlation_length(self.one_step_residual(genome), self.least_error) < _WHITE

    def one_step_residual(self, genome: Genome) -> Floats:
        """In the output's units, and zero on rows without a history."""
        data = self.regression
        residual, column = np.zeros(len(data.weights) - data.lag), np.empty(len(data.weights) - data.lag)
        for term, coefficient in zip([TARGET, *genome.terms], [1.0, *-genome.coefficients], strict=True):
            fill_column(data, int(term), data.lag, column)
            residual += coefficient * column
        return residual * self.trial.size

    def _own_lags(self, terms: Ints) -> Floats:
        """1 for each term that is a plain lag of the output. An integrator's coefficients of those sum to 1."""
        return np.isin(terms, self._own_terms).astype(np.float64)

    def _as_integrator(self, fitted: Fitted) -> Fitted | None:
        """A free fit of an integrating plant puts its pole just outside the unit circle half of the time."""
        terms, coefficients = np.array(fitted.terms), np.array(fitted.coefficients)
        own = self._own_lags(terms)
        gap = 1 - dot(own, coefficients)
        if not _EXACT_POLE <= abs(gap) < _NEAR_POLE:
            return None
        program = program_of(self.trial, terms)
        free_run_error(self.trial, program, coefficients, math.inf)
        linear = differentiate(self.trial, program, terms, coefficients, terms[:0])
        moved = self.fit(terms, coefficients + best_step(linear, LEAST_DAMPING, own, gap), ITERATIONS)
        return moved or self.fit(terms, coefficients + gap * own / own.sum(), ITERATIONS)

    def free_run_correlation(self, genome: Genome) -> float:
        """The correlation length of its free-run residual."""
        trial, rows = self.trial, self._main_rows
        free_run_error(trial, program_of(trial, np.array(genome.terms)), np.array(genome.coefficients), math.inf)
        trial.work[0] += 1000 * min(rows // 10, LONGEST_CORRELATION) + 0.1 * rows * LONGEST_CORRELATION
        residual = (trial.measured - trial.signals[trial.output]) * np.sqrt(trial.row_weights)
        return correlation_length(residual[:rows], self.least_error)

    def _fitted(self, terms: Ints, coefficients: Floats, squares: float, held_out_squares: float) -> Fitted:
        errors = (
            max(self.trial.size * math.sqrt(s / self._rows), self.least_error) for s in (squares, held_out_squares)
        )
        return Fitted(self.number, terms, coefficients, self.cost(terms), *errors)


def _lay_out_trial(frame: Frame, training: Training, terms: Ints | None) -> Trial:
    lag = training.lag
    stops = np.repeat(training.spans[:, 1], np.diff(training.spans)[:, 0])
    length = min(_RESTART_ROWS, training.rows // _RESTARTS)
    row_weights = training.weights
    reached = np.cumsum(row_weights)
    firsts = np.searchsorted(reached, (2 * np.arange(_RESTARTS) + 1) * reached[-1] // (2 * _RESTARTS), "right")
    spans = [*map(tuple, training.spans), *((first - lag, min(first + length, stops[first])) for first in firsts)]
    laid = training.cut(spans, lag)
    source_rows = np.concatenate([np.arange(*span) for span in spans])
    blocks = ((reached - row_weights)[source_rows] * _BLOCKS // reached[-1]).astype(int)
    runs = laid.spans + np.array([lag, 0])
    tiles = []
    for start, stop in runs:
        for first, end in pairwise([start, *(start + 1 + np.flatnonzero(np.diff(blocks[start:stop]))), stop]):
            tiles += [(row, min(row + TILE_ROWS, end), blocks[row]) for row in range(first, end, TILE_ROWS)]
    data, table = frame.lay_out(laid, terms)
    weights = laid.fitted * row_weights[source_rows]
    weights[len(stops) :] *= _RESTART_WEIGHT
    output = training.names.index(frame.alphabet.output)
    measured = laid.signals[output].copy()
    margin = DIVERGED_EXTENTS * np.ptp(measured)
    return Trial(
        data=data._replace(weights=np.ones_like(weights)),
        table=table,
        signals=laid.signals,
        slopes=np.empty_like(data.values),
        measured=measured,
        output=output,
        origin=frame.output_origin,
        size=frame.output_size,
        bounds=np.array([[measured.min() - margin, measured.max() + margin]]),
        runs=runs,
        row_weights=weights,
        tiles=np.array(tiles, np.int64),
        blocks=_BLOCKS,
        work=np.zeros(1),
    )
