"""Linear state-space models of every order at once, from one subspace decomposition."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from islands.core.arrays import Floats

_LONGEST_HORIZON, _MOST_COLUMNS, _ROWS_PER_COLUMN = 40, 400, 4
_RIDGE = 1e-9
_LARGEST_POLE = 0.9999


class ModalModel(NamedTuple):
    """z[k] = pole * z[k-1] + drives @ u[k-1] for each mode z, and each output is the real part of its readings @ z.

    Of a conjugate pair only one is listed.
    """

    poles: NDArray[np.complex128]
    drives: NDArray[np.complex128]  # shape (modes, inputs)
    readings: NDArray[np.complex128]  # shape (modes, outputs)

    @property
    def order(self) -> int:
        return len(self.poles) + int(np.count_nonzero(self.poles.imag))


def modes_by_order(pieces: Sequence[Floats], inputs: int, most: int) -> list[ModalModel]:
    """By Van Overschee and De Moor's N4SID, up to the order `most`. Unstable poles are mirrored inwards.

    Each piece has the shape (inputs then outputs, rows), and signals of about zero mean and unit size.
    """
    signals, rows = len(pieces[0]), sum(piece.shape[1] for piece in pieces)
    horizon = min(_LONGEST_HORIZON, min(_MOST_COLUMNS, rows // _ROWS_PER_COLUMN) // (2 * signals))
    pieces = [piece for piece in pieces if piece.shape[1] > 4 * horizon]
    if horizon < 2 or not pieces:
        return []
    with threadpool_limits(1):
        windows = np.concatenate([sliding_window_view(each, 2 * horizon, axis=1) for each in pieces], axis=1)
        windows = windows.transpose(1, 0, 2)
        past, future = windows[:, :, :horizon].reshape(len(windows), -1), windows[:, :, horizon:]
        known = np.hstack([past, future[:, :inputs].reshape(len(windows), -1)])
        # What the past adds to the future outputs, beside the future inputs, is all that the state is.
        from_past = _regressed(known, future[:, inputs:].reshape(len(windows), -1))[: past.shape[1]]
        directions = np.linalg.eigh(from_past.T @ (past.T @ past) @ from_past)[1][:, ::-1]
        to_state = from_past @ directions[:, : min(most, (horizon - 1) * (signals - inputs))]
        states, following = past @ to_state, windows[:, :, 1 : horizon + 1].reshape(len(windows), -1) @ to_state
        causes = np.hstack([future[:, :inputs, 0], states])
        gram, cross = causes.T @ causes, causes.T @ np.hstack([future[:, inputs:, 0], following])
        found = []
        for size in range(inputs + 1, len(gram) + 1):
            matrix = _solved(gram[:size, :size], cross[:size, : signals - 2 * inputs + size]).T
            reading, moving = matrix[: signals - inputs], matrix[signals - inputs :]
            found.append(_modes(moving[:, inputs:], moving[:, :inputs], reading[:, inputs:]))
        return found


def _regressed(causes: Floats, effects: Floats) -> Floats:
    return _solved(causes.T @ causes, causes.T @ effects)


def _solved(gram: Floats, cross: Floats) -> Floats:
    return np.asarray(np.linalg.solve(gram + np.diag(_RIDGE * np.diag(gram) + 1e-200), cross), np.float64)


def _modes(moving: Floats, driving: Floats, reading: Floats) -> ModalModel:
    poles, vectors = (each.astype(np.complex128) for each in np.linalg.eig(moving))
    sizes = np.maximum(np.abs(poles), 1e-300)
    poles *= np.minimum(np.minimum(sizes, 1 / sizes), _LARGEST_POLE) / sizes
    kept = poles.imag >= 0
    return ModalModel(poles[kept], (np.linalg.pinv(vectors) @ driving)[kept], (reading @ vectors).T[kept])
