"""The finalists that are about as good as the chosen one, and the one among them that is nearest to their consensus."""

import math
import warnings
from collections.abc import Sequence

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.records import Record
from islands.core.training import Training
from islands.families.agreement import agreement_among
from islands.families.ensemble import Ensemble
from islands.families.halves import error_on_halves
from islands.families.narx.model.model import NarxModel
from islands.families.narx.results import model_of
from islands.fitting.choice import rules
from islands.fitting.choice.consensus import different, distances, probes
from islands.fitting.choice.joint import Team, team_merit
from islands.fitting.choice.rules import Finalist


def good_teams(teams: Sequence[Team], chosen: Team, prices: Sequence[float]) -> list[Team]:
    """The `chosen` one first, then the stable ones that score nearly as well, the best first."""
    margin = rules.GOOD if chosen[0].criterion == "free run" else rules.GOOD_BY_LIKELIHOOD
    bar, good = team_merit(chosen, prices) + margin * sum(prices), [chosen]
    for team in sorted(teams, key=lambda team: team_merit(team, prices)):
        is_new = not any(all(map(Finalist.is_same_model, team, each)) for each in good)
        if is_new and team_merit(team, prices) < bar and all(each.stability == "stable" for each in team):
            good.append(team)
    return good[: rules.MOST_PEERS + 1]


class Peers:
    """Some good teams for the same outputs, the best first, and their runs on new inputs."""

    def __init__(self, teams: Sequence[Team], training: Training) -> None:
        """Any that reads an output which the first doesn't is left out, since measured outputs flatter it."""
        allowed = {*training.inputs, *(name for each in teams[0] for name in (each.equation.output, *each.signals))}
        self._teams = [team for team in teams if all(each.signals <= allowed for each in team)]
        self._models = [model_of(training, team) for team in self._teams]
        self._errors = np.array([[each.free_run_error] for each in teams[0]])
        self._runs = np.zeros((1, 1))
        if self._teams[1:]:
            records, start_rows = probes(training, teams[0][0].equation.output)
            self._runs = np.array(
                [(_probed(each, records, start_rows) / self._errors).ravel() for each in self._models]
            )

    def ranked(self, price: float, short: Training | None) -> list[Finalist]:
        """For one output, the best first. Each one's distance from the consensus counts as a further error.

        If the data are `short`, so that the search saw all of them, its error on halves of them does too.
        """
        finalists = [each for (each,) in self._teams]
        squares = (
            np.array([each.held_out_error for each in finalists]) ** 2 + (self._errors[0] * distances(self._runs)) ** 2
        )
        if short and finalists[1:] and None not in (errors := [error_on_halves(each, short) for each in self._models]):
            squares += rules.HALVES_WEIGHT * np.array(errors) ** 2
        scores = {
            each: rules.score(math.sqrt(sum_), each.complexity, price)
            for each, sum_ in zip(finalists, squares, strict=True)
        }
        return sorted(scores, key=scores.__getitem__)

    def ensemble_of(self, chosen: Team) -> Ensemble:
        order = sorted(range(len(self._teams)), key=lambda place: self._teams[place] != chosen)
        models = [self._models[place] for place in order]
        agreement = {output: agreement_among(models, output) for output in models[0].outputs if models[1:]}
        return Ensemble(tuple(models[place] for place in different(self._runs[order])[1:]), agreement)


def joined(ensembles: Sequence[Ensemble]) -> Ensemble:
    """Of different outputs."""
    agreement = {output: agreed for each in ensembles for output, agreed in each.agreement.items()}
    return Ensemble(tuple(peer for each in ensembles for peer in each.peers), agreement)


def _probed(model: NarxModel, records: Sequence[Record], start_rows: int) -> Floats:
    """Shape (outputs, rows)."""
    try:
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            runs = [np.array(list(model.simulate(each, start_rows).values())) for each in records]
    except (DivergenceError, InputError):
        runs = [np.full((len(model.outputs), each.rows), np.nan) for each in records]
    return np.hstack([run[:, start_rows:] for run in runs])
