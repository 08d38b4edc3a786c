"""A model's answer to a step in one input, and how sure its ensemble is of that."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from islands.analysis.equilibria import Equilibrium, equilibria, point_among
from islands.bands.levels import LEVEL, deviations_for
from islands.bands.runs import FreeRun, ensemble_variances
from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.records import Record
from islands.families.model import Model

STEP = 0.25
_FIRST_ROWS, _RAMP_ROWS, _MOST_ROWS = 500, 32_000, 512_000
_SETTLED, _RESTS = 0.01, 1e-6  # of the largest change
_STRAIGHT = 0.01  # of a ramp's rise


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
    return Steps(model).responses(name, share)


def is_ramp(change: Floats) -> bool:
    """Whether its second half is a straight line that isn't level."""
    first, middle, last = change[[len(change) - 1 - len(change) // 4 * n for n in (2, 1, 0)]]
    return bool(abs(first + last - 2 * middle) < _STRAIGHT * abs(last - first) > _SETTLED**2 * np.abs(change).max())


class Steps:
    """From the rest in the middle of the inputs' ranges. Each response is computed once."""

    def __init__(self, model: Model[Any]) -> None:
        self.model, self._known = model, dict[tuple[str, float], dict[str, StepResponse] | None]()

    @cached_property
    def rests(self) -> list[Equilibrium]:
        return equilibria(self.model, self.model.input_middles)

    @cached_property
    def rest(self) -> Floats:
        return point_among(self.model, self.rests, self.model.input_middles)

    def unless_diverging(self, name: str, share: float) -> dict[str, StepResponse] | None:
        if (name, share) not in self._known:
            try:
                self._known[name, share] = self.responses(name, share)
            except DivergenceError:
                self._known[name, share] = None
        return self._known[name, share]

    def responses(self, name: str, share: float) -> dict[str, StepResponse]:
        model = self.model
        size = share * float(model.extents[model.inputs.index(name)])
        lengths = self._settling_rows(name, size)
        shown = {y: _FIRST_ROWS + model.largest_lag if rows is None else 2 * rows + 5 for y, rows in lengths.items()}
        runs, changes = self._runs(name, size, max(_FIRST_ROWS, *shown.values()) + model.largest_lag)
        variances, responses = ensemble_variances(model, partial(_gaps, runs, changes)), {}
        for output, change in changes.items():
            margin, rows = deviations_for(LEVEL) * np.sqrt(variances[output] + 0 * change), shown[output]
            responses[output] = StepResponse(size, change[:rows], margin[:rows], lengths[output] is not None)
        return responses

    def _settling_rows(self, name: str, size: float) -> dict[str, int | None]:
        """None for an output that doesn't settle. A long ramp may count as a runaway, so the first run decides that."""
        rows, lengths = _FIRST_ROWS, dict[str, int | None]()
        while rows <= _MOST_ROWS:
            try:
                (stepped, _), changes = self._runs(name, size, rows + 2 * self.model.largest_lag)
            except DivergenceError:
                if not lengths:
                    raise
                break
            for output, change in changes.items():
                is_held = stepped.signals[output][-1] in self.model.limits.get(output, ())
                lengths[output] = (
                    length if 2 * (length := _settling_rows(change)) < len(change) and not is_held else None
                )
            moving = [changes[output] for output, length in lengths.items() if length is None]
            if not moving or (rows >= _RAMP_ROWS and not any(map(_is_slowing, moving))):
                break
            rows *= 4
        return lengths

    def _runs(self, name: str, size: float, rows: int) -> tuple[list[FreeRun], dict[str, Floats]]:
        """With the step and without it, and each output's change."""
        runs = [_run(self.model, self.rest, name, each, rows) for each in (size, 0.0)]
        return runs, {y: _after_step(runs[0].signals[y] - runs[1].signals[y]) for y in self.model.outputs}


def _is_slowing(change: Floats) -> bool:
    earlier, later = np.array_split(change[len(change) // 2 :], 2)
    return bool(np.ptp(later) < (1 - _STRAIGHT) * np.ptp(earlier))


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
