"""A study's results as Parquet tables, in the order of its runs."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import moocore
import numpy as np
import pyarrow as pa

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.families.model import Model
from islands.families.model_file import model_from_json
from islands.io.documents import read_document
from islands.io.names import JOURNAL_FILE, STUDY_FILE
from islands.io.run_folder import RunFolder, read_parquet
from islands.jobs.job_file import described
from islands.study.design import Run, Study
from islands.study.journal import Journal
from islands.study.measures import RUN_COLUMNS
from islands.study.trial import RunFigures

FORMAT, VERSION = "islands-study", 1
_REFERENCE = 1.1  # where the problem's fronts together span 0 to 1
_LEAST_ERROR = 1e-300  # an exact fit has no logarithm

Row = dict[str, Any]
_RUN = {"problem": str, "setting": str, "repeat": int}
_DETAILS: dict[str, dict[str, type]] = {
    "fronts": _RUN | {"output": str, "error": float, "cost": float},
    "convergence": _RUN | {"output": str, "generation": int, "evaluations": int, "error": float},
    "terms": _RUN | {"output": str, "term": str},
    "models": _RUN | {"model": str},
}


@dataclass(frozen=True)
class StudyResult:
    folder: Path
    title: str
    measures: list[str]
    baseline: str | None
    planned: int
    runs: list[Row]
    """The rows of runs.parquet."""

    def table(self, name: str, **equal: object) -> pa.Table:
        """`runs`, `fronts`, `convergence`, `terms` or `models`; only the rows whose columns have the given values."""
        return read_parquet(self.folder / f"{name}.parquet", (), **equal)

    def model(self, problem: str, setting: str, repeat: int) -> Model[Any]:
        texts = self.table("models", problem=problem, setting=setting, repeat=repeat)["model"].to_pylist()
        if not texts:
            raise InputError(f"{self.folder} has no model of {Run(problem, setting, repeat)}")
        return model_from_json(texts[0], str(self.folder))


def load_study(folder: str | PathLike[str]) -> StudyResult:
    """The results in a study's folder.

    They have `runs` as a list of dicts, `table(name)`, and `model(problem, setting, repeat)`.
    """
    path = Path(folder)
    if (path / JOURNAL_FILE).exists() and not (path / STUDY_FILE).exists():
        raise InputError(f"the study in {path} was interrupted; give its `islands study` command again to finish it")
    document = read_document(path / STUDY_FILE, FORMAT, VERSION, "give the folder of a finished study")
    runs = read_parquet(path / "runs.parquet").to_pylist()
    try:
        return StudyResult(
            path, document["title"], document["measures"], document["baseline"], document["planned"], runs
        )
    except KeyError as error:
        raise InputError(f"{path / STUDY_FILE} is damaged: it lacks {error}; run the study again") from None


def write_results(study: Study, journal: Journal, folder: RunFolder) -> None:
    """One run at a time is in memory, however many there are."""
    filing = journal.keys_for(study)
    keys = {run: filing.of(study, run) for run in study.runs()}

    def trials() -> Iterator[tuple[Run, RunFigures]]:
        return ((run, trial) for run, key in keys.items() if (trial := journal.get(key)))

    scales = _Scales(study)
    for run, trial in trials():
        scales.widen(run, trial)
    folder.write_parquet("runs.parquet", (_row(study, run, trial, scales) for run, trial in trials()), RUN_COLUMNS)
    for name, columns in _DETAILS.items():
        cells = ((*run, *cells) for run, trial in trials() for cells in _details(name, study, run, trial))
        folder.write_parquet(f"{name}.parquet", (dict(zip(columns, row, strict=True)) for row in cells), columns)
    description = {"format": FORMAT, "version": VERSION, "title": study.title, "measures": study.measures} | {
        "baseline": study.baseline,
        "planned": len(keys),
        "settings": [
            {"problem": problem, "setting": setting, "values": settings.model_dump()}
            for (problem, setting), settings in study.cells.items()
        ],
    }
    folder.write_text(STUDY_FILE, json.dumps(description, indent=1, ensure_ascii=False) + "\n")


def _row(study: Study, run: Run, trial: RunFigures, scales: "_Scales") -> Row:
    settings = study.cells[run.problem, run.setting]
    given = {
        "method": settings.method,
        "objective": settings.objective,
        "migration_interval": settings.migration_interval,
    }
    found = {"seed": study.search_seed(run), "hypervolume": scales.hypervolume(run, trial), **trial.figures}
    return dict.fromkeys(RUN_COLUMNS) | run._asdict() | given | found | {"versions": described(trial.versions)}


def _details(name: str, study: Study, run: Run, trial: RunFigures) -> list[tuple[Any, ...]]:
    if name == "fronts":
        return [(output, *point) for output, points in trial.fronts.items() for point in points]
    if name == "convergence":
        each = study.cells[run.problem, run.setting].evaluations_per_generation
        return [(output, g, each * (g + 1), error) for output, curve in trial.curves.items() for g, error in curve]
    return list(trial.terms) if name == "terms" else [(trial.model,)] if trial.model else []


class _Scales:
    """The box that holds all fronts of one problem, output and method, which gives them a common reference."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._boxes: dict[tuple[str, str, str], Floats] = {}

    def widen(self, run: Run, trial: RunFigures) -> None:
        for place, points in self._fronts(run, trial):
            both = np.vstack([points, self._boxes.get(place, points)])
            self._boxes[place] = np.array([both.min(axis=0), both.max(axis=0)])

    def hypervolume(self, run: Run, trial: RunFigures) -> float | None:
        """As a share of the box up to the reference, averaged over the outputs."""
        volumes = []
        for place, points in self._fronts(run, trial):
            low, high = self._boxes[place]
            volumes.append(moocore.hypervolume((points - low) / np.where(high > low, high - low, 1), [_REFERENCE] * 2))
        return math.fsum(volumes) / (len(trial.fronts) * _REFERENCE**2) if trial.fronts else None

    def _fronts(self, run: Run, trial: RunFigures) -> Iterator[tuple[tuple[str, str, str], Floats]]:
        family = self._study.cells[run.problem, run.setting].family
        for output, front in trial.fronts.items():
            if front:
                points = np.array(front)
                if family.front.logarithmic:
                    points[:, 0] = np.log(np.maximum(points[:, 0], _LEAST_ERROR))
                yield (run.problem, output, family.name), points
