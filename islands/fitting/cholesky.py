"""Small symmetric solves, in our own code so that no result depends on a BLAS library or its threads."""

import math

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled, compiled_sums


@compiled_sums
def dot(left: Floats, right: Floats) -> float:
    """Over the length of `left`."""
    total = 0.0
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@compiled_sums
def _row_product(matrix: Floats, row: int, vector: Floats, count: int) -> float:
    total = 0.0
    for k in range(count):
        total += matrix[row, k] * vector[k]
    return total


@compiled
def factorise(gram: Floats, size: int, damping: float) -> Floats:
    """The lower Cholesky factor of the leading block, with its diagonal raised by the share `damping`.

    A direction that the data don't determine gets an infinite pivot, and so takes no part in a solve.
    """
    lower = np.zeros((size, size))
    for i in range(size):
        row = lower[i]
        for j in range(i):
            row[j] = (gram[i, j] - _row_product(lower, j, row, j)) / lower[j, j]
        pivot = gram[i, i] * (1 + damping) - _row_product(lower, i, row, i)
        row[i] = math.sqrt(pivot) if pivot > 1e-15 * gram[i, i] + 1e-200 else np.inf
    return lower


@compiled
def solve(lower: Floats, right: Floats) -> Floats:
    """Takes as many leading entries of `right` as the factor has rows."""
    size = len(lower)
    solution = np.zeros(size)
    for i in range(size):
        solution[i] = (right[i] - _row_product(lower, i, solution, i)) / lower[i, i]
    for i in range(size - 1, -1, -1):
        solution[i] /= lower[i, i]
        for j in range(i):
            solution[j] -= lower[i, j] * solution[i]
    return solution
