"""From an output's archive to a short list of equations, each fitted and tested on the whole training data."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter, methodcaller

import numpy as np

from islands.core.arrays import Floats
from islands.core.caches import Caching
from islands.core.noise import Noise
from islands.core.training import Training
from islands.families.family import Searches
from islands.families.narx.genome import Fitted, Genome, Refined
from islands.families.narx.model.limits import limits_for
from islands.families.narx.refinement.fitter import Fitter, tested_model
from islands.families.narx.search_space import SearchSpace
from islands.fitting.choice import rules
from islands.fitting.choice.adequacy import is_only_noise, noise_of
from islands.fitting.choice.rules import Criterion, Finalist
from islands.fitting.choice.stability import StressTest
from islands.fitting.correlation import correlation_length

_ITERATIONS = 30
_NOISE_ROUNDS, _SETTLED = 8, 1e-4
_CONTENDERS = 8
_PRICES = np.geomspace(1e-4, 3, 40)


class Shortlist(Caching):
    """Refits and tests the structures that one output's searches have found."""

    def __init__(self, space: SearchSpace, training: Training) -> None:
        self._space, self._judged = space, training.sample(rules.JUDGED_ROWS, space.alphabet.output)
        self._training = self._judged if space.settings.refine else training  # only least squares reads all rows
        self.white_price = rules.white_price(self._judged.weight, space.alphabet.terminals)

    @cached_property
    def _stress(self) -> StressTest:
        return StressTest(self._judged, [self._space.alphabet.output])

    def finalists(
        self, archive: Sequence[Genome], criterion: Criterion, searches: Searches, leaders: Sequence[Refined] = ()
    ) -> list[Finalist]:
        """In order of complexity. The islands' `leaders` are among them, and the mean, fitted by this `criterion`."""
        refined = [genome for genome in archive if isinstance(genome, Refined)]
        listed: list[Genome] = [*leaders[: rules.MOST_PEERS], *(self._contenders(refined) if refined else archive)]
        if self._space.allows_mean:
            mean = Genome(0, np.zeros(1, np.int64), np.zeros(1))
            listed.append(
                Fitted(**vars(mean), complexity=0, error=0, held_out_error=0, criterion=criterion) if refined else mean
            )
        structures = {(each.frame, each.terms.tobytes(), getattr(each, "criterion", None)): each for each in listed}
        found = rules.admissible(list(filter(None, searches.each(self._refit, list(structures.values())))))
        return sorted(found, key=lambda finalist: (finalist.complexity, finalist.held_out_error))

    def refitted_with_noise(self, archive: Sequence[Genome], searches: Searches) -> list[Finalist]:
        """The best few structures of the search by the free run, which is the longer one, fitted by likelihood."""
        elites = [genome for genome in archive if isinstance(genome, Refined)]
        best = sorted(elites, key=methodcaller("score", self._likely_price(elites)))[:_CONTENDERS] if elites else []
        refitted = searches.each(self._refit, [replace(each, criterion="whitened") for each in best])
        return rules.admissible(list(filter(None, refitted)))

    def _likely_price(self, elites: Sequence[Refined]) -> float:
        return rules.free_run_price(self.white_price, min(elites, key=attrgetter("held_out_error")).correlation_length)

    def _contenders(self, elites: Sequence[Refined]) -> list[Refined]:
        """The best at each price, and the runners-up at the likely one.

        Each criterion's elites compete apart, and so do its uncoupled ones.
        """
        listed = []
        for criterion in dict.fromkeys(elite.criterion for elite in elites):
            own = [elite for elite in elites if elite.criterion == criterion]
            for group in filter(None, (own, [elite for elite in own if not self._space.is_coupled(elite.terms)])):
                listed += sorted(group, key=methodcaller("score", self._likely_price(group)))[:_CONTENDERS]
                listed += [min(group, key=methodcaller("score", price)) for price in _PRICES]
        return listed

    def _refit(self, genome: Genome) -> Finalist | None:
        criterion = genome.criterion if isinstance(genome, Fitted) else "free run"
        fitter = Fitter(self._space, genome.frame, self._judged, criterion, genome.terms)
        if not isinstance(genome, Fitted):
            return self._by_least_squares(fitter, genome)
        return self._by_free_run(fitter, genome) if criterion == "free run" else self._by_likelihood(fitter, genome)

    def _by_least_squares(self, fitter: Fitter, genome: Genome) -> Finalist | None:
        """None if it isn't stable, unless the user has asked for the least one-step error whatever comes."""
        frame = fitter.frame
        terms, coefficients, _ = frame.least_squares(frame.lay_out(self._training, genome.terms)[0], genome.terms)
        fitted = fitter.fit(terms, coefficients, 0)
        if self._space.settings.choice == "accurate":
            fitted = fitted or Fitted(genome.frame, terms, coefficients, fitter.cost(terms), math.inf, math.inf)
            return self._described(fitter, fitted, None)
        if not (fitted := self._vet(fitter, fitted)):
            return None
        return self._charged_for_spikes(self._described(fitter, fitted, None), fitter, fitted)

    def _by_free_run(self, fitter: Fitter, elite: Fitted) -> Finalist | None:
        """The first stable fit, with its start values estimated if that leaves it stable."""
        attempts: list[Callable[[], Fitted | None]] = [
            lambda: fitter.fit(elite.terms, elite.coefficients, _ITERATIONS),
            lambda: fitter.start_from_least_squares(elite.terms, _ITERATIONS),
            lambda: fitter.fit(elite.terms, elite.coefficients, 0),
        ]
        if not (fitted := next(filter(None, (self._vet(fitter, attempt()) for attempt in attempts)), None)):
            return None
        fitted = self._vet(fitter, fitter.fit_with_starts(fitted, _ITERATIONS)) or fitted
        residual = fitter.residual(fitted)
        finalist, (noise, error) = (
            self._described(fitter, fitted, residual),
            noise_of(residual, fitter.counted, self._judged, fitter.least_error),
        )
        if error < finalist.prediction_error:
            finalist = replace(finalist, noise=noise, prediction_error=error)
        return self._charged_for_spikes(finalist, fitter, fitted)

    def _by_likelihood(self, fitter: Fitter, elite: Fitted) -> Finalist | None:
        """It takes no stress test, which true laws fail. Limits keep it tame instead."""
        fitted, noise = fitter.fit(elite.terms, elite.coefficients, _ITERATIONS), None
        if fitted and fitter.criterion == "whitened":
            fitted, noise = self._with_noise_fitted(fitter, fitted)
        if not fitted:
            return None
        if not self._forgets_nudge(fitter, fitted):
            fitted = next(
                (each for each in [fitter.as_integrator(fitted)] if each and self._forgets_nudge(fitter, each)), fitted
            )
        model = tested_model(equation := fitter.equation(fitted), self._stress)
        limited = replace(model, limits=limits_for([equation], model.ranges, model.outputs))
        residual = self._stress.residual(limited) if noise is None else fitter.residual(fitted)
        measured = fitter.counted & ~self._judged.from_prior
        if noise and any(noise):  # under drift, the level is the noise's
            residual[measured] -= residual[measured].mean()
        finalist = self._described(fitter, fitted, residual)
        return replace(
            finalist,
            complexity=finalist.complexity + rules.NOISE_COST * sum(map(bool, noise or ())),
            prediction_error=fitted.error,
            noise=noise,
            leaves_only_noise=is_only_noise(fitter.whitened_residual(fitted)[measured], fitter.least_error),
            stability=self._stress.stability(model),
        )

    def _with_noise_fitted(self, fitter: Fitter, fitted: Fitted) -> tuple[Fitted, Noise]:
        """The plant and its noise in turn. Beside a simulator's rows, which have none, the noise is taken as white."""
        noise = Noise(*fitter.runs.noise.tolist())
        for _ in range(0 if self._judged.from_prior.any() else _NOISE_ROUNDS):
            fitted, before = fitter.fit_with_starts(fitted, _ITERATIONS) or fitted, fitted.error
            noise, error = noise_of(fitter.residual(fitted), fitter.counted, self._judged, fitter.least_error)
            fitter.runs.noise[:] = noise
            if abs(error - before) < _SETTLED * error:
                break
        return fitter.fit_with_starts(fitted, _ITERATIONS) or fitted, noise

    def _described(self, fitter: Fitter, fitted: Fitted, free_run: Floats | None) -> Finalist:
        """`free_run` is the weighted residual of that, unless it is the fitter's own."""
        finalist = Finalist(
            equation=fitter.equation(fitted),
            # The mean is no model, so that even the first term has to pay.
            complexity=fitted.complexity if fitted.terms.any() else 0.0,
            held_out_error=fitted.held_out_error,
            free_run_error=math.inf,
            prediction_error=self._rms(fitter.one_step_residual(fitted.terms, fitted.coefficients), fitter),
            criterion=fitter.criterion,
        )
        if not math.isfinite(fitted.error):
            return finalist
        free_run = fitter.residual(fitted) if free_run is None else free_run
        return replace(
            finalist,
            free_run_error=self._rms(free_run, fitter),
            free_run_length=correlation_length(free_run, fitter.least_error),
            correlation_length=fitter.correlation(fitted),
        )

    def _charged_for_spikes(self, finalist: Finalist, fitter: Fitter, fitted: Fitted) -> Finalist | None:
        """As if the record began on an outlier. None if it runs away then."""
        harm = self._stress.spike_cost(tested_model(fitter.equation(fitted), self._stress)) / self._judged.rows
        error = math.hypot(finalist.held_out_error, math.sqrt(harm))
        return replace(finalist, held_out_error=error) if harm < math.inf else None

    def _rms(self, residual: Floats, fitter: Fitter) -> float:
        return max(math.sqrt(np.sum(residual**2) / self._judged.weights.sum()), fitter.least_error)

    def _forgets_nudge(self, fitter: Fitter, fitted: Fitted) -> bool:
        return self._stress.stability(tested_model(fitter.equation(fitted), self._stress)) == "stable"

    def _vet(self, fitter: Fitter, fitted: Fitted | None) -> Fitted | None:
        return fitted and fitter.vet(fitted, self._stress)
