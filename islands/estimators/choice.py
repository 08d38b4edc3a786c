"""Picks one equation for each output from its finalists, on the training data alone."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, IslandsError
from islands.core.records import Record
from islands.core.training import Training
from islands.estimators.finalists import Finalist
from islands.narx.model import NarxModel
from islands.narx.stability import StressTest

# Noise in the recursion makes a free run erratic, and padded models fit that. So what looks like the plant's own law
# wins unless another simulates better by more than a quarter.
_PREDICTOR_BONUS = 0.6

Team = tuple[Finalist, ...]
"""One finalist for each output."""


def merit(finalist: Finalist, price: float) -> float:
    """Lower is better."""
    return finalist.score(price) - _PREDICTOR_BONUS * finalist.predicts_fully


class JointChoice:
    """A finalist was fitted with the other outputs as measured. Here it runs on their simulated values."""

    def __init__(self, training: Training, finalists: Sequence[list[Finalist]], prices: Sequence[float]) -> None:
        self._training, self._finalists, self._prices = training, finalists, prices
        self._stress = StressTest(training, training.outputs)

    def best(self) -> Team:
        """Change one output's equation at a time, from the best uncoupled team and from the best of all."""
        uncoupled = [[each for each in group if not self._is_coupled(each)] or group for group in self._finalists]
        starts = (
            tuple(
                min(group, key=lambda each: merit(each, price))
                for group, price in zip(groups, self._prices, strict=True)
            )
            for groups in (uncoupled, self._finalists)
        )
        score, team = min((self._descend(start) for start in dict.fromkeys(starts)), key=lambda pair: pair[0])
        if score == math.inf:
            raise IslandsError("no equations of these outputs stay bounded together; require fewer terms")
        return team

    def beside(self, team: Team, place: int) -> list[Finalist]:
        """One output's finalists that are stable beside the rest of the team, with the errors that they have there."""
        teams = (self.together((*team[:place], each, *team[place + 1 :])) for each in self._finalists[place])
        return [joint[place] for joint in teams if joint]

    def together(self, team: Team) -> Team | None:
        """The team with its errors in joint simulation, or None if it isn't stable."""
        if not any(map(self._is_coupled, team)):
            return team
        equations = tuple(each.equation for each in team)
        try:
            errors = self._errors(NarxModel(self._training.inputs, equations, self._training.ranges))
        except DivergenceError:
            return None
        verdict = self._stress.verdict(equations)
        if verdict == "unstable" or (verdict == "fragile" and not any(each.fragile for each in team)):
            return None
        return tuple(
            _with_error(each, error) if self._is_coupled(each) else each
            for each, error in zip(team, errors, strict=True)
        )

    def _descend(self, team: Team) -> tuple[float, Team]:
        score, settled = self._score(team), False
        while not settled:
            settled = True
            for place, group in enumerate(self._finalists):
                for finalist in group:
                    changed = (*team[:place], finalist, *team[place + 1 :])
                    if (changed_score := self._score(changed)) < score:
                        score, team, settled = changed_score, changed, False
        return score, team

    def _score(self, team: Team) -> float:
        joint = self.together(team)
        return sum(map(merit, joint, self._prices)) if joint else math.inf

    def _errors(self, model: NarxModel) -> Floats:
        """On the rows that the finalists were judged on."""
        training = self._training.measured
        pieces = (
            training.signals[:, start + training.lag - model.largest_lag : stop] for start, stop in training.spans
        )
        records = [Record(dict(zip(training.names, piece, strict=True))) for piece in pieces]
        return np.array(list(model.rmse(records).values()))

    def _is_coupled(self, finalist: Finalist) -> bool:
        return not finalist.equation.signals <= {*self._training.inputs, finalist.equation.output}


def _with_error(finalist: Finalist, error: float) -> Finalist:
    """The joint run can only count against a finalist. The held-out error keeps its excess over the fitted one."""
    if error <= finalist.free_run_error:
        return finalist
    excess = finalist.held_out_error**2 - finalist.free_run_error**2
    return replace(finalist, free_run_error=error, held_out_error=math.sqrt(error**2 + excess))
