"""The error of a fit on rows that it didn't see."""

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled
from islands.fitting.cholesky import dot, factorise, solve
from islands.fitting.marquardt import LEAST_DAMPING


@compiled
def summed(blocks: Floats) -> Floats:
    """The normal matrix of all rows, from that of each block."""
    total = np.zeros(blocks.shape[1:])
    for block in blocks:
        for i in range(len(total)):
            for j in range(len(total)):
                total[i, j] += block[i, j]
    return total


@compiled
def held_out_error(blocks: Floats, kept: float) -> float:
    """The sum over blocks of each one's squared error, had the parameters been fitted without it.

    It takes the normal matrix of each block of rows, so it needs no further run. A term that serves one block alone
    fails here, unless a share of the block's weight is `kept`.
    """
    total, count = summed(blocks), blocks.shape[1] - 1
    full_step = solve(factorise(total, count, LEAST_DAMPING), total[count])
    others, shift, error = np.empty_like(total), np.empty(count + 1), 0.0
    for block in blocks:
        for i in range(count + 1):
            for j in range(count + 1):
                others[i, j] = total[i, j] - (1 - kept) * block[i, j]
            others[i, i] += LEAST_DAMPING * total[i, i]
        step = solve(factorise(others, count, 0.0), others[count])
        for i in range(count):
            shift[i] = full_step[i] - step[i]
        shift[count] = 1.0
        for i in range(count + 1):
            error += shift[i] * dot(block[i], shift)
    return error
