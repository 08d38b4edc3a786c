"""What an island tries in one generation.

It screens a population of points in one run, and descends from the best. Or it adds, drops or swaps a term.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache

import numpy as np

from islands.core.arrays import Floats
from islands.core.caches import Caching
from islands.core.training import Training
from islands.families.physical.descent import ROUGHLY, descended, grown, started, with_enough_substeps
from islands.families.physical.draws import drawn
from islands.families.physical.elites import Island, Solution, elites_among
from islands.families.physical.model import PhysicalModel
from islands.families.physical.problem import PointProblem
from islands.families.physical.runs import GUESSES, Point, Runs, pooled
from islands.families.physical.settings import PhysicalSettings
from islands.families.physical.terms import Addition, in_order, possible_additions, with_additions
from islands.fitting.choice import rules
from islands.fitting.cholesky import dot, factorise, solve
from islands.fitting.correlation import correlation_length

_MOST_ADDITIONS, _TRIED_TERMS = 8, 32
_FEW_SUBSTEPS, _MOST_FINER = 2, 4
_SCREENED_ROWS = 200
# Where each move's share of the chances ends. Without added terms, crossing has all that is left.
_AFRESH, _CROSSING, _SWAPPING, _DROPPING = 0.25, 0.45, 0.57, 0.65


class Space(Caching):
    """The `model` has the user's start values, and the substeps that those need."""

    def __init__(self, model: PhysicalModel, training: Training, settings: PhysicalSettings) -> None:
        self.model, self.training, self.settings = model, training, settings
        self.white_price = rules.white_price(training.rows, len(model.all_signals))

    def price_among(self, solutions: Sequence[Solution]) -> float:
        """For the pooled error of several outputs, each of which would pay it alone."""
        length = min(solutions, key=lambda each: each.error).correlation_length
        return rules.free_run_price(self.white_price, length) / len(self.model.outputs)

    @cached_property
    def runs_with(self) -> Callable[[tuple[Addition, ...]], Runs]:
        return lru_cache(32)(lambda additions: Runs(with_additions(self.model, additions), self.training))


class Generation:
    """One generation of one island."""

    def __init__(self, space: Space, island: Island, random: np.random.Generator) -> None:
        self._space, self._island, self._random = space, island, random
        self._model, self._settings = space.model, space.settings
        self._used: dict[tuple[Addition, ...], Runs] = {}

    def after(self, found: Solution | None) -> Island:
        """With what was found, also without each term in turn that doesn't pay for itself."""
        solutions = list(self._island.elites)
        while found:
            solutions.append(found)
            found = self._without_needless(found)
        return Island(elites_among(solutions), self._island.credit - sum(each.work for each in self._used.values()))

    def moved(self) -> Solution | None:
        chance = self._random.uniform()
        if not self._island.elites or chance < _AFRESH:
            return self.afresh()
        parent = self._parent()
        if not self._settings.add_terms or chance < _CROSSING:
            return self._crossed(parent)
        if parent.additions and (chance < _DROPPING or len(parent.additions) >= _MOST_ADDITIONS):
            smaller = self._without_one(parent)
            return self._with_one_more(smaller, parent.additions) if smaller and chance < _SWAPPING else smaller
        return self._with_one_more(parent, parent.additions)

    def from_start(self) -> Solution | None:
        runs = self._runs(())
        point = started(runs, self._model.number_values, self._model.substeps)
        found = (self._solution((), point and each(runs, point)) for each in (grown, _at_once))
        return min(filter(None, found), key=lambda each: each.error, default=None)

    def afresh(self) -> Solution | None:
        """A bad start may be far stiffer than the plant, so not every draw takes its substeps."""
        runs, lanes, random = self._runs(()), self._settings.population, self._random
        starts = runs.guessed_starts()[:, :, random.integers(GUESSES, size=lanes)]
        substeps = _FEW_SUBSTEPS if random.uniform() < 0.5 else self._model.substeps
        best = self._island.elites[0].substeps if self._island.elites and random.uniform() < 0.7 else substeps
        return self._from_lanes((), drawn(self._model.parameters, lanes, random), starts, best)

    def _crossed(self, parent: Solution) -> Solution | None:
        """Some of its parameters are drawn anew, and some come from another elite."""
        lanes, count, random = self._settings.population, len(self._model.parameters), self._random
        other = self._island.elites[random.integers(len(self._island.elites))]
        values, choices = np.repeat(parent.values[:, None], lanes, axis=1), random.uniform(size=(count, 1))
        is_new = choices <= max(choices.min(initial=1), 0.3)
        inherited = np.where(choices > 0.75, other.values[:count, None], values[:count])
        values[:count] = np.where(is_new, drawn(self._model.parameters, lanes, random), inherited)
        starts = np.repeat(parent.starts[:, :, None], lanes, axis=2)
        return self._from_lanes(parent.additions, values, starts, parent.substeps)

    def _from_lanes(
        self, additions: tuple[Addition, ...], values: Floats, starts: Floats, substeps: int
    ) -> Solution | None:
        runs, grows = self._runs(additions), self._random.uniform() < 0.5
        point = runs.best_lane(values, starts, substeps, runs.first_part(_SCREENED_ROWS) if grows else runs.spans)
        return self._solution(additions, point and (grown if grows else _at_once)(runs, point))

    def _without_one(self, parent: Solution) -> Solution | None:
        dropped = parent.additions[self._random.integers(len(parent.additions))]
        return self._refitted(parent, [each for each in parent.additions if each != dropped])

    def _without_needless(self, parent: Solution) -> Solution | None:
        """Without the term that a linearisation finds least worth its price, if there is one that isn't."""
        runs = self._runs(parent.additions)
        if not (parent.additions and (problem := PointProblem(runs, parent.point, runs.spans, runs.free)).is_sound):
            return None
        normal, first = problem.normal_matrix(problem.start), len(runs.free) - len(parent.additions)
        lower, gains = factorise(normal, len(normal) - 1, 1e-10), []
        for place, addition in enumerate(parent.additions, first):
            variance = solve(lower, np.eye(len(lower))[place])[place]
            loss = problem.start[place] ** 2 / (variance * normal[-1, -1]) if variance > 0 else 0.0
            gains.append(self._price(parent) * addition.cost - math.log1p(loss))
        needless = parent.additions[int(np.argmax(gains))]
        return (
            self._refitted(parent, [each for each in parent.additions if each != needless]) if max(gains) > 0 else None
        )

    def _with_one_more(self, parent: Solution, barred: Sequence[Addition]) -> Solution | None:
        """One of those that a linearisation of the free run ranks best."""
        runs = self._runs(parent.additions)
        runs.residual(parent.point)
        simulated = zip(self._model.outputs + self._model.hidden, runs.signals[:, runs.observed], strict=True)
        ranges = self._model.ranges | {name: (float(signal.min()), float(signal.max())) for name, signal in simulated}
        options = [each for each in possible_additions(self._model, ranges) if each not in barred]
        if not (tried := [options[place] for place in self._random.permutation(len(options))[:_TRIED_TERMS]]):
            return None
        scores = self._scores(parent, tried) + self._price() * np.array([each.cost for each in tried])
        rank = min(int(self._random.geometric(0.6)), len(tried)) - 1
        return self._refitted(parent, [*parent.additions, tried[np.argsort(scores, kind="stable")[rank]]])

    def _scores(self, parent: Solution, tried: list[Addition]) -> Floats:
        """The logarithm of the share of the squared error that each would leave."""
        additions = in_order(self._model, [*parent.additions, *tried])
        runs, point = self._runs(additions), self._point_with(parent, additions)
        places = [len(self._model.parameters) + additions.index(each) for each in tried]
        moving = np.array([*(place for place in runs.free if place not in places), *places])
        if not (problem := PointProblem(runs, point, runs.spans, moving)).is_sound:
            return np.zeros(len(tried))
        normal, first = problem.normal_matrix(problem.start), len(moving) - len(tried)
        others = np.r_[:first, len(moving) : len(normal) - 1]
        lower, scores = factorise(np.array(normal[np.ix_(others, others)]), len(others), 1e-10), []
        for place in range(first, len(moving)):
            explained = solve(lower, shared := np.array(normal[place, others]))
            new = normal[place, place] * (1 + 1e-6) - dot(explained, shared)
            slope = normal[place, -1] - dot(explained, np.array(normal[-1, others]))
            scores.append(math.log(max(1 - slope**2 / (new * normal[-1, -1]), 1e-6)) if new > 0 else 0.0)
        return np.array(scores)

    def _refitted(self, parent: Solution, additions: Sequence[Addition]) -> Solution | None:
        ordered = in_order(self._model, additions)
        descend = grown if self._random.uniform() < 0.3 else _at_once
        return self._solution(ordered, descend(self._runs(ordered), self._point_with(parent, ordered)))

    def _point_with(self, parent: Solution, additions: Sequence[Addition]) -> Point:
        """A new term's coefficient is zero."""
        count = len(self._model.parameters)
        known = dict(zip(parent.additions, parent.values[count:].tolist(), strict=True))
        values = np.append(parent.values[:count], [known.get(each, 0.0) for each in additions])
        return parent.point._replace(values=values)

    def _solution(self, additions: tuple[Addition, ...], point: Point | None) -> Solution | None:
        if not point:
            return None
        runs = self._runs(additions)
        point = with_enough_substeps(runs, point, ROUGHLY, _MOST_FINER * point.substeps)
        residual = runs.residual(point)
        if not (error := float(pooled(runs.errors(residual)))) < math.inf:
            return None
        length = max(map(correlation_length, residual, runs.least_errors))
        return Solution(additions, *point, error, float(length))

    def _parent(self) -> Solution:
        elites, price = self._island.elites, self._price()
        if self._random.uniform() < 0.35:
            return elites[self._random.integers(len(elites))]
        return min(elites, key=lambda each: rules.score(each.error, each.complexity, price))

    def _price(self, *others: Solution) -> float:
        return self._space.price_among([*self._island.elites, *others])

    def _runs(self, additions: tuple[Addition, ...]) -> Runs:
        if additions not in self._used:
            self._used[additions] = self._space.runs_with(additions)
            self._used[additions].work = 0.0
        return self._used[additions]


def _at_once(runs: Runs, point: Point) -> Point | None:
    return descended(runs, point, ROUGHLY)
