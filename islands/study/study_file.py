"""Reads a study file, and refuses any mistake in it before a run starts."""

import math
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from islands.core.errors import InputError, prefixed
from islands.core.settings import Settings, require_known, with_underscores
from islands.families.settings import FitSettings, beside
from islands.io.toml_file import read_toml
from islands.runner.settings import Placement
from islands.study.design import Study
from islands.study.measures import MEASURES
from islands.study.problems import FileProblem, FileTable, Names, PlantProblem, PlantTable, Problem

MAX_RUNS = 200_000
MAX_SETTINGS = 200

Table = dict[str, Any]


class _File(Settings):
    title: str = ""
    repeats: int = Field(default=30, ge=1)
    seed: int = Field(default=0, ge=0)
    generations: int | None = Field(default=None, ge=1)
    evaluations: int | None = Field(default=None, ge=1)
    compare: Names = ()
    baseline: str | None = None
    common: Table = Field(default={})
    problems: dict[str, Table] = Field(min_length=1)
    settings: dict[str, Table] = Field(default={})
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default={})


def read_study(path: str | PathLike[str], data: str | PathLike[str] | None = None) -> Study:
    """The study in a TOML file, for `run_study`. Its `runs()` lists the runs, and `job(run)` gives one as a `Job`.

    Data files are looked for in the folder `data`, or else beside the study file. A mistake raises `InputError`.
    """
    path = Path(path)
    document = read_toml(path)
    with prefixed(f"{path}:"):
        file = _File(**document)
        if file.generations and file.evaluations:
            raise InputError("generations and evaluations are both a budget; give only one")
        settings = _named_settings(file)
        if (count := len(file.problems) * len(settings) * file.repeats) > MAX_RUNS:
            raise InputError(f"{count:,} runs are more than {MAX_RUNS:,}; split the study")
        require_known(file.compare, MEASURES, "measure")
        require_known([file.baseline] if file.baseline is not None else [], settings, "named setting")
        tables = {name: _problem_table(name, table) for name, table in file.problems.items()}
        cells = {}
        former = {}
        for (problem, table), (name, values) in product(tables.items(), settings.items()):
            with prefixed(f"setting {name!r} on problem {problem!r}:"):
                layers = [beside(path, each) for each in (file.common, table.settings, values)]
                cells[problem, name] = _fit_settings(file, *layers)
                former[problem, name] = _fit_settings(file, *layers, is_former=True)
                has_prior = table.prior_rows if isinstance(table, PlantTable) else table.prior
                if not has_prior and cells[problem, name].needs_prior:
                    raise InputError("these settings need a prior; give the problem one")
        folder = path.parent if data is None else Path(data)
        problems = {name: _problem(name, table, folder, file.repeats) for name, table in tables.items()}
    measures = tuple(dict.fromkeys(file.compare)) or _usual_measures(list(tables.values()))
    return Study(file.title or path.stem, file.seed, file.repeats, problems, cells, measures, file.baseline, former)


def _named_settings(file: _File) -> dict[str, Table]:
    """Each named setting at each point of the grid."""
    count = max(len(file.settings), 1) * math.prod(map(len, file.grid.values()))
    if count > MAX_SETTINGS:
        raise InputError(f"{count:,} settings are more than {MAX_SETTINGS}; use a coarser grid")
    named = {}
    for name, values in (file.settings or {"": {}}).items():
        if both := with_underscores(values).keys() & with_underscores(file.grid).keys():
            raise InputError(f"{min(both)} is in the grid and in the setting {name!r}; give it in one")
        for point in product(*file.grid.values()):
            varied = dict(zip(file.grid, point, strict=True))
            parts = [name, *(f"{key}={str(v).lower() if isinstance(v, bool) else v}" for key, v in varied.items())]
            named[" ".join(filter(None, parts)) or "default"] = values | varied
    if len(named) < count:
        raise InputError("the grid lists a value twice; remove one")
    return named


def _fit_settings(file: _File, *layers: Table, is_former: bool = False) -> FitSettings:
    values = {name: value for layer in layers for name, value in with_underscores(layer).items()}
    if placed := values.keys() & Placement.model_fields:
        raise InputError(f"{min(placed)} belongs on the command line, since each run stays in one process")
    if "time_limit" in values:
        raise InputError("time_limit would make runs unrepeatable; give generations or evaluations")
    if is_former:
        values = FitSettings(**values).former_defaults(values) | values
    settings, generations = FitSettings(**values), file.generations
    if not (generations or file.evaluations):
        return settings
    if own := values.keys() & {"generations", "max_generations"}:
        raise InputError(f"{min(own)} clashes with the study's budget; give only one")
    if file.evaluations:
        each = settings.evaluations_per_generation
        if (generations := max(file.evaluations // each - 1, is_former)) < 1:
            raise InputError(f"its start and one generation take {2 * each} evaluations; raise the budget")
    return FitSettings(**values, generations=generations)


def _problem_table(name: str, table: Table) -> PlantTable | FileTable:
    with prefixed(f"problem {name!r}:"):
        table = with_underscores(table)
        require_known(table, PlantTable.model_fields | FileTable.model_fields, "key")
        if ("plant" in table) == ("train" in table):
            raise InputError("give either a built-in plant or train files")
        return PlantTable(**table) if "plant" in table else FileTable(**table)


def _problem(name: str, table: PlantTable | FileTable, folder: Path, repeats: int) -> Problem:
    with prefixed(f"problem {name!r}:"):
        problem = PlantProblem(table) if isinstance(table, PlantTable) else FileProblem(table, folder, repeats)
        lengths = (
            [table.test_rows] if isinstance(table, PlantTable) else [each.rows for each in problem.job(0, 0).tests]
        )
        if lengths and table.start >= max(lengths):
            raise InputError(f"start = {table.start} leaves none of the {max(lengths)} test rows; lower it")
        return problem


def _usual_measures(tables: list[PlantTable | FileTable]) -> tuple[str, ...]:
    tested = [isinstance(table, PlantTable) or bool(table.test) for table in tables]
    applies = {
        "test_free_run_rmse": any(tested),
        "training_free_run_rmse": not all(tested),
        "exact": any(isinstance(table, PlantTable) for table in tables),
        "evaluations_to_target": any(table.target is not None for table in tables),
    }
    return tuple(name for name in applies if applies[name])
