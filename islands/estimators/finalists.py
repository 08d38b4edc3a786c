"""From an output's archive to a short list of equations, each fitted and tested on the whole training data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from operator import attrgetter, methodcaller

import numpy as np

from islands.core.errors import IslandsError
from islands.core.training import Training
from islands.narx.equation import Equation
from islands.narx.genome import Fitted, Genome, Refined
from islands.narx.judge import Judge
from islands.narx.prices import free_run_price, score, white_price
from islands.narx.problem import Problem
from islands.narx.stability import StressTest

JUDGED_ROWS = 200_000  # more rows than this no longer change a free-run fit
_ITERATIONS = 30
_CONTENDERS = 8
_FAR_BETTER = 3.0
_AGREEMENT = 1.1  # between the free-run errors of one-step and of free-run coefficients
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
    correlation_length: float
    """Of the free-run residual."""
    predicts_fully: bool
    """It has the marks of the true law where noise enters the recursion: it is the best one-step predictor, its
    residual is white and less than any free run's, and fitting it to the free run gains little."""
    fragile: bool
    """It runs away on larger inputs than the training data's."""

    def score(self, price: float) -> float:
        return score(self.held_out_error, self.complexity, price)


class Final:
    """Refits and tests the structures that one output's search has found."""

    def __init__(self, problem: Problem, training: Training) -> None:
        self._problem, self._training = problem, training
        self._judged = training.sample(JUDGED_ROWS, problem.alphabet.output)
        self._stress = StressTest(self._judged, [problem.alphabet.output])
        self._white_price = white_price(self._judged.weight, problem.alphabet.terminals)

    def finalists(self, archive: Sequence[Genome]) -> list[Finalist]:
        """In order of complexity."""
        problem = self._problem
        refined = [genome for genome in archive if isinstance(genome, Refined)]
        predictor = min(refined, key=lambda elite: elite.one_step_score(self._white_price), default=None)
        listed: list[Genome] = [*self._shortlist(refined), predictor] if predictor else list(archive)
        if problem.allows_mean:
            listed.append(Genome(0, np.zeros(1, np.int64), np.zeros(1)))
        structures = {(genome.frame, genome.terms.tobytes()): genome for genome in listed}
        found = [each for genome in structures.values() if (each := self._refit(genome, genome is predictor))]
        least = min((each.free_run_error for each in found), default=0.0)
        found = [each if each.one_step_error <= least else replace(each, predicts_fully=False) for each in found]
        if problem.settings.choice != "accurate":
            found = self._robust(found)
        if not found:
            raise IslandsError(
                f"no model of {problem.alphabet.output!r} stays bounded in a free run; require fewer terms"
            )
        return sorted(found, key=lambda finalist: (finalist.complexity, finalist.held_out_error))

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
            stable = filter(None, (self._vet(judge, attempt()) for attempt in attempts))
            # A predictor was kept for its terms, and its coefficients may be poor.
            fitted = min(islice(stable, 2 if is_predictor else 1), key=attrgetter("error"), default=None)
        else:
            terms, coefficients, _ = frame.least_squares(frame.lay_out(self._training, genome.terms)[0], genome.terms)
            fitted = judge.fit(terms, coefficients, 0)
            if settings.choice == "accurate":
                fitted = fitted or Fitted(genome.frame, terms, coefficients, judge.cost(terms), math.inf, math.inf)
            else:
                fitted = self._vet(judge, fitted)
        return _describe(fitted, judge, is_predictor) if fitted else None

    def _robust(self, found: list[Finalist]) -> list[Finalist]:
        """Fragile ones stay only where nothing else comes near them, as when the plant is fragile itself."""
        kept = list(filter(None, map(self._charged_for_spikes, found)))
        bar = min((each.held_out_error for each in kept), default=math.inf) / _FAR_BETTER
        return kept + [each for each in found if each.fragile and each.held_out_error < bar]

    def _charged_for_spikes(self, finalist: Finalist) -> Finalist | None:
        """As if the record began on an outlier. None if it runs away then, or on larger inputs."""
        if finalist.predicts_fully:
            return finalist
        cost = math.inf if finalist.fragile else self._stress.spike_cost(finalist.equation) / self._judged.rows
        error = math.sqrt(finalist.held_out_error**2 + cost) if cost else finalist.held_out_error
        return replace(finalist, held_out_error=error) if cost < math.inf else None

    def _vet(self, judge: Judge, fitted: Fitted | None) -> Fitted | None:
        return fitted and judge.vet(fitted, self._stress)


def _predicts_fully(fitted: Fitted, judge: Judge) -> bool:
    one_step = judge.fit(*judge.least_squares(fitted.terms)[:2], 0)
    return one_step is not None and one_step.error < _AGREEMENT * fitted.error and judge.has_white_residual(one_step)


def _describe(fitted: Fitted, judge: Judge, is_predictor: bool) -> Finalist:
    """A fragile equation has already shown a white residual with its free-run coefficients, which is stronger proof."""
    squares = np.sum(judge.one_step_residual(fitted) ** 2)
    return Finalist(
        equation=judge.frame.equation(fitted.terms, fitted.coefficients),
        # The mean is no model, so that even the first term has to pay.
        complexity=fitted.complexity if fitted.terms.any() else 0.0,
        one_step_error=max(math.sqrt(squares / judge.regression.rows), judge.least_error),
        free_run_error=fitted.error,
        held_out_error=fitted.held_out_error,
        correlation_length=judge.free_run_correlation(fitted) if math.isfinite(fitted.error) else 1.0,
        predicts_fully=is_predictor and (fitted.fragile or _predicts_fully(fitted, judge)),
        fragile=fitted.fragile,
    )
