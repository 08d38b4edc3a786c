"""Picks one finalist for each output, so that they simulate well together."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.dynamics import Dynamics
from islands.core.errors import IslandsError
from islands.core.training import Training
from islands.fitting.choice.rules import Finalist, charged, front_of, merit
from islands.fitting.choice.stability import StressTest

Team = tuple[Finalist, ...]
"""One finalist for each output."""


def exchanged(team: Team, place: int, finalist: Finalist) -> Team:
    return (*team[:place], finalist, *team[place + 1 :])


def team_merit(team: Team, prices: Sequence[float]) -> float:
    return sum(map(merit, team, prices))


def as_one(team: Team) -> Finalist:
    """As one finalist, with the sum of their complexities and the geometric mean of their held-out errors."""
    error = statistics.geometric_mean(each.held_out_error for each in team) if team[1:] else team[0].held_out_error
    return replace(team[0], complexity=sum(each.complexity for each in team), held_out_error=error)


def team_front(teams: Sequence[Team], chosen: Team) -> list[Team]:
    """As `front_of`, for outputs that were searched together."""
    figures = [as_one(team) for team in teams]
    return [teams[figures.index(each)] for each in front_of(figures, as_one(chosen))]


class JointChoice:
    """A finalist was fitted with the other outputs as measured. Here it runs on their simulated values."""

    def __init__(
        self,
        training: Training,
        finalists: Sequence[list[Finalist]],
        prices: Sequence[float],
        model_of: Callable[[Team], Dynamics[Any]],
    ) -> None:
        self._training, self._finalists, self._prices, self._model_of = training, finalists, prices, model_of
        self._stress = StressTest(training, training.outputs)

    def best(self) -> Team:
        """Change one output's equation at a time, from the best uncoupled team and from the best of all."""
        uncoupled = [[each for each in group if not self._is_coupled(each)] or group for group in self._finalists]
        starts = dict.fromkeys(map(self._best_apart, (uncoupled, self._finalists)))
        score, team = min(map(self._descend, starts), key=lambda pair: pair[0])
        if score == math.inf:
            raise IslandsError("no equations of these outputs stay bounded together; require fewer terms")
        return team

    def beside(self, team: Team, place: int) -> list[Finalist]:
        """One output's finalists that may be on its front, with their errors beside the rest of the team."""
        found: list[Finalist] = []
        for each in sorted(self._finalists[place], key=lambda each: (each.complexity, each.held_out_error)):
            is_beaten = any(other.held_out_error <= each.held_out_error for other in found)
            if not is_beaten or each.is_same_model(team[place]):
                joint = self._together(exchanged(team, place, each))
                found += [joint[place]] if joint else []
        return found

    def is_sound(self, team: Team) -> bool:
        return self._together(team) is not None

    def _best_apart(self, groups: Sequence[list[Finalist]]) -> Team:
        pairs = zip(groups, self._prices, strict=True)
        return tuple(min(group, key=lambda each: merit(each, price)) for group, price in pairs)

    def _together(self, team: Team) -> Team | None:
        """The team with its errors in joint simulation, or None if it isn't stable."""
        if not any(map(self._is_coupled, team)) or any(each.stability != "stable" for each in team):
            return team
        model = self._model_of(team)
        is_approximate = all(each.criterion == "free run" for each in team)
        unlimited = replace(model, limits={})
        if not (self._stress.passes(unlimited) if is_approximate else self._stress.stability(unlimited) == "stable"):
            return None
        errors = self._errors(model)
        if not np.isfinite(errors).all():
            return None
        pairs = zip(team, errors.tolist(), strict=True)
        return tuple(charged(each, error) if self._is_coupled(each) else each for each, error in pairs)

    def _descend(self, team: Team) -> tuple[float, Team]:
        score, settled = self._score(team), False
        while not settled:
            settled = True
            for place, group in enumerate(self._finalists):
                for finalist in group:
                    changed = exchanged(team, place, finalist)
                    # A joint run can only add to the errors, so most teams need none.
                    if team_merit(changed, self._prices) < score and (changed_score := self._score(changed)) < score:
                        score, team, settled = changed_score, changed, False
        return score, team

    def _score(self, team: Team) -> float:
        joint = self._together(team)
        return team_merit(joint, self._prices) if joint else math.inf

    def _errors(self, model: Dynamics[Any]) -> Floats:
        """On the rows that the finalists were judged on."""
        training = self._training.measured
        table = model.table(training.signals)
        table[len(training.signals) : len(model.middles)] = model.middles[len(training.signals) :, None]
        model.run(table, training.spans + np.array([training.lag, 0]))
        with np.errstate(over="ignore", invalid="ignore"):
            misses = (table[model.output_rows] - training.signals[model.output_rows])[:, training.fitted]
            return np.asarray(np.sqrt(np.mean(misses**2, axis=1)))

    def _is_coupled(self, finalist: Finalist) -> bool:
        return not finalist.signals <= {*self._training.inputs, finalist.equation.output}
