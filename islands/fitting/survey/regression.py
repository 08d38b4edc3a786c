"""Small regressions on lagged signals, for the survey's tests."""

from collections.abc import Iterable

import numpy as np

from islands.core.arrays import Floats, Ints

_REWEIGHTINGS = 8


def lagged(signal: Floats, lags: Iterable[int], rows: Ints) -> list[Floats]:
    return [signal[rows - lag] for lag in lags]


def regress(columns: list[Floats], target: Floats, robust: bool = False) -> tuple[Floats, Floats]:
    """The residual and the coefficients, with a constant as the last. A `robust` fit passes over a few wild rows."""
    matrix = np.column_stack([*(column - column.mean() for column in columns), np.ones(len(target))])
    sizes, weights = np.linalg.norm(matrix, axis=0) + 1e-300, np.ones(len(target))
    for _ in range(_REWEIGHTINGS if robust else 1):
        coefficients = np.linalg.lstsq(matrix * weights[:, None] / sizes, target * weights, rcond=1e-10)[0] / sizes
        residual = target - matrix @ coefficients
        weights = 1 / np.hypot(1, residual / (2 * typical(residual) + 1e-12 * target.std() + 1e-300))
    return residual, coefficients


def typical(values: Floats) -> float:
    return float(np.median(np.abs(values)))


def squares(values: Floats) -> float:
    return float(np.sum(values**2)) + 1e-300
