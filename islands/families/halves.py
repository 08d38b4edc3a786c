"""A model's equations fitted to either half of its training data, each to be tried on the other half."""

import math
from typing import Any, NamedTuple

from islands.core.errors import DivergenceError, InputError
from islands.core.training import Training
from islands.families.model import Model, errors_of


class HalfFit(NamedTuple):
    model: Model[Any]
    unseen: Training


def half_fits(model: Model[Any], training: Training) -> list[HalfFit]:
    """Both, or none if the rows are too few or its family has no such fits."""
    first, second = training.halves(model.start_rows)
    try:
        fits = model.nudged_to(first.records), model.nudged_to(second.records)
    except (InputError, DivergenceError):
        return []
    return [HalfFit(fit, unseen) for fit, unseen in zip(fits, (second, first), strict=True) if fit]


def error_on_halves(model: Model[Any], training: Training) -> float | None:
    """For one output: the geometric mean of both half fits' RMSEs. One that runs away counts as the output's extent.

    Unlike the held-out error of a search, it comes from whole fits, and no search has had a chance to lower it.
    """
    (output,), extent = model.outputs, float(model.extents[model.output_rows][0])
    try:
        errors = [errors_of(fit, unseen.records, None)[output] for fit, unseen in half_fits(model, training)]
    except InputError:
        return None
    return math.sqrt(math.prod(min(error, extent) for error in errors)) if errors else None
