"""The points at which a model rests under constant inputs."""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.optimize import root

from islands.analysis.linearisation import Linearisation, linearised_at
from islands.analysis.values import Values, as_vector
from islands.core.arrays import Floats
from islands.core.dynamics import DIVERGED_EXTENTS
from islands.core.errors import InputError
from islands.families.model import Model

# In units of each signal's training range, from its middle.
_NEAR, _NUDGE, _SETTLED, _DISTINCT = 1.5, 1e-5, 1e-9, 1e-5
_STARTS = 16
_LEAST_SLOPE = 1e-7  # below it, the model integrates

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Equilibrium:
    """The values of the `inputs`, `outputs` and `hidden` signals at a rest, by name."""

    inputs: dict[str, float]
    outputs: dict[str, float]
    stable: bool | None
    """None where the model jumps, as a sign does at zero."""
    hidden: dict[str, float] = field(default_factory=dict, repr=False)

    @property
    def point(self) -> Floats:
        return np.array([*self.inputs.values(), *self.outputs.values(), *self.hidden.values()])


def equilibria(model: Model[Any], inputs: Values) -> list[Equilibrium]:
    """The isolated rests of a model under one constant value of each input, in the rising order of their outputs.

    Each has `outputs`, `hidden` and `stable`. Polynomials have spurious rests far from their data, so far ones are
    listed only if no near one is stable.
    """
    held = as_vector(inputs, model.inputs)
    found = [_described(model, np.append(held, rest)) for rest in _Drift(model, held).roots()]
    found = [each for each in found if not _is_at_a_limit(model, each)]
    near = [each for each in found if distance_from_middle(model, each) <= _NEAR]
    if has_stable(near):
        return near
    return [each for each in found if each in near or each.stable is not False]


def resting_point(model: Model[Any], inputs: Floats) -> Floats:
    """As `point_among` its rests under these inputs, with a warning if none is stable."""
    if not has_stable(rests := equilibria(model, inputs)):
        _log.warning("the model has no stable rest under %s, so it starts in the middle of its range", inputs.tolist())
    return point_among(model, rests, inputs)


def point_among(model: Model[Any], rests: list[Equilibrium], inputs: Floats) -> Floats:
    """Every signal at the stable rest nearest the middle of the training ranges, or at that middle if there is none."""
    if stable := [each for each in rests if each.stable is not False]:
        return min(stable, key=lambda rest: distance_from_middle(model, rest)).point
    return _with_hidden(model, np.append(inputs, model.middles[model.output_rows]))


def has_stable(rests: list[Equilibrium]) -> bool:
    """One at which the model jumps counts too."""
    return any(each.stable is not False for each in rests)


def linearise(model: Model[Any], inputs: Values, outputs: Values | None = None) -> Linearisation:
    """A model's linear dynamics about one value of each input and output.

    Without `outputs`, it is about the inputs' one equilibrium, or their one stable one. Hidden signals are at rest.
    The result has the matrices `a`, `b`, `c` and `d`, the names of the `states`, `to_scipy()`, `to_control()` and
    `to_continuous()`.
    """
    if outputs is not None:
        measured = np.append(as_vector(inputs, model.inputs), as_vector(outputs, model.outputs))
        return linearised_at(model, _with_hidden(model, measured))
    found = equilibria(model, inputs)
    found = [each for each in found if each.stable is not False] or found
    if len(found) != 1:
        choice = f"one of {[each.outputs for each in found]}" if found else "them"
        raise InputError(f"these inputs have {len(found)} equilibria, so the outputs are open; give {choice}")
    return linearised_at(model, found[0].point)


def _with_hidden(model: Model[Any], measured: Floats) -> Floats:
    if model.largest_lag:
        return model.held_past(measured)[:, -1]
    point = np.append(measured, model.middles[len(measured) :])
    return np.append(measured, model.next_samples(point[None, :, None])[0, len(model.outputs) :])


def _described(model: Model[Any], point: Floats) -> Equilibrium:
    try:
        stable = linearised_at(model, point, inputs_held=True).is_stable
    except InputError:
        stable = None
    values = dict(zip(model.all_signals, point.tolist(), strict=True))
    inputs, outputs, hidden = ({n: values[n] for n in names} for names in (model.inputs, model.outputs, model.hidden))
    return Equilibrium(inputs, outputs, stable, hidden)


def _is_at_a_limit(model: Model[Any], rest: Equilibrium) -> bool:
    """Then the model is only held there."""
    extents = dict(zip(model.all_signals, model.extents, strict=True))
    gaps = (
        abs(value - limit) / extents[name]
        for name, value in rest.outputs.items()
        for limit in model.limits.get(name, ())
    )
    return any(gap < _DISTINCT for gap in gaps)


def distance_from_middle(model: Model[Any], rest: Equilibrium) -> float:
    return float(np.abs((rest.point - model.middles) / model.extents)[model.output_rows].max())


class _Drift:
    """How far one step moves the simulated signals if they have long stood at a place. Both are in extents."""

    def __init__(self, model: Model[Any], inputs: Floats) -> None:
        self._model, self._rows, lag = model, model.simulated_rows, model.largest_lag
        self._middles, self._extents = model.middles[self._rows], model.extents[self._rows]
        self._table, self._last_column = (
            model.table(np.repeat(inputs[:, None], lag + 1, axis=1)),
            np.array([[lag, lag + 1]]),
        )

    def __call__(self, place: Floats) -> Floats:
        values = self._middles + self._extents * place
        self._table[self._rows] = values[:, None]
        self._model.run(self._table, self._last_column)
        return (self._table[self._rows, -1] - values) / self._extents

    def roots(self) -> list[Floats]:
        """The isolated ones that are found from a spread of starts, in the signals' units."""
        generator, line = np.random.default_rng(0), np.linspace(-_NEAR, _NEAR, _STARTS)
        places: list[Floats] = []
        with np.errstate(all="ignore"):
            for start in np.column_stack([generator.permutation(line) for _ in self._middles]):
                place = root(self, start, tol=1e-12).x
                if _is_new(place, places) and self._is_isolated_root(place):
                    places.append(place)
        return [self._middles + self._extents * place for place in sorted(places, key=tuple)]

    def _is_isolated_root(self, place: Floats) -> bool:
        drift = self(place)
        slopes = np.array([self(place + nudge) - drift for nudge in _NUDGE * np.eye(len(place))]).T / _NUDGE
        if not (np.isfinite(slopes).all() and (np.abs(place) < DIVERGED_EXTENTS).all()):
            return False
        if np.linalg.svd(slopes, compute_uv=False)[-1] <= _LEAST_SLOPE:
            return False
        return bool((np.abs(np.linalg.solve(slopes, drift)) < _SETTLED * np.maximum(np.abs(place), 1)).all())


def _is_new(place: Floats, places: list[Floats]) -> bool:
    return all((np.abs(place - known) > _DISTINCT * np.maximum(np.abs(place), 1)).any() for known in places)
