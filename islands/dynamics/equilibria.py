"""The outputs at which a model rests under constant inputs."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.model import Model
from islands.dynamics.linearisation import Linearisation, linearised_at
from islands.dynamics.values import Values, as_vector
from islands.narx.model import DIVERGED_EXTENTS

# In units of each output's training range.
_REACH, _NUDGE, _SETTLED, _DISTINCT = 1.0, 1e-5, 1e-9, 1e-5
_STARTS, _ITERATIONS = 24, 40
_LEAST_SLOPE = 1e-7  # below it, the model integrates

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Equilibrium:
    inputs: dict[str, float]
    outputs: dict[str, float]
    stable: bool | None
    """None where the model jumps, as a sign does at zero."""


def equilibria(model: Model[Any], inputs: Values) -> list[Equilibrium]:
    """The isolated ones that Newton's method finds, in rising order.

    Polynomials have spurious ones far from their data, so far ones are listed only if no near one is stable.
    """
    held, found, near = as_vector(inputs, model.inputs), [], []
    for outputs in _roots(model, held):
        try:
            stable = linearised_at(model, np.append(held, outputs), inputs_held=True).is_stable
        except InputError:
            stable = None
        named = (dict(zip(n, v.tolist(), strict=True)) for n, v in ((model.inputs, held), (model.outputs, outputs)))
        found.append(Equilibrium(next(named), next(named), stable))
        near += found[-1:] if _distance(model, outputs) <= 0.5 + _REACH else []
    if any(each.stable is not False for each in near):
        return near
    return [each for each in found if each in near or each.stable is not False]


def resting_outputs(model: Model[Any], inputs: Floats, quietly: bool = False) -> Floats:
    """Of the stable equilibrium nearest the middle of the training ranges, or that middle if there is none."""
    rests = [np.array(list(each.outputs.values())) for each in equilibria(model, inputs) if each.stable is not False]
    if not rests and not quietly:
        _log.warning("the model has no stable rest under %s, so it starts in the middle of its range", inputs.tolist())
    return min(rests, key=lambda rest: _distance(model, rest), default=_middle(model))


def _middle(model: Model[Any]) -> Floats:
    return np.array([model.middles[name] for name in model.outputs])


def _distance(model: Model[Any], outputs: Floats) -> float:
    return float(np.abs((outputs - _middle(model)) / model.output_extents).max())


def linearise(model: Model[Any], inputs: Values, outputs: Values | None = None) -> Linearisation:
    """About these inputs and outputs. Without outputs, about the inputs' one equilibrium, or their one stable one."""
    if outputs is None:
        found = equilibria(model, inputs)
        found = [each for each in found if each.stable is not False] or found
        if len(found) != 1:
            choice = f"one of {[each.outputs for each in found]}" if found else "them"
            raise InputError(f"these inputs have {len(found)} equilibria, so the outputs are open; give {choice}")
        outputs = found[0].outputs
    return linearised_at(model, np.append(as_vector(inputs, model.inputs), as_vector(outputs, model.outputs)))


def _roots(model: Model[Any], inputs: Floats) -> list[Floats]:
    count, length = len(model.outputs), model.largest_lag + 1
    low, extents = np.array([model.ranges[name][0] for name in model.outputs]), model.output_extents

    def drift(places: Floats) -> Floats:
        outputs = (low + extents * places).reshape(-1, count)
        points = np.hstack([np.tile(inputs, (len(outputs), 1)), outputs])
        following = model.next_outputs(np.repeat(points[:, :, None], length, axis=2))
        return np.reshape((following - outputs) / extents, places.shape)

    generator, line = np.random.default_rng(0), np.linspace(-_REACH, 1 + _REACH, _STARTS)
    places = np.column_stack([generator.permutation(line) for _ in range(count)])
    roots: list[Floats] = []
    for _ in range(_ITERATIONS):
        drifts = drift(places[:, None] + np.vstack([np.zeros(count), _NUDGE * np.eye(count)]))
        slopes = (drifts[:, 1:] - drifts[:, :1]).transpose(0, 2, 1) / _NUDGE
        regular = np.linalg.svd(slopes, compute_uv=False)[:, -1] > _LEAST_SLOPE
        steps = np.linalg.solve(slopes[regular], drifts[regular, 0, :, None])[..., 0]
        sizes = np.maximum(np.abs(places[regular]), 1)
        places = places[regular] - np.clip(steps, -sizes / 2, sizes / 2)
        settled = (np.abs(steps) < _SETTLED * sizes).all(axis=1)
        for place, size in zip(places[settled], sizes[settled], strict=True):
            roots += [place] * all((np.abs(place - root) > _DISTINCT * size).any() for root in roots)
        if not len(places := places[~settled & (np.abs(places) < DIVERGED_EXTENTS).all(axis=1)]):
            break
    return [low + extents * root for root in sorted(roots, key=tuple)]
