"""From an output's archive to a short list of equations, each fitted and tested on the whole training data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from islands.core.errors import IslandsError
from islands.narx.equation import Equation
from islands.narx.judge import Fitted, Genome, Judge, Refined, correlation_length
from islands.narx.prices import free_run_price, one_step_price
from islands.narx.problem import Problem
from islands.narx.stability import StressTest
from islands.narx.training import Training

JUDGED_ROWS = 200_000  # more rows than this no longer change a free-run fit
_ITERATIONS = 30
_CONTENDERS = 8
_PRICES = np.geomspace(1e-4, 3, 40)


@dataclass(frozen=True)
class Finalist:
    """Errors are RMSEs on the training data, in the output's units. A free run that diverges has an infinite one."""

    equation: Equation
    complexity: float
    one_step_error: float
    free_run_error: float
    held_out_error: float
    """The free-run error of each block of rows, had the fit not seen it."""
    correlation_length: float = 1.0
    """Of the free-run residual."""
    predicts_fully: bool = False
    """It is the best one-step predictor and leaves a white residual, as the true law does under equation noise."""

    def score(self, price: float) -> float:
        return 2 * math.log(self.held_out_error) + price * self.complexity


class Final:
    """Refits and tests the structures that one output's search has found."""

    def __init__(self, problem: Problem, training: Training) -> None:
        self._problem, self._training = problem, training
        self._judged = training.sample(JUDGED_ROWS, problem.alphabet.output)
        self._stress = StressTest(self._judged, [problem.alphabet.output])
        self._white_price = one_step_price(self._judged.rows, problem.alphabet.terminals)

    def finalists(self, archive: Sequence[Genome]) -> list[Finalist]:
        """In order of complexity."""
        problem = self._problem
        refined = [genome for genome in archive if isinstance(genome, Refined)]
        predictor = min(refined, key=lambda elite: elite.one_step_score(self._white_price), default=None)
        listed: list[Genome] = [*self._shortlist(refined), predictor] if predictor else list(archive)
        if problem.allows_mean:
            listed.append(Genome(0, np.zeros(1, np.int64), np.zeros(1)))
        structures = {(genome.frame, genome.terms.tobytes()): genome for genome in listed}
        found = [self._refit(genome, genome is predictor) for genome in structures.values()]
        if not any(found):
            raise IslandsError(
                f"no model of {problem.alphabet.output!r} stays bounded in a free run; require fewer terms"
            )
        return sorted(filter(None, found), key=lambda finalist: (finalist.complexity, finalist.held_out_error))

    def price(self, finalists: Sequence[Finalist]) -> float:
        best = min(finalists, key=lambda finalist: finalist.held_out_error)
        return free_run_price(self._white_price, best.correlation_length)

    def _shortlist(self, elites: Sequence[Refined]) -> list[Refined]:
        """The best at each price, and the runners-up at the likely one. Uncoupled elites also compete apart."""
        listed = []
        for group in (elites, [elite for elite in elites if not self._problem.is_coupled(elite.terms)]):
            if group:
                length = min(group, key=lambda elite: elite.held_out_error).correlation_length
                likely = free_run_price(self._white_price, length)
                listed += sorted(group, key=lambda elite: elite.score(likely))[:_CONTENDERS]
                listed += [min(group, key=methodcaller("score", price)) for price in _PRICES]
        return listed

    def _refit(self, genome: Genome, is_predictor: bool) -> Finalist | None:
        """None if it isn't stable, unless the user has asked for the least one-step error whatever comes."""
        settings, frame = self._problem.settings, self._problem.frames[genome.frame]
        judge = Judge(frame, genome.frame, self._judged, genome.terms)
        if isinstance(genome, Refined):
            attempts: list[Callable[[], Fitted | None]] = [
                lambda: judge.fit(genome.terms, genome.coefficients, _ITERATIONS),
                lambda: judge.start_from_least_squares(genome.terms, _ITERATIONS),
                lambda: judge.fit(genome.terms, genome.coefficients, 0),
            ]
            fitted = next((each for attempt in attempts if self._is_stable(each := attempt())), None)
        else:
            terms, coefficients, _ = frame.least_squares(frame.lay_out(self._training, genome.terms)[0], genome.terms)
            fitted = judge.fit(terms, coefficients, 0)
            if settings.choice == "accurate":
                fitted = fitted or Fitted(genome.frame, terms, coefficients, judge.cost(terms), math.inf, math.inf)
            elif not self._is_stable(fitted):
                return None
        return _describe(fitted, judge, is_predictor) if fitted else None

    def _is_stable(self, fitted: Fitted | None) -> bool:
        if fitted is None:
            return False
        return self._stress.passes([self._problem.frames[fitted.frame].equation(fitted.terms, fitted.coefficients)])


def _describe(fitted: Fitted, judge: Judge, is_predictor: bool) -> Finalist:
    residual = judge.one_step_residual(fitted)
    one_step_error = max(math.sqrt(np.sum(residual**2) / judge.regression.rows), judge.least_error)
    length = judge.examine(fitted).correlation_length if math.isfinite(fitted.error) else 1.0
    if is_predictor:
        residual = judge.one_step_residual(Genome(fitted.frame, *judge.least_squares(fitted.terms)[:2]))
    white = is_predictor and correlation_length(residual, judge.least_error) < 1.15
    equation = judge.frame.equation(fitted.terms, fitted.coefficients)
    return Finalist(equation, fitted.complexity, one_step_error, fitted.error, fitted.held_out_error, length, white)
