"""The steps of a search on networks: a tidy fit, the best of some variants, and moves on single terms."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from islands.families.narx.hidden.fitter import NetworkFitter
from islands.families.narx.hidden.in_use import ranges_of
from islands.families.narx.hidden.network import Network, Wired, cost_of
from islands.families.narx.hidden.proposals import Placed, breaks_run, proposed_terms
from islands.families.narx.hidden.tidying import tidied
from islands.families.narx.model.equation import Term
from islands.families.narx.model.model import NarxModel
from islands.fitting.choice.rules import NARROW_SHARE, free_run_price
from islands.fitting.choice.stability import StressTest
from islands.fitting.equations.forecast import expected_after
from islands.fitting.work import stress_test_work

ITERATIONS, _FIRST_ITERATIONS = 12, 25
_MOVES_TRIED = 3


class LocalSearch:
    """A `level` is about the error to expect."""

    def __init__(self, fitter: NetworkFitter) -> None:
        self._fitter, self._space = fitter, fitter.space
        self._stress = StressTest(self._space.sample, self._space.outputs)

    def price_after(self, correlation_length: float) -> float:
        """For the pooled error of several outputs, each of which would pay it alone."""
        return free_run_price(self._space.white_price, correlation_length) / len(self._space.outputs)

    def is_sound(self, network: Network) -> bool:
        self._fitter.work[0] += stress_test_work(self._stress.rows, network.term_count)
        return self._stress.passes(NarxModel(self._space.inputs, network.equations, ranges_of(network)))

    def fit(self, network: Network, level: float, iterations: int, hopeless: float = math.inf) -> Wired | None:
        """Until there is nothing to tidy."""
        while self._space.allows(network):
            fitted = self._fitter.fit(network, level, iterations, hopeless)
            if not fitted or (network := tidied(fitted.network, self._space.allows)) is fitted.network:
                return fitted
            level = fitted.error
        return None

    def improvements(
        self, at: Wired, price: float, random: np.random.Generator, stays_linear: bool = False
    ) -> Iterator[Wired]:
        """Fits of the few moves on single terms that one linearisation ranks best."""
        network, absent = at.network, proposed_terms(at.network, self._space, random, stays_linear)
        present, options = ([(e.output, t) for e in group for t in e.terms] for group in (network.equations, absent))
        charges = price * NARROW_SHARE * np.array([cost_of(term) for _, term in present + options])
        layout, forecast = self._fitter.forecast(network, absent, charges)
        scores = np.nan_to_num(forecast.scores, nan=np.inf, posinf=np.inf)
        scores[:, layout.unknowns.pinned] = np.inf
        scores[:, :-1][breaks_run(present, options)] = np.inf
        if at.error <= self._fitter.least_error:  # further terms could only fit rounding
            scores[:-1] = np.inf
        bar = math.log(self._fitter.squares_at(at.error)) + price
        drops, best = scores.argmin(axis=1), scores.min(axis=1)
        for add in np.argsort(best, kind="stable")[:_MOVES_TRIED].tolist():
            if not best[add] < bar:
                return
            drop, added = int(drops[add]), options[add : add + 1]
            expected = expected_after(layout.values, forecast, add, drop)
            hopeless = at.error * math.exp(2 * price)
            fitted = None
            if layout.parameters.admits(expected[:-1]):
                moved = replace(network, equations=layout.parameters.equations(expected))
                fitted = self.fit(_edited(moved, drop, added, float(expected[-1])), at.error, ITERATIONS, hopeless)
            if added and drop == len(present) and (not fitted or fitted.error > at.error):
                fitted = self.fit(_edited(network, drop, added, 0.0), at.error, ITERATIONS, hopeless)
            if fitted:
                yield fitted

    def best_of(self, make: Callable[[], Network | None], variants: int, level: float, price: float) -> Wired | None:
        """The fit of the variant that promises most."""
        networks = [each for each in (make() for _ in range(variants)) if each and self._space.allows(each)]
        if len(networks) > 1:
            networks = [
                min(networks, key=lambda each: self._fitter.promise(each, level) + price * each.cost(NARROW_SHARE))
            ]
        return self.fit(networks[0], level, _FIRST_ITERATIONS) if networks else None


def _edited(network: Network, drop: int, added: list[Placed], coefficient: float) -> Network:
    """Without the term whose place among all is `drop`, and with any `added` to an equation."""
    first = 0
    for equation in network.equations:
        terms = [term for place, term in enumerate(equation.terms, first) if place != drop]
        terms += [Term(coefficient, term.factors) for name, term in added if name == equation.output]
        first += len(equation.terms)
        if terms != list(equation.terms):
            network = network.with_terms(equation.output, terms)
    return network
