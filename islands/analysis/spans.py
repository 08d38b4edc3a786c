"""The spans of some records on which a model is examined, and its errors there."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import ExtrapolationWarning, InputError
from islands.core.records import Record
from islands.families.model import Model

MOST_ROWS = 100_000  # more change no verdict
_MOST_SPANS = 200


def spans_of(model: Model[Any], records: Sequence[Record], most_rows: int = MOST_ROWS) -> list[Record]:
    """Each is without a gap in the inputs. Of longer data, each span gives its start."""
    names, lag = model.signal_names, model.start_rows
    spans = [
        (each, start, stop) for each in records for start, stop in each.runs(model.inputs, names) if stop - start > lag
    ]
    if not spans:
        raise InputError(f"the records have no {lag + 1} rows in a row without a gap")
    spans = spans[:: -(-len(spans) // _MOST_SPANS)]
    share = min(most_rows / sum(stop - start - lag for _, start, stop in spans), 1)
    cuts = [
        (record, slice(start, start + lag + max(round(share * (stop - start - lag)), 1)))
        for record, start, stop in spans
    ]
    return [Record({name: record.signals[name][rows] for name in names}, record.source) for record, rows in cuts]


def residuals(model: Model[Any], pieces: Sequence[Record], steps: int | None) -> list[Floats]:
    """Measured less predicted for each span, of shape (outputs, rows after the start rows). A gap has zeros."""
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        misses = model.misses(pieces, steps, model.start_rows)
    return [np.nan_to_num(each[:, model.start_rows :]) for each in misses]
