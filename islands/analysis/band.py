"""A band about the free run that holds a given share of new measurements."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from islands.analysis.spans import residuals, spans_of
from islands.core.errors import InputError
from islands.core.records import Record
from islands.families.model import Model
from islands.fitting.correlation import correlation_length

LEAST_ROWS = 100
_MOST_SPENT = 0.5  # of the independent rows


def free_run_band(model: Model[Any], records: Sequence[Record], level: float = 0.9) -> dict[str, float]:
    """For each output, the half-width of a band about the free run that holds the share `level` of new measurements.

    `records` are those that the model was fitted to, with 100 samples or more. A fit flatters its own records,
    so their errors are widened by Akaike's factor for the final prediction error.
    """
    if not 0 < level < 1:
        raise InputError(f"a band's level must lie between 0 and 1, such as 0.9, and not be {level}")
    errors, widths = np.hstack(residuals(model, spans_of(model, records), None, np.nan)), {}
    errors = errors[:, ~np.isnan(errors).any(axis=0)]
    if (rows := errors.shape[1]) < LEAST_ROWS:
        raise InputError(f"a band needs {LEAST_ROWS} measured samples, and there are {rows}")
    for output, error in zip(model.outputs, errors, strict=True):
        parameters = sum(equation.size.parameters for equation in model.equations_for([output]))
        spent = min(parameters * correlation_length(error.copy(), 0.0) / rows, _MOST_SPENT)
        widths[output] = float(np.quantile(np.abs(error), level)) * math.sqrt((1 + spent) / (1 - spent))
    return widths
