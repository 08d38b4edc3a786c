"""Linear systems as four matrices: their smallest form, their zeros, and their twins in continuous time."""

from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from islands.core.arrays import Floats, Ints
from islands.core.errors import InputError

_NEW = 1e-8  # the share of a direction that must lie outside those before it; slopes have errors near 1e-10
_NO_LOGARITHM = 1e-6

Method = Literal["zoh", "tustin"]


class Matrices(NamedTuple):
    a: Floats
    b: Floats
    c: Floats
    d: Floats


def without_delays(system: Matrices) -> tuple[Matrices, Ints]:
    """Its smallest form once each input's dead time is taken out, and those in samples.

    One sample always stays, since a held input takes that long to show.
    """
    a, b, c, d = system
    b, delays = b.copy(), np.zeros(b.shape[1], np.int64)
    for place in np.flatnonzero(~d.any(axis=0)):
        while delays[place] < len(a) and b[:, place].any() and not (c @ b[:, place]).any():
            b[:, place] = a[:, np.flatnonzero(b[:, place])] @ b[np.flatnonzero(b[:, place]), place]
            delays[place] += 1
        delays[place] *= (c @ b[:, place]).any()
    return smallest(Matrices(a, b, c, d)), delays


def smallest(system: Matrices) -> Matrices:
    """Without the states that no input moves or no output shows. The states should have sizes near 1."""
    a, b, c, d = system
    basis = _reached(a, b) if b.size else np.eye(len(a))
    a, b, c = basis.T @ a @ basis, basis.T @ b, c @ basis
    basis = _reached(a.T, c.T)
    return Matrices(basis.T @ a @ basis, basis.T @ b, c @ basis, d)


def _reached(a: Floats, starts: Floats) -> Floats:
    """An orthonormal basis, in columns, of all that repeated products with `a` make of some vectors."""
    waiting = [column / np.linalg.norm(column) for column in starts.T if column.any()]
    basis = np.empty((len(a), 0))
    for vector in waiting:  # grows as it goes
        size = max(float(np.linalg.norm(vector)), 1.0)
        for _ in range(2):
            vector = vector - basis @ (basis.T @ vector)
        if (length := np.linalg.norm(vector)) > _NEW * size:
            basis = np.column_stack([basis, vector / length])
            waiting.append(a @ basis[:, -1])
    return basis


def zeros_of(system: Matrices) -> NDArray[Any]:
    """For one input and one output."""
    a, b, c, d = system
    gain = max(float(np.linalg.norm(b) * np.linalg.norm(c)), float(np.abs(d).max()), 1e-300)
    scale = float(np.linalg.norm(b)) or 1.0
    pencil = np.block([[a, b / scale], [c * scale / gain, d / gain]])
    values = scipy.linalg.eigvals(pencil, np.diag([1.0] * len(a) + [0.0]))
    return np.asarray(values[np.abs(np.nan_to_num(values, nan=np.inf)) < 1 / _NEW])


def response_at(system: Matrices, points: NDArray[Any]) -> NDArray[Any]:
    """The transfer matrix at each complex point, of shape (points, outputs, inputs)."""
    upper, turn = scipy.linalg.schur(system.a, "complex") if len(system.a) else (system.a, system.a)
    b, c, eye = turn.conj().T @ system.b, system.c @ turn, np.eye(len(upper))
    solved = (scipy.linalg.solve_triangular(point * eye - upper, b, check_finite=False) for point in points)
    return np.array([c @ each + system.d for each in solved])


def in_continuous_time(system: Matrices, step: float) -> tuple[Matrices, Method]:
    """The one whose samples it is under held inputs. With a pole at zero or below, Tustin's rule has to serve."""
    (a, b, c, d), size = system, len(system.a)
    poles = np.linalg.eigvals(a)
    if not size:
        return system, "zoh"
    if not ((poles.real < _NO_LOGARITHM) & (np.abs(poles.imag) < _NO_LOGARITHM)).any():
        scales = np.linalg.norm(b, axis=0) + ~b.any(axis=0)
        rates = scipy.linalg.logm(np.block([[a, b / scales], [0 * b.T, np.eye(b.shape[1])]])).real / step
        return Matrices(rates[:size, :size], rates[:size, size:] * scales, c, d), "zoh"
    if (np.abs(poles + 1) < _NO_LOGARITHM).any():
        raise InputError("the model has a pole at -1, which no system in continuous time has; use the discrete one")
    inverse = np.linalg.inv(a + np.eye(size))
    return Matrices(
        2 / step * inverse @ (a - np.eye(size)), 2 / step * inverse @ b, 2 * c @ inverse, d - c @ inverse @ b
    ), "tustin"
