"""A study's runs: every problem with every setting, repeated."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from islands.estimators.job import Job
from islands.estimators.settings import FitSettings
from islands.kernel.searches import PAPER_RIDGES
from islands.runner.settings import Placement
from islands.study.problems import Problem


class Run(NamedTuple):
    problem: str
    setting: str
    repeat: int


@dataclass(frozen=True)
class Study:
    title: str
    seed: int
    repeats: int
    problems: dict[str, Problem]
    cells: dict[tuple[str, str], FitSettings]
    """By problem and setting, in the order of the runs."""
    measures: tuple[str, ...]
    baseline: str | None

    def runs(self) -> Iterator[Run]:
        return (Run(*cell, repeat) for cell in self.cells for repeat in range(self.repeats))

    def search_seed(self, run: Run) -> int:
        """It is the same for every setting, unless one has a `seed` of its own."""
        return _seed("search", self.seed, run.problem, run.repeat, self.cells[run.problem, run.setting].seed)

    def job(self, run: Run) -> Job:
        """The run as a fit of its own."""
        settings = self.cells[run.problem, run.setting].model_copy(update={"seed": self.search_seed(run), "workers": 1})
        job = self.problems[run.problem].job(run.repeat, _seed("data", self.seed, run.problem, run.repeat))
        return replace(job, settings=settings)

    def key(self, run: Run) -> str:
        """A hash of all that decides the run's result. Defaults count too, since a release may change them."""
        settings = self.cells[run.problem, run.setting].model_dump(exclude=set(Placement.model_fields))
        return _hash(self.search_seed(run), settings, self.problems[run.problem].identity(run.repeat))[:32]


def evaluations_per_generation(settings: FitSettings) -> int:
    """The candidates that are bred. Refinement's free-run fits are not counted."""
    trials = len(PAPER_RIDGES) if settings.tuning == "paper" else 0
    return (settings.islands + trials) * settings.population


def objective_of(settings: FitSettings) -> str:
    """The error that the search minimises, to which a target applies."""
    if settings.method == "kernel":
        return f"{'penalised ' * (settings.tuning == 'evidence')}{settings.loss} error on the measured samples"
    return "held-out free-run RMSE" if settings.refine else "one-step RMSE"


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _seed(*parts: object) -> int:
    """Of 48 bits, which a spreadsheet shows exactly."""
    return int(_hash(*parts)[:12], 16)
