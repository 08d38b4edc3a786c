"""Carries out one run of a study, and boils it down to figures."""

import math
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from islands.bands.levels import LEVEL
from islands.bands.runs import runs_through
from islands.core.errors import DivergenceError, ExtrapolationWarning, IslandsError
from islands.core.pareto import nondominated, thin
from islands.core.records import Record
from islands.families.ensemble import Ensemble
from islands.families.family import Family
from islands.families.fit import Fit, GroupFit
from islands.families.model import Model, errors_of, pooled_error
from islands.families.model_file import model_to_json
from islands.families.registry import register_family
from islands.jobs.job import Job
from islands.jobs.job_file import library_versions
from islands.runner.loop import Progress
from islands.study.design import Run, Study
from islands.study.problems import PlantProblem, Problem

_FRONT_POINTS = 100
_SETTLED = 1.001  # an error within this factor of the least one has arrived

Curve = list[tuple[int, float]]
"""The generations at which the least error changed, and the last one, each with that error."""


@dataclass
class RunFigures:
    figures: dict[str, Any]
    """Those that don't apply to the run are absent."""
    fronts: dict[str, list[list[float]]] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    terms: list[tuple[str, str]] = field(default_factory=list)
    model: str | None = None
    settled: bool = True
    """Otherwise it may have failed for lack of memory or the like, and the next command tries it again."""
    versions: dict[str, str] = field(default_factory=library_versions)
    """Of the process that carried it out."""


@dataclass(frozen=True)
class Trials:
    """The service that runs a study."""

    study: Study
    families: dict[str, Family]
    """Those that it uses. A worker has not seen the calls that registered them."""

    def run(self, run: Run, memory: None) -> tuple[RunFigures, None]:
        for family in self.families.values():
            register_family(family)
        try:
            with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
                return _trial(self.study.problems[run.problem], self.study.job(run)), None
        except IslandsError as error:
            return RunFigures({"failure": str(error)}), None
        except Exception as error:
            return RunFigures({"failure": f"{type(error).__name__}: {error}"}, settled=False), None


def _trial(problem: Problem, job: Job) -> RunFigures:
    curves: dict[str, Curve] = {}

    def follow(output: str, progress: Progress[Any]) -> None:
        curve = curves.setdefault(output, [])
        if curve and progress.generation < curve[-1][0]:  # the fit has begun again with other bad cells
            curve.clear()
        if len(curve) > 1 and curve[-1][1] == curve[-2][1]:
            curve.pop()
        curve.append((progress.generation, float(progress.archive[0].objectives[0])))

    began = time.perf_counter()
    fit = job.fit(follow)
    figures = {"fit_seconds": time.perf_counter() - began} | _errors(
        fit, job.without(fit.bad_cells), problem.table.start
    )
    figures |= _progress(list(curves.values()), job.settings.evaluations_per_generation, problem.table.target)
    sizes = {equation.output: equation.size for equation in fit.model.equations}
    terms = [(output, part) for output, size in sizes.items() for part in size.parts]
    figures |= {
        "size": sum(size.units for size in sizes.values()),
        "factors": sum(size.factors for size in sizes.values()),
    }
    if isinstance(problem, PlantProblem) and all(equation.summands for equation in fit.model.equations):
        figures["exact"] = {name for _, name in terms} == problem.plant.coefficients.keys()
    fronts = {group.name: _front(group) for group in fit.groups}
    return RunFigures(figures, fronts, curves, terms, model_to_json(replace(fit.model, ensemble=Ensemble())))


def _errors(fit: Fit, job: Job, start: int) -> dict[str, Any]:
    figures = {}
    for role, records, first in (("training", job.records, 0), ("test", job.tests, start)):
        for mode, steps in (("free_run", None), ("one_step", 1)) if records else ():
            figures[f"{role}_{mode}_rmse"] = _rmse(fit.model, records, steps, first)
    with suppress(DivergenceError):
        figures |= _ensemble_figures(fit.model, job.tests, start) if job.tests else {}
    for label, model in fit.baselines.items() if job.tests else ():
        figures[f"{label.replace(' ', '_')}_test_one_step_rmse"] = _rmse(model, job.tests, 1, start)
    return figures


def _ensemble_figures(model: Model[Any], records: Sequence[Record], start: int) -> dict[str, float]:
    """Hindsight's band has one width, which holds just the share of these records."""
    misses, medians, widths = [], [], []
    for record in records:
        for rows, run in runs_through(model, record, _init_for(model, start)):
            measured, scored = record.stack(model.outputs)[:, rows], np.s_[:, run.start_rows :]
            misses.append(np.abs(measured - list(run.outputs.values()))[scored])
            medians.append((measured - list(run.median().values()))[scored])
            widths += [np.array(list(run.widths(LEVEL).values()))[scored]] if model.ensemble.floors else []
    errors = np.sqrt(np.nanmean(np.hstack(medians) ** 2, axis=1))
    figures = {"ensemble_test_free_run_rmse": pooled_error(errors.tolist())}
    if widths:
        miss, width = np.hstack(misses), np.hstack(widths)
        figures["band_share"] = float(np.mean((miss <= width)[~np.isnan(miss)]))
        if (hindsight := np.nanquantile(miss, LEVEL, axis=1)).all():
            figures["band_width"] = pooled_error((np.median(width, axis=1) / hindsight).tolist())
    return figures


def _rmse(model: Model[Any], records: Sequence[Record], steps: int | None, start: int) -> float:
    """From row `start` on, or from the model's own start. It is infinite if the model diverges."""
    return pooled_error(errors_of(model, records, steps, _init_for(model, start)).values())


def _init_for(model: Model[Any], start: int) -> int | None:
    return max(start, model.largest_lag) if start else None


def _progress(curves: list[Curve], per_generation: int, target: float | None) -> dict[str, Any]:
    """Of the slowest output. A front that was solved for has no curves."""
    if not curves:
        return {}

    def first_within(curve: Curve, error: float) -> float:
        return next((generation for generation, least in curve if least <= error), math.inf)

    generations = max(curve[-1][0] for curve in curves)
    figures: dict[str, Any] = {
        "generations": generations,
        "evaluations": per_generation * (generations + 1),
        "search_error": pooled_error([curve[-1][1] for curve in curves]),
        "generations_to_best": max(first_within(curve, _SETTLED * curve[-1][1]) for curve in curves),
    }
    if target is not None:
        reached = max(first_within(curve, target) for curve in curves)
        figures["reached_target"] = reached < math.inf
        if reached < math.inf:
            figures |= {"generations_to_target": reached, "evaluations_to_target": per_generation * (reached + 1)}
    return figures


def _front(group: GroupFit) -> list[list[float]]:
    """(error, cost) in terms that no setting changes, unlike a search's own objectives."""
    points = np.array(group.trade_off, np.float64).reshape(-1, 2)
    if not len(points := points[np.isfinite(points).all(axis=1)]):
        return []
    points = points[nondominated(points)]
    return sorted(points[thin(points, _FRONT_POINTS)].tolist())
