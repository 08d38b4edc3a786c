"""Computes the series that factors read: signals shifted, differenced, shaped and scaled."""

import math
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from islands.core.arrays import Floats
from islands.core.compiled import inlined_kernel, kernel
from islands.narx.equation import Series, Shape

SeriesTable = NDArray[Any]

_PLAIN, _ABS, _SIGN, _SQRT, _MAX, _MIN, _TANH = range(len(get_args(Shape)))
_ROW = np.dtype(
    [("signal", "i8"), ("shape", "i8"), ("difference", "i8"), ("origin", "f8"), ("gain", "f8"), ("scale", "f8")]
)


def tabulate(series: Sequence[Series], signal_names: Sequence[str]) -> SeriesTable:
    """The form that kernels read. Each value is multiplied by its row's `scale`, at first 1."""
    shapes = get_args(Shape)
    rows = [
        (signal_names.index(s.signal), shapes.index(s.shape), s.difference, s.origin, 1 / s.width, 1.0) for s in series
    ]
    return np.array(rows, dtype=_ROW)


@inlined_kernel
def _argument(row: Any, signals: Floats, k: int) -> float:
    x = signals[row.signal, k]
    if row.difference:
        x -= signals[row.signal, max(k - 1, 0)]
    return float((x - row.origin) * row.gain)


@inlined_kernel
def series_value(row: Any, signals: Floats, k: int) -> float:
    """Every shape passes NaN on, so a gap is never read as a number."""
    x = _argument(row, signals, k)
    if row.shape == _PLAIN:
        pass
    elif row.shape == _ABS:
        x = abs(x)
    elif row.shape == _SIGN:
        x = 1.0 if x > 0 else -1.0 if x < 0 else x
    elif row.shape == _SQRT:
        x = 0.0 if x < 0 else math.sqrt(x)
    elif row.shape == _MAX:
        x = 0.0 if x < 0 else x
    elif row.shape == _MIN:
        x = 0.0 if x > 0 else x
    else:
        x = math.tanh(x)
    return float(x * row.scale)


@inlined_kernel
def series_slope(row: Any, signals: Floats, k: int) -> float:
    """The derivative of the value by the signal's sample at `k`. A jump counts as flat."""
    x = _argument(row, signals, k)
    if row.shape == _PLAIN:
        slope = 1.0
    elif row.shape == _ABS:
        slope = math.copysign(1.0, x)
    elif row.shape == _SIGN:
        slope = 0.0
    elif row.shape == _SQRT:
        slope = 0.5 / math.sqrt(x) if x > 0 else 0.0
    elif row.shape == _MAX:
        slope = 1.0 if x > 0 else 0.0
    elif row.shape == _MIN:
        slope = 1.0 if x < 0 else 0.0
    else:
        slope = 1.0 - math.tanh(x) ** 2
    return float(slope * row.gain * row.scale)


@kernel
def compute_series(table: SeriesTable, signals: Floats) -> Floats:
    """Shape (series, rows), from signals of shape (signals, rows)."""
    values = np.empty((len(table), signals.shape[1]))
    for s in range(len(table)):
        for k in range(signals.shape[1]):
            values[s, k] = series_value(table[s], signals, k)
    return values
