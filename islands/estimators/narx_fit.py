"""The main job: from records to a NARX model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from islands.core.records import Record
from islands.core.training import Training
from islands.estimators.choice import JointChoice
from islands.estimators.finalists import JUDGED_ROWS, Final, Finalist
from islands.estimators.prior import Prior, training_with, weighed
from islands.estimators.runs import OnEpoch, backend_for, unwatched
from islands.estimators.settings import FitSettings
from islands.estimators.work import narx_work
from islands.narx.equation import Equation
from islands.narx.genome import Genome
from islands.narx.model import NarxModel
from islands.narx.problem import Problem, prepare
from islands.narx.search import NarxSearch
from islands.runner.checkpoint import Checkpoint
from islands.runner.loop import RunResult, run_search


@dataclass(frozen=True)
class OutputFit:
    front: list[Finalist]
    """In order of complexity."""
    chosen: int
    """Its place in the front."""
    beats_mean: bool
    """Whether the chosen equation simulates the output better than its mean does."""
    search: NarxSearch
    run: RunResult[Genome]


@dataclass(frozen=True)
class NarxFit:
    model: NarxModel
    outputs: dict[str, OutputFit]
    settings: FitSettings
    training: Training

    @property
    def warnings(self) -> list[str]:
        found = []
        for output, result in self.outputs.items():
            if not result.beats_mean:
                found.append(f"no model simulates {output!r} better than its mean; check the inputs and their lags")
            if result.front[result.chosen].fragile:
                found.append(f"the equation for {output!r} leaves only noise, but runs away on larger inputs")
        return found


def fit_narx(
    records: Sequence[Record],
    inputs: Sequence[str],
    outputs: Sequence[str],
    settings: FitSettings | None = None,
    on_epoch: OnEpoch = unwatched,
    prior: Prior = None,
    checkpoint: Checkpoint | None = None,
) -> NarxFit:
    """Run one search for each output. The records are separate recordings of one plant.

    The prior is a rough simulator's records, or the simulator as a function.
    """
    settings = (settings or FitSettings()).require_method("narx")
    given = weighed(training_with(records, inputs, outputs, prior, settings), settings)
    training, lags = prepare(given, settings)
    searches = [NarxSearch(Problem(training, lags, output, settings)) for output in outputs]
    work = len(searches) * narx_work(settings, given.rows)
    with backend_for(settings, settings.islands, work) as backend:
        runs = [
            run_search(search, settings, backend, partial(on_epoch, output), checkpoint and checkpoint.part(number))
            for number, (output, search) in enumerate(zip(outputs, searches, strict=True), 1)
        ]
    measured = training.measured
    fronts, equations = _choose(training, searches, runs, settings)
    fits = {}
    for equation, front, search, run in zip(equations, fronts, searches, runs, strict=True):
        chosen = [member.equation for member in front].index(equation)
        spread = np.std(measured.signals[measured.names.index(equation.output), measured.fitted])
        beats_mean = bool(equation.factors and front[chosen].held_out_error < spread)
        fits[equation.output] = OutputFit(front, chosen, beats_mean, search, run)
    return NarxFit(NarxModel(training.inputs, equations, given.ranges, given.sample_time), fits, settings, given)


def _choose(
    training: Training, searches: list[NarxSearch], runs: list[RunResult[Genome]], settings: FitSettings
) -> tuple[list[list[Finalist]], tuple[Equation, ...]]:
    """Each output's front, and its chosen equation."""
    finalists, prices = [], []
    for search, run in zip(searches, runs, strict=True):
        final = Final(search.problem, training)
        finalists.append(final.finalists([candidate.genome for candidate in run.archive]))
        prices.append(final.price(finalists[-1]))
    if settings.choice == "accurate":
        return finalists, tuple(min(group, key=lambda each: each.one_step_error).equation for group in finalists)
    choice = JointChoice(training.sample(JUDGED_ROWS, training.outputs[0]), finalists, prices)
    team = choice.best()
    fronts = [_undominated(choice.beside(team, place), chosen.equation) for place, chosen in enumerate(team)]
    return fronts, tuple(chosen.equation for chosen in team)


def _undominated(finalists: list[Finalist], chosen: Equation) -> list[Finalist]:
    front, least = [], np.inf
    for each in sorted(finalists, key=lambda each: (each.complexity, each.held_out_error)):
        if each.held_out_error < least or each.equation == chosen:
            front.append(each)
        least = min(least, each.held_out_error)
    return front
