"""One value for each of some signals, as a user may give them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Floats
from islands.core.errors import InputError

Values = Mapping[str, float] | ArrayLike
"""By name, or in the model's order. A single signal takes a plain number."""


def as_vector(values: Values, names: Sequence[str]) -> Floats:
    series: Any = values
    if hasattr(values, "iloc") and series.ndim == 1 and series.index.dtype.kind not in "iu":
        values = series.to_dict()
    try:
        array = np.array(
            [values[name] for name in names] if isinstance(values, Mapping) else values, np.float64
        ).ravel()
    except (KeyError, TypeError, ValueError):
        array = np.array([np.nan])
    if len(array) != len(names) or not all(map(math.isfinite, array.tolist())):
        raise InputError(f"give one finite number for each of {list(names)}, not {values!r}")
    return array
