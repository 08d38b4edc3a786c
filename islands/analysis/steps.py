"""A model's answer to a step in one input, and how sure its ensemble is of that."""

import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from islands.analysis.equilibria import resting_point
from islands.bands.levels import LEVEL, deviations_for
from islands.bands.runs import FreeRun, ensemble_variances
from islands.core.arrays import Floats
from islands.core.errors import ExtrapolationWarning, InputError
from islands.core.records import Record
from islands.families.model import Model

STEP = 0.25
_FIRST_ROWS, _MOST_ROWS = 500, 32_000
_SETTLED, _RESTS = 0.01, 1e-6  # of the largest change


@dataclass(frozen=True)
class StepResponse:
    """The `change` in one output from the sample of a step of some `size` on, until it has settled.

    `margin` is the half-width of a 90% interval at each sample. An output that `settles` has a `gain`.
    """

    size: float
    change: Floats
    margin: Floats
    settles: bool

    @property
    def gain(self) -> tuple[float, float] | None:
        """The final change over the step's size, and its margin."""
        return (float(self.change[-1] / self.size), float(self.margin[-1] / abs(self.size))) if self.settles else None


def step_responses(model: Model[Any], name: str, share: float = STEP) -> dict[str, StepResponse]:
    """Each output's `StepResponse` to a step in the input of this `name`, by a `share` of its training range.

    All inputs rest in the middle of their ranges before it. A runaway raises `DivergenceError`.
    """
    if name not in model.inputs:
        raise InputError(f"the model has no input {name!r}; it has {list(model.inputs)}")
    size, rows = share * float(model.extents[model.inputs.index(name)]), _FIRST_ROWS
    rest = resting_point(model, model.middles[: len(model.inputs)], quietly=True)
    while True:
        runs = [_run(model, rest, name, each, rows + 2 * model.largest_lag) for each in (size, 0.0)]
        changes = {y: _after_step(runs[0].signals[y] - runs[1].signals[y]) for y in model.outputs}
        lengths = {y: _settling_rows(change) for y, change in changes.items()}
        if 2 * max(lengths.values()) < rows or rows >= _MOST_ROWS:
            break
        rows *= 4
    variances = ensemble_variances(model, partial(_gaps, runs, changes))
    responses = {}
    for output, change in changes.items():
        margin, length = deviations_for(LEVEL) * np.sqrt(variances[output] + 0 * change), lengths[output]
        settles = 2 * length < rows
        shown = slice(min(2 * length + 5, len(change)) if settles else _FIRST_ROWS + model.largest_lag)
        responses[output] = StepResponse(size, change[shown], margin[shown], settles)
    return responses


def _run(model: Model[Any], rest: Floats, name: str, size: float, rows: int) -> FreeRun:
    """The step comes after so many rows, in which other models find their own rest."""
    inputs = {each: np.full(2 * rows, level) for each, level in zip(model.inputs, model.middles, strict=False)}
    inputs[name][rows:] += size
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        return FreeRun(model, inputs | model.simulate_from(rest, Record(inputs)), 0)


def _after_step(signal: Floats) -> Floats:
    return signal[len(signal) // 2 :]


def _settling_rows(change: Floats) -> int:
    return int(max(np.flatnonzero(np.abs(change - change[-1]) > _SETTLED * np.abs(change).max()), default=0))


def _gaps(runs: list[FreeRun], changes: dict[str, Floats], other: Model[Any]) -> dict[str, Floats]:
    """One that runs away counts as the whole change off. Only a drift needs its run without the step."""
    stepped, resting = runs[0].beside(other), None
    if stepped and all(np.ptp(runs[1].signals[name]) <= _RESTS * np.abs(changes[name]).max() for name in other.outputs):
        resting = {name: np.full_like(run, run[len(run) // 2 - 1]) for name, run in stepped.items()}
    if stepped is None or (resting := resting or runs[1].beside(other)) is None:
        return {name: changes[name] for name in other.outputs}
    return {name: _after_step(stepped[name] - resting[name]) - changes[name] for name in other.outputs}
