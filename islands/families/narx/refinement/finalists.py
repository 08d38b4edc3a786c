"""From an output's archive to a short list of equations, each fitted and tested on the whole training data."""

import math
from collections.abc import Callable, Sequence
from itertools import islice
from operator import attrgetter, methodcaller
from typing import cast

import numpy as np

from islands.core.errors import IslandsError
from islands.core.training import Training
from islands.families.fit import errors_of
from islands.families.narx.genome import Fitted, Genome, Refined
from islands.families.narx.model.equation import Equation
from islands.families.narx.refinement.fitter import Fitter, tested_model
from islands.families.narx.search_space import SearchSpace
from islands.fitting.choice import rules
from islands.fitting.choice.rules import Finalist
from islands.fitting.choice.stability import StressTest

_ITERATIONS = 30
_CONTENDERS = 8
_PRICES = np.geomspace(1e-4, 3, 40)


class Shortlist:
    """Refits and tests the structures that one output's search has found."""

    def __init__(self, space: SearchSpace, training: Training) -> None:
        self._space, self._training = space, training
        self._judged = training.sample(rules.JUDGED_ROWS, space.alphabet.output)
        self._stress = StressTest(self._judged, [space.alphabet.output])
        self.white_price = rules.white_price(self._judged.weight, space.alphabet.terminals)

    def finalists(self, archive: Sequence[Genome]) -> list[Finalist]:
        """In order of complexity."""
        space = self._space
        refined = [genome for genome in archive if isinstance(genome, Refined)]
        predictor = min(refined, key=lambda elite: elite.one_step_score(self.white_price), default=None)
        listed: list[Genome] = [*self._contenders(refined), predictor] if predictor else list(archive)
        if space.allows_mean:
            listed.append(Genome(0, np.zeros(1, np.int64), np.zeros(1)))
        structures = {(genome.frame, genome.terms.tobytes()): genome for genome in listed}
        found = [each for genome in structures.values() if (each := self._refit(genome, genome is predictor))]
        if space.settings.choice != "accurate":
            found = rules.admissible(list(map(self._with_default_run, found)), self._spike_harm)
        if not found:
            raise IslandsError(
                f"no model of {space.alphabet.output!r} stays bounded in a free run; require fewer terms"
            )
        return sorted(found, key=lambda finalist: (finalist.complexity, finalist.held_out_error))

    def _contenders(self, elites: Sequence[Refined]) -> list[Refined]:
        """The best at each price, and the runners-up at the likely one. Uncoupled elites also compete apart."""
        listed = []
        for group in (elites, [elite for elite in elites if not self._space.is_coupled(elite.terms)]):
            if group:
                length = min(group, key=lambda elite: elite.held_out_error).correlation_length
                likely = rules.free_run_price(self.white_price, length)
                listed += sorted(group, key=lambda elite: elite.score(likely))[:_CONTENDERS]
                listed += [min(group, key=methodcaller("score", price)) for price in _PRICES]
        return listed

    def _refit(self, genome: Genome, is_predictor: bool) -> Finalist | None:
        """None if it isn't stable, unless the user has asked for the least one-step error whatever comes."""
        frame = self._space.frames[genome.frame]
        fitter = Fitter(frame, genome.frame, self._judged, genome.terms)
        if isinstance(genome, Refined):
            fitted = self._polished(fitter, genome, is_predictor)
        else:
            terms, coefficients, _ = frame.least_squares(frame.lay_out(self._training, genome.terms)[0], genome.terms)
            fitted = fitter.fit(terms, coefficients, 0)
            if self._space.settings.choice == "accurate":
                fitted = fitted or Fitted(genome.frame, terms, coefficients, fitter.cost(terms), math.inf, math.inf)
            else:
                fitted = fitted and fitter.vet(fitted, self._stress)
        return _describe(fitted, fitter, is_predictor) if fitted else None

    def _polished(self, fitter: Fitter, elite: Refined, is_predictor: bool) -> Fitted | None:
        """The first stable fit, with its start values estimated if that leaves it stable."""
        attempts: list[Callable[[], Fitted | None]] = [
            lambda: fitter.fit(elite.terms, elite.coefficients, _ITERATIONS),
            lambda: fitter.start_from_least_squares(elite.terms, _ITERATIONS),
            lambda: fitter.fit(elite.terms, elite.coefficients, 0),
        ]
        stable = filter(None, (self._vet(fitter, attempt()) for attempt in attempts))
        # A predictor was kept for its terms, and its coefficients may be poor.
        fitted = min(islice(stable, 2 if is_predictor else 1), key=attrgetter("error"), default=None)
        estimated = fitted and self._vet(fitter, fitter.fit_with_starts(fitted, _ITERATIONS))
        return estimated if fitted and estimated and estimated.fragile <= fitted.fragile else fitted

    def _with_default_run(self, finalist: Finalist) -> Finalist:
        if finalist.equation.largest_lag == self._judged.lag:
            return finalist
        model = tested_model(cast(Equation, finalist.equation), self._stress)
        return rules.with_default_run(finalist, errors_of(model, self._judged.measured.records, None)[model.outputs[0]])

    def _spike_harm(self, finalist: Finalist) -> float:
        model = tested_model(cast(Equation, finalist.equation), self._stress)
        return self._stress.spike_cost(model) / self._judged.rows

    def _vet(self, fitter: Fitter, fitted: Fitted | None) -> Fitted | None:
        return fitted and fitter.vet(fitted, self._stress)


def _looks_like_law(fitted: Fitted, fitter: Fitter) -> bool:
    """A fragile equation has already shown a white residual with its free-run coefficients, which is stronger proof."""
    if fitted.fragile:
        return True
    one_step = fitter.fit(*fitter.least_squares(fitted.terms)[:2], 0)
    return bool(one_step and rules.gains_little(one_step.error, fitted.error) and fitter.has_white_residual(one_step))


def _describe(fitted: Fitted, fitter: Fitter, is_predictor: bool) -> Finalist:
    squares = np.sum(fitter.one_step_residual(fitted) ** 2)
    return Finalist(
        equation=fitter.equation(fitted),
        # The mean is no model, so that even the first term has to pay.
        complexity=fitted.complexity if fitted.terms.any() else 0.0,
        one_step_error=max(math.sqrt(squares / fitter.regression.rows), fitter.least_error),
        free_run_error=fitted.error,
        held_out_error=fitted.held_out_error,
        correlation_length=fitter.free_run_correlation(fitted) if math.isfinite(fitted.error) else 1.0,
        looks_like_law=is_predictor and _looks_like_law(fitted, fitter),
        fragile=fitted.fragile,
    )
