"""Standard errors that need no white residual."""

import math

import numpy as np

from islands.core.arrays import Floats

_BLOCKS = 16


def jackknife(table: Floats) -> Floats:
    """The standard errors of regressing the last column on the others.

    Blocks of rows allow for a correlated residual.
    """
    # Each block's triangular factor stands for its rows.
    blocks = [np.linalg.qr(part, mode="r") for part in np.array_split(table, min(_BLOCKS, len(table)))]
    if len(blocks) < 2:
        return np.full(table.shape[1] - 1, math.nan)
    rests = (np.vstack(blocks[:left_out] + blocks[left_out + 1 :]) for left_out in range(len(blocks)))
    moves = np.array([np.linalg.lstsq(rest[:, :-1], rest[:, -1])[0] for rest in rests])
    return np.asarray(moves.std(axis=0) * math.sqrt(len(blocks) - 1))
