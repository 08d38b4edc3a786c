"""The main job: from records to a NARX model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from islands.core.records import Record
from islands.core.search import Epoch
from islands.estimators.choice import JointChoice
from islands.estimators.finalists import JUDGED_ROWS, Final, Finalist
from islands.estimators.settings import FitSettings
from islands.narx.equation import Equation
from islands.narx.judge import Genome
from islands.narx.model import NarxModel
from islands.narx.problem import Problem, prepare
from islands.narx.search import ROUND, NarxSearch
from islands.narx.training import Training
from islands.runner.backends import available_cores, open_backend
from islands.runner.loop import Progress, RunResult, run_search

# Work is counted in about nanoseconds of one core. Below this much, starting Ray takes longer than it saves.
_WORK_WORTH_RAY = 15e9
_CANDIDATE_WORK = 5000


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


def fit_narx(
    records: Sequence[Record],
    inputs: Sequence[str],
    outputs: Sequence[str],
    settings: FitSettings | None = None,
    on_epoch: Callable[[str, Progress[Genome]], None] = lambda output, progress: None,
) -> NarxFit:
    """Run one search for each output. The records are separate recordings of one plant."""
    settings = settings or FitSettings()
    measured = Training.from_records(records, inputs, outputs)
    searches = [NarxSearch(Problem(measured, output, settings)) for output in outputs]
    workers = _worker_count(settings, searches)
    if workers > 1:
        _compile_before_workers_do(searches[0])
    with open_backend(workers) as backend:
        runs = [
            run_search(search, settings, backend, partial(on_epoch, output))
            for output, search in zip(outputs, searches, strict=True)
        ]
    training = prepare(measured, settings)
    fronts, equations = _choose(training, searches, runs, settings)
    fits = {}
    for equation, front, search, run in zip(equations, fronts, searches, runs, strict=True):
        chosen = [member.equation for member in front].index(equation)
        spread = np.std(training.signals[training.names.index(equation.output), training.fitted])
        beats_mean = bool(equation.factors and front[chosen].held_out_error < spread)
        fits[equation.output] = OutputFit(front, chosen, beats_mean, search, run)
    return NarxFit(NarxModel(training.inputs, equations, measured.ranges), fits, settings)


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


def _worker_count(settings: FitSettings, searches: list[NarxSearch]) -> int:
    if settings.workers is not None:
        return settings.workers
    generation = sum(search.generation_work + _CANDIDATE_WORK * settings.population for search in searches)
    worth_ray = generation * settings.islands * settings.generation_limit > _WORK_WORTH_RAY
    return min(available_cores(), settings.islands) if worth_ray else 1


def _compile_before_workers_do(search: NarxSearch) -> None:
    """Otherwise each worker would compile the same kernels, and race to save them."""
    state = search.start(0, 0)
    search.advance(state, Epoch(0, 0, ROUND - 1, ROUND), search.front(state))
