"""Improves an island's refined elites by walks of local moves, within a budget of work."""

import math
from collections.abc import Sequence

import numpy as np

from islands.core.search import Candidate
from islands.core.streams import Stream, below, spin, uniform
from islands.families.narx.breeding.fitness import Sharing, elite_fitness
from islands.families.narx.genome import Fitted, Genome, Refined
from islands.families.narx.lineage import common_share
from islands.families.narx.refinement.elites import RefinedElites, Walk
from islands.families.narx.refinement.fitter import ITERATIONS, Fitter
from islands.families.narx.refinement.moves import make_move, propose_terms, survey
from islands.families.narx.refinement.seeds import seeds
from islands.families.narx.terms import Grammar
from islands.fitting.choice.rules import free_run_price, white_price
from islands.fitting.choice.stability import StressTest
from islands.fitting.survey.sketch import Sketch
from islands.fitting.work import WALK_STEP_WORK, refinement_allowance

_PROPOSED_TERMS = 96
_MOVES_TRIED = 4
_PATIENCE = 2


class Refiner:
    """Works on the refined elites of any island of one kind."""

    def __init__(
        self,
        fitters: Sequence[Fitter],
        grammars: Sequence[Grammar],
        stress: StressTest | None,
        sharing: Sharing,
        max_terms: int,
    ) -> None:
        """There is a fitter and a grammar for each frame. Without a stress test, every fit may become an elite."""
        self._fitters, self._grammars, self._stress, self._sharing = fitters, grammars, stress, sharing
        self._max_terms, self._rows = max_terms, len(fitters[0].regression.weights)
        alphabet = fitters[0].frame.alphabet
        self._white_price = white_price(fitters[0].regression.rows, alphabet.terminals)

    def begin(self, frame: int, sketch: Sketch) -> RefinedElites:
        """With the simplest model, so that there is always a stable elite, and with the sketch."""
        refined, fitter, grammar = RefinedElites(), self._fitters[frame], self._grammars[frame]
        terms = fitter.frame.fixed
        if not len(terms):
            terms = np.setdiff1d(grammar.terminals, grammar.excluded)[:1]
        self._offer(refined, fitter.start_from_least_squares(terms, ITERATIONS))
        if not refined.elites:
            self._offer(refined, fitter.fit(terms, np.zeros(len(terms)), 0))
        for terms, coefficients in seeds(sketch, fitter):
            if (
                len(terms) <= self._max_terms
                and not np.isin(np.setdiff1d(terms, fitter.frame.fixed), grammar.excluded).any()
            ):
                self._offer(refined, fitter.fit(terms, coefficients, ITERATIONS))
        return refined

    def share_out(
        self,
        own: RefinedElites,
        common: RefinedElites,
        allowance: float,
        bred: Sequence[Candidate[Genome]],
        stream: Stream,
    ) -> bool:
        """Work on an island's own elites, and on the common ones while those are better.

        True if its own have stalled, and have been dropped but for the simplest.
        """
        price = self.price(own)
        if common.elites and (share := common_share(own.best(price), common.best(price), price)):
            self.work(common, share * allowance, bred, stream)
            allowance *= 1 - share
        self.work(own, allowance, bred, stream)
        for elite in own.elites:
            common.admit(elite)
        best = min(own.elites, key=lambda each: each.score(price))
        if stalled := own.lineage.ends(best, price, allowance / refinement_allowance(self._rows)):
            own.elites, own.walk = own.elites[:1], None
        return stalled

    def work(self, refined: RefinedElites, allowance: float, bred: Sequence[Candidate[Genome]], stream: Stream) -> None:
        """Spend the allowance on walks, which may start from the elites that the population has bred."""
        for fitter in self._fitters:
            fitter.runs.work[0] = 0.0
        refined.credit += allowance
        while refined.credit > self._spent():
            self._fitters[0].runs.work[0] += WALK_STEP_WORK
            if refined.walk is not None:
                self._step(refined, refined.walk, stream)
            elif start := self._new_start(refined, bred, stream):
                # Walks at different prices work on different parts of the front.
                refined.walk = Walk(start, self.price(refined) * math.exp(2.5 * uniform(stream) - 1.5))
                self._offer(refined, start)
        refined.credit -= self._spent()

    def draw_elite(self, refined: RefinedElites, stream: Stream) -> Refined:
        """By roulette on the elites' shared fitness. Clustering leans it towards those that could be chosen."""
        elites, price = refined.elites, self.price(refined)
        points = np.array([(math.log(elite.held_out_error), elite.complexity) for elite in elites])
        scores = np.array([elite.score(price) for elite in elites])
        promise = 1 / (1 + ((scores - scores.min()) / (3 * price)) ** 2 * self._sharing.clustering)
        return elites[spin(stream, np.cumsum(elite_fitness(points, self._sharing) * (promise + 0.02)))]

    def _spent(self) -> float:
        return sum(float(fitter.runs.work[0]) for fitter in self._fitters)

    def price(self, refined: RefinedElites) -> float:
        return free_run_price(self._white_price, refined.elites[-1].correlation_length)

    def _new_start(self, refined: RefinedElites, bred: Sequence[Candidate[Genome]], stream: Stream) -> Fitted | None:
        """A bred elite, a refined one, a part of that, or such a part joined to another elite."""
        kind, elite = uniform(stream), self.draw_elite(refined, stream)
        fitter = self._fitters[elite.frame]
        if kind < 0.25 and bred:
            genome = bred[below(stream, len(bred))].genome
            return self._fitters[genome.frame].start_from_least_squares(genome.terms, ITERATIONS)
        if kind < 0.5:
            return elite
        share = 0.5 * uniform(stream)
        terms = elite.terms[[uniform(stream) > share for _ in elite.terms]]
        if kind >= 0.8:
            fitter = self._fitters[below(stream, len(self._fitters))]
            terms = np.union1d(terms, self.draw_elite(refined, stream).terms)
        free = np.setdiff1d(terms, fitter.frame.fixed)[: self._max_terms - len(fitter.frame.fixed)]
        return fitter.start_from_least_squares(free, ITERATIONS)

    def _step(self, refined: RefinedElites, walk: Walk, stream: Stream) -> None:
        """Fit the most promising moves, and take the first that improves on where the walk stands."""
        at, price, fitter = walk.at, walk.price, self._fitters[walk.at.frame]
        terms, coefficients = np.array(at.terms), np.array(at.coefficients)
        absent = propose_terms(terms, _PROPOSED_TERMS, self._grammars[at.frame], stream)
        forecast = survey(fitter.runs, fitter.packing, terms, coefficients, absent, fitter.surcharges, price)
        scores = np.nan_to_num(forecast.scores, nan=np.inf, posinf=np.inf)
        scores[:, np.searchsorted(terms, fitter.frame.fixed)] = np.inf
        if len(terms) >= self._max_terms:
            scores[:, -1] = np.inf
        if len(terms) == 1:
            scores[-1] = np.inf
        drops, best, tried = scores.argmin(axis=1), scores.min(axis=1), 0
        for add in np.argsort(best, kind="stable")[: 3 * _MOVES_TRIED]:
            if tried == _MOVES_TRIED or not math.isfinite(best[add]):
                break
            moved, expected = make_move(terms, coefficients, absent, forecast, add, drops[add])
            if not refined.note_try(at.frame, moved):
                continue
            tried += 1
            hopeless = at.held_out_error * math.exp(price)
            fitted = fitter.fit(moved, expected, ITERATIONS, hopeless)
            if len(moved) > len(terms) and (fitted is None or fitted.error > at.error):
                fitted = fitter.fit(moved, np.append(coefficients, 0.0), ITERATIONS, hopeless)
            if fitted and self._offer(refined, fitted) and fitted.score(price) < at.score(price):
                walk.at, walk.setbacks = fitted, 0
                return
        walk.setbacks += 1
        if walk.setbacks >= _PATIENCE:
            refined.walk = None

    def _offer(self, refined: RefinedElites, fitted: Fitted | None) -> bool:
        """False if it failed the stress test, which only a would-be elite takes."""
        if fitted is None or not refined.would_admit(fitted):
            return True
        fitter = self._fitters[fitted.frame]
        if vetted := fitter.vet(fitted, self._stress) if self._stress else fitted:
            refined.admit(fitter.examine(vetted))
        return vetted is not None
