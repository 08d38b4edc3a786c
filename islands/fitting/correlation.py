"""How far a residual is from white."""

from islands.core.arrays import Floats
from islands.fitting.cholesky import dot

_LONGEST_CORRELATION = 400


def correlation_length(residual: Floats, least_error: float) -> float:
    """How many rows of a residual are worth one independent row, by Bartlett's formula. Rounding counts as white."""
    rows, energy, length = len(residual), dot(residual, residual), 1.0
    if not energy > rows * least_error**2:
        return length
    step = max(rows // 5000, 1)
    for lag in range(1, min(rows // 10, _LONGEST_CORRELATION * step), step):
        length += 2 * step * ((dot(residual[lag:], residual[:-lag]) / energy) ** 2 - 1 / rows)
    return max(length, 1.0)


def lags_examined(rows: int) -> int:
    return min(rows // 10, _LONGEST_CORRELATION)
