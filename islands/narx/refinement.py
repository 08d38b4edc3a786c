"""Improves an island's refined elites by walks of local moves, within a budget of work."""

import math
from collections.abc import Sequence

import numpy as np

from islands.core.search import Candidate
from islands.core.streams import Stream, below, spin, uniform
from islands.narx.fitness import Sharing, elite_fitness
from islands.narx.genome import Fitted, Genome, Refined
from islands.narx.judge import ITERATIONS, Judge
from islands.narx.moves import make_move, propose_terms, survey
from islands.narx.prices import free_run_price, score, white_price
from islands.narx.refinery import Refinery, Walk
from islands.narx.stability import StressTest
from islands.narx.terms import Grammar

_PROPOSED_TERMS = 96
_MOVES_TRIED = 4
_PATIENCE = 2
_STEP_WORK = 150_000  # the interpreter's share of one step


class Refiner:
    """Works on the refinery of any island of one kind."""

    def __init__(
        self, judges: Sequence[Judge], grammars: Sequence[Grammar], stress: StressTest, sharing: Sharing, max_terms: int
    ) -> None:
        """There is a judge and a grammar for each frame."""
        self._judges, self._grammars, self._stress, self._sharing = judges, grammars, stress, sharing
        self._max_terms = max_terms
        alphabet = judges[0].frame.alphabet
        self._surcharges = np.array(alphabet.surcharges)
        self._white_price = white_price(judges[0].regression.rows, alphabet.terminals)

    def begin(self, frame: int) -> Refinery:
        """With the simplest model, so that there is always a stable elite."""
        refinery, judge, grammar = Refinery(), self._judges[frame], self._grammars[frame]
        terms = judge.frame.fixed
        if not len(terms):
            terms = np.setdiff1d(grammar.terminals, grammar.excluded)[:1]
        self._offer(refinery, judge.start_from_least_squares(terms, ITERATIONS))
        if not refinery.elites:
            self._offer(refinery, judge.fit(terms, np.zeros(len(terms)), 0))
        return refinery

    def welcome(self, refinery: Refinery, arrival: Refined) -> None:
        refinery.admit(arrival, self._white_price)

    def work(self, refinery: Refinery, allowance: float, bred: Sequence[Candidate[Genome]], stream: Stream) -> None:
        """Spend the allowance on walks, which may start from the elites that the population has bred."""
        for judge in self._judges:
            judge.trial.work[0] = 0.0
        refinery.credit += allowance
        if bred:
            self._try_as_predictor(refinery, bred)
        while refinery.credit > self._spent():
            self._judges[0].trial.work[0] += _STEP_WORK
            if refinery.walk is not None:
                self._step(refinery, refinery.walk, stream)
            elif start := self._new_start(refinery, bred, stream):
                # Walks at different prices work on different parts of the front.
                refinery.walk = Walk(start, self._price(refinery) * math.exp(2.5 * uniform(stream) - 1.5))
                self._offer(refinery, start)
        refinery.credit -= self._spent()

    def draw_elite(self, refinery: Refinery, stream: Stream) -> Refined:
        """By roulette on the elites' shared fitness, leaning towards those that could be chosen."""
        elites, price = refinery.elites, self._price(refinery)
        points = np.array([(math.log(elite.held_out_error), elite.complexity) for elite in elites])
        scores = np.array([elite.score(price) for elite in elites])
        promise = 1 / (1 + ((scores - scores.min()) / (3 * price)) ** 2)
        return elites[spin(stream, np.cumsum(elite_fitness(points, self._sharing) * (promise + 0.02)))]

    def _spent(self) -> float:
        return sum(float(judge.trial.work[0]) for judge in self._judges)

    def _price(self, refinery: Refinery) -> float:
        return free_run_price(self._white_price, refinery.elites[-1].correlation_length)

    def _try_as_predictor(self, refinery: Refinery, bred: Sequence[Candidate[Genome]]) -> None:
        scores = [score(c.objectives[0], self._judges[0].cost(c.genome.terms), self._white_price) for c in bred]
        best = bred[scores.index(min(scores))].genome
        if refinery.note_try(best.frame, best.terms):
            self._offer(refinery, self._judges[best.frame].start_from_least_squares(best.terms, ITERATIONS), True)

    def _new_start(self, refinery: Refinery, bred: Sequence[Candidate[Genome]], stream: Stream) -> Fitted | None:
        """A bred elite, a refined one, a part of that, or such a part joined to another elite."""
        kind, elite = uniform(stream), self.draw_elite(refinery, stream)
        judge = self._judges[elite.frame]
        if kind < 0.25 and bred:
            genome = bred[below(stream, len(bred))].genome
            return self._judges[genome.frame].start_from_least_squares(genome.terms, ITERATIONS)
        if kind < 0.5:
            return judge.fit(elite.terms, elite.coefficients, 0) if elite.fragile else elite
        share = 0.5 * uniform(stream)
        terms = elite.terms[[uniform(stream) > share for _ in elite.terms]]
        if kind >= 0.8:
            judge = self._judges[below(stream, len(self._judges))]
            terms = np.union1d(terms, self.draw_elite(refinery, stream).terms)
        free = np.setdiff1d(terms, judge.frame.fixed)[: self._max_terms - len(judge.frame.fixed)]
        return judge.start_from_least_squares(free, ITERATIONS)

    def _step(self, refinery: Refinery, walk: Walk, stream: Stream) -> None:
        """Fit the most promising moves, and take the first that improves on where the walk stands."""
        at, price, judge = walk.at, walk.price, self._judges[walk.at.frame]
        terms, coefficients = np.array(at.terms), np.array(at.coefficients)
        absent = propose_terms(terms, _PROPOSED_TERMS, self._grammars[at.frame], stream)
        outlook = survey(judge.trial, terms, coefficients, absent, self._surcharges, price)
        scores = np.nan_to_num(outlook.scores, nan=np.inf, posinf=np.inf)
        scores[:, np.searchsorted(terms, judge.frame.fixed)] = np.inf
        if len(terms) >= self._max_terms:
            scores[:, -1] = np.inf
        if len(terms) == 1:
            scores[-1] = np.inf
        drops, best, tried = scores.argmin(axis=1), scores.min(axis=1), 0
        for add in np.argsort(best, kind="stable")[: 3 * _MOVES_TRIED]:
            if tried == _MOVES_TRIED or not math.isfinite(best[add]):
                break
            moved, expected = make_move(terms, coefficients, outlook, add, drops[add])
            if not refinery.note_try(at.frame, moved):
                continue
            tried += 1
            hopeless = at.held_out_error * math.exp(price)
            fitted = judge.fit(moved, expected, ITERATIONS, hopeless)
            if len(moved) > len(terms) and (fitted is None or fitted.error > at.error):
                fitted = judge.fit(moved, np.append(coefficients, 0.0), ITERATIONS, hopeless)
            if fitted and self._offer(refinery, fitted) and fitted.score(price) < at.score(price):
                walk.at, walk.setbacks = fitted, 0
                return
        walk.setbacks += 1
        if walk.setbacks >= _PATIENCE:
            refinery.walk = None

    def _offer(self, refinery: Refinery, fitted: Fitted | None, as_predictor: bool = False) -> bool:
        """False if it failed the stress test, which only a would-be elite takes."""
        if fitted is None or not (as_predictor or refinery.would_admit(fitted)):
            return True
        judge = self._judges[fitted.frame]
        if vetted := judge.vet(fitted, self._stress):
            self.welcome(refinery, judge.examine(vetted))
        return vetted is not None
