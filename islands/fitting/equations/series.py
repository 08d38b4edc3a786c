"""Computes the series that factors read: signals shifted, differenced, shaped and scaled."""

import math
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from islands.core.arrays import Floats
from islands.core.compiled import compiled, compiled_inline, compiled_lean

Shape = Literal["plain", "abs", "sign", "sqrt", "max", "min", "tanh"]
SeriesTable = NDArray[Any]

_PLAIN, _ABS, _SIGN, _SQRT, _MAX, _MIN, _TANH = range(len(get_args(Shape)))
_ROW = np.dtype(
    [("signal", "i8"), ("shape", "i8"), ("difference", "i8"), ("origin", "f8"), ("gain", "f8"), ("scale", "f8")]
)


class _Row(NamedTuple):
    signal: int
    shape: int
    difference: int
    origin: float
    gain: float
    scale: float


def tabulate(series: Iterable[tuple[int, Shape, bool, float, float]]) -> SeriesTable:
    """From each series' (signal's row, shape, whether it is a difference, origin, width).

    Each value is multiplied by its row's `scale`, at first 1.
    """
    shapes = get_args(Shape)
    rows = [
        (signal, shapes.index(shape), difference, origin, 1 / width, 1.0)
        for signal, shape, difference, origin, width in series
    ]
    return np.array(rows, dtype=_ROW)


@compiled_inline
def series_argument(row: Any, signals: Floats, k: int) -> float:
    """What the shape is applied to."""
    x = signals[np.uint64(row.signal), np.uint64(k)]
    if row.difference:
        x -= signals[row.signal, max(k - 1, 0)]
    return float((x - row.origin) * row.gain)


@compiled_inline
def series_value(row: Any, signals: Floats, k: int) -> float:
    """Every shape passes NaN on, so a gap is never read as a number."""
    x = series_argument(row, signals, k)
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


@compiled_inline
def series_slope(row: Any, signals: Floats, k: int) -> float:
    """The derivative of the value by the signal's sample at `k`. A jump counts as flat."""
    x = series_argument(row, signals, k)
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


@compiled_inline
def _in_registers(row: Any) -> _Row:
    """No store can change this copy, so the compiler takes the choice of a shape out of a loop, and vectorises it."""
    return _Row(row.signal, row.shape, row.difference, row.origin, row.gain, row.scale)


@compiled_lean
def fill_values(row: Any, signals: Floats, values: Floats) -> None:
    own = _in_registers(row)
    for k in range(len(values)):
        values[k] = series_value(own, signals, k)


@compiled_lean
def fill_slopes(row: Any, signals: Floats, slopes: Floats) -> None:
    own = _in_registers(row)
    for k in range(len(slopes)):
        slopes[k] = series_slope(own, signals, k)


@compiled
def compute_series(table: SeriesTable, signals: Floats) -> Floats:
    """Shape (series, rows), from signals of shape (signals, rows)."""
    values = np.empty((len(table), signals.shape[1]))
    for s in range(len(table)):
        fill_values(table[s], signals, values[s])
    return values
