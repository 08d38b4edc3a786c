"""Random values of the parameters, from which a descent may find another minimum."""

from collections.abc import Sequence

import numpy as np

from islands.core.arrays import Floats
from islands.families.physical.equation import Parameter

_DECADES = (0.15, 0.5, 1.5)  # the deviations of a start that is good, rough or far off
_TURNED = 0.1  # the chance that its sign is wrong too
_WIDE = 100  # a ratio of bounds beyond which every decade is as likely


def drawn(parameters: Sequence[Parameter], lanes: int, random: np.random.Generator) -> Floats:
    """Shape (parameters, lanes): about the user's starts, or anywhere between two bounds."""
    decades = _DECADES[random.integers(len(_DECADES))]
    return np.array([_drawn(each, decades, lanes, random) for each in parameters]).reshape(-1, lanes)


def _drawn(parameter: Parameter, decades: float, lanes: int, random: np.random.Generator) -> Floats:
    start, (low, high) = parameter.value, parameter.bounds
    if parameter.fixed:
        return np.full(lanes, start)
    if np.isfinite(high - low) and (decades == max(_DECADES) or not start):
        if 0 < _WIDE * low < high:
            return np.exp(random.uniform(np.log(low), np.log(high), lanes))
        return random.uniform(low, high, lanes)
    values = start * 10 ** random.normal(0, decades, lanes) if start else 10 ** random.uniform(-3, 1, lanes)
    is_turned = random.uniform(size=lanes) < (_TURNED if start else 0.5)
    is_turned |= (values < low) | (values > high)
    return np.asarray(np.where(is_turned & (low <= -values) & (-values <= high), -values, values).clip(low, high))
