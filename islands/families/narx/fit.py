"""From training data to a NARX model: one search for each output, then the choice."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np

from islands.core.training import Training
from islands.families.family import Searches
from islands.families.fit import Fit, GroupFit, Member, errors_of
from islands.families.narx.genome import Genome
from islands.families.narx.model.equation import Equation
from islands.families.narx.model.model import NarxModel
from islands.families.narx.refinement.finalists import Shortlist
from islands.families.narx.search import NarxSearch
from islands.families.narx.search_space import SearchSpace, prepare
from islands.families.narx.settings import NarxSettings
from islands.fitting.choice.joint import JointChoice, Team
from islands.fitting.choice.rules import JUDGED_ROWS, Finalist, front_of, price_among
from islands.fitting.evidence.worth import weighed
from islands.runner.loop import RunResult


def fit_equations(given: Training, settings: NarxSettings, searches: Searches) -> Fit:
    given = weighed(given, settings, settings.prior_worth)
    training, lags = prepare(given, settings)
    spaces = [SearchSpace(training, lags, output, settings) for output in given.outputs]
    runs = [searches.run([space.alphabet.output], NarxSearch(space)) for space in spaces]
    fronts, team = _choose(training, spaces, runs, settings)
    groups = [
        _group(given, team, place, front, run) for place, (front, run) in enumerate(zip(fronts, runs, strict=True))
    ]
    warnings = [text for chosen in team for text in _warnings(chosen, training.measured)]
    worths = dict.fromkeys(given.outputs, given.prior_worth) if given.from_prior.any() else {}
    return Fit(groups, settings, given, warnings, prior_worths=worths)


def _model_of(training: Training, team: Team) -> NarxModel:
    equations = tuple(cast(Equation, each.equation) for each in team)
    return NarxModel(training.inputs, equations, training.ranges, training.sample_time)


def _choose(
    training: Training, spaces: Sequence[SearchSpace], runs: Sequence[RunResult[Genome]], settings: NarxSettings
) -> tuple[list[list[Finalist]], Team]:
    """Each output's front, and its chosen finalist."""
    finalists, prices = [], []
    for space, run in zip(spaces, runs, strict=True):
        shortlist = Shortlist(space, training)
        finalists.append(shortlist.finalists([candidate.genome for candidate in run.archive]))
        prices.append(price_among(finalists[-1], shortlist.white_price))
    if settings.choice == "accurate":
        return finalists, tuple(min(group, key=lambda each: each.one_step_error) for group in finalists)
    judged = training.sample(JUDGED_ROWS, training.outputs[0])
    choice = JointChoice(judged, finalists, prices, partial(_model_of, judged))
    team = choice.best()
    return [front_of(choice.beside(team, place), chosen) for place, chosen in enumerate(team)], team


def _group(training: Training, team: Team, place: int, front: list[Finalist], run: RunResult[Genome]) -> GroupFit:
    """A member's errors are those that its model gives on the measured records, as anyone can check."""
    output, records, members = training.outputs[place], training.measured.records, []
    for finalist in front:
        model = _model_of(training, (*team[:place], finalist, *team[place + 1 :]))
        figures = {
            "terms": len(model.equations[place].terms),
            "complexity": float(finalist.complexity),
            "one_step_rmse": errors_of(model, records, 1)[output],
            "free_run_rmse": errors_of(model, records, None)[output],
            "held_out_rmse": float(finalist.held_out_error),
        }
        members.append(Member(model, (output,), figures))
    chosen = [finalist.equation for finalist in front].index(team[place].equation)
    return GroupFit(members, chosen, [(m.figures["free_run_rmse"], m.figures["terms"]) for m in members], run)


def _warnings(chosen: Finalist, measured: Training) -> list[str]:
    output, found = chosen.equation.output, []
    spread = np.std(measured.signals[measured.names.index(output), measured.fitted])
    if not (chosen.equation.reads and chosen.held_out_error < spread):
        found.append(f"no model simulates {output!r} better than its mean; check the inputs and their lags")
    if chosen.fragile:
        found.append(f"the equation for {output!r} leaves only noise, but runs away on larger inputs")
    return found
