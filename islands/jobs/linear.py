"""The best linear model of a job's data, which shows what a nonlinear one has gained."""

import logging
from dataclasses import replace
from typing import Any

from islands.core.errors import InputError
from islands.families.ensemble import Ensemble
from islands.families.fit import Fit
from islands.families.model import Model
from islands.families.settings import FitSettings
from islands.jobs.job import Job
from islands.runner.settings import Placement

_ISLANDS, _MOST_GENERATIONS, _SHARE = 2, 20, 5  # a linear search is over soon: it gets a fifth of the generations

_log = logging.getLogger(__name__)


def with_best_linear(job: Job, fit: Fit) -> Fit:
    """From a short search. It is the chosen model if that is linear. If the data allow none, a note says why."""
    try:
        model = fit.model if all(each.is_linear for each in fit.model.equations) else _searched(job, fit)
    except InputError as error:
        return replace(fit, notes=[*fit.notes, f"There is no linear model to compare: {error}."])
    return replace(fit, linear=replace(model, ensemble=Ensemble()))


def _searched(job: Job, fit: Fit) -> Model[Any]:
    given = job.settings
    kept = {
        name: getattr(given, name, None) for name in ("seed", "survey", "ny", "nu", "lags", *Placement.model_fields)
    }
    generations = min(max(given.generation_limit // _SHARE, 1), _MOST_GENERATIONS)
    layout = {"degree": 1, "islands": _ISLANDS, "population": 30, "generations": generations}
    settings = FitSettings(**layout, **{name: value for name, value in kept.items() if value is not None})
    linear = Job(job.without(fit.bad_cells).records, job.inputs, job.outputs, settings)
    _log.info("Looking for the best linear model, to compare")
    return linear.fit_as_it_is().model
