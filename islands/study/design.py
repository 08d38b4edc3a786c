"""A study's runs: every problem with every setting, repeated."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from islands.families.settings import FitSettings
from islands.jobs.job import Job
from islands.study.problems import Problem


class Run(NamedTuple):
    """One run of a study: the names of its `problem` and its `setting`, and its `repeat`, counted from 0."""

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
    former_cells: dict[tuple[str, str], FitSettings] = field(default_factory=dict, repr=False)
    """The same with the defaults under which an older journal began."""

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


def hash_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _seed(*parts: object) -> int:
    """Of 48 bits, which a spreadsheet shows exactly."""
    return int(hash_of(*parts)[:12], 16)
