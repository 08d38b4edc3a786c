"""Warns where a run leaves the ranges that its model was fitted on."""

import warnings
from typing import Any

from islands.core.arrays import Floats
from islands.core.dynamics import Dynamics
from islands.core.errors import ExtrapolationWarning
from islands.core.records import Record

# Of a signal's extent. A second record of the same signals passes their extremes by a little.
_INPUT_SLACK, _OUTPUT_SLACK = 0.01, 0.1


def warn_of_inputs(model: Dynamics[Any], record: Record) -> None:
    for name in model.read_inputs:
        _warn_outside(repr(name), model.ranges[name], _INPUT_SLACK, record.signals[name], record.source, 0)


def warn_of_outputs(model: Dynamics[Any], outputs: Floats, source: str, first: int) -> None:
    """They were simulated from the row `first` on."""
    for name, signal in zip(model.outputs, outputs, strict=True):
        _warn_outside(f"the simulated {name!r}", model.ranges[name], _OUTPUT_SLACK, signal, source, first)


def _warn_outside(
    label: str, fitted: tuple[float, float], slack: float, signal: Floats, source: str, first: int
) -> None:
    low, high = fitted
    outside = (signal[first:] < low - slack * (high - low)) | (signal[first:] > high + slack * (high - low))
    if outside.any():
        row = first + outside.argmax() + 1
        message = (
            f"{label} leaves the range that the model was fitted on ({low:.6g} to {high:.6g}) in "
            f"{outside.sum():,} of the {len(signal):,} rows of {source}, first in data row {row}"
        )
        warnings.warn(message, ExtrapolationWarning, stacklevel=4)
