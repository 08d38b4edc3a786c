"""A model's linear dynamics about an operating point."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import InputError, IslandsError
from islands.core.model import Model

_NUDGE = 1e-5  # of a signal's range


@dataclass(frozen=True, eq=False)
class Linearisation:
    """x[k+1] = a x[k] + b u[k] and y[k] = c x[k] + d u[k], where u and y are deviations from the operating point."""

    a: Floats
    b: Floats
    c: Floats
    d: Floats
    inputs: dict[str, float]
    outputs: dict[str, float]
    states: list[tuple[str, int]]
    """Each is a signal, so many samples ago."""
    sample_time: float | None

    @property
    def is_stable(self) -> bool:
        fed_back = [signal in self.outputs for signal, _ in self.states]  # the other states only delay the inputs
        return bool((np.abs(np.linalg.eigvals(self.a[fed_back][:, fed_back])) < 1).all())

    def to_scipy(self) -> Any:
        """A discrete `scipy.signal.StateSpace`. An unknown sample time counts as 1."""
        from scipy.signal import StateSpace

        return StateSpace(self.a, self.b, self.c, self.d, dt=self.sample_time or 1.0)

    def to_control(self) -> Any:
        """A discrete `control.StateSpace`."""
        try:
            import control
        except ImportError:
            raise IslandsError("this needs python-control; install the `control` extra") from None
        # A dot in a name has a meaning there.
        inputs, outputs = ([name.replace(".", "_") for name in names] for names in (self.inputs, self.outputs))
        return control.ss(self.a, self.b, self.c, self.d, self.sample_time or True, inputs=inputs, outputs=outputs)


def linearised_at(model: Model[Any], point: Floats, inputs_held: bool = False) -> Linearisation:
    """With every signal held at its value in `point`. A kink gets the mean of its two slopes."""
    names, count = model.signal_names, len(model.inputs)
    slopes, finer = (_slopes(model, point, nudge, count * inputs_held) for nudge in (_NUDGE, _NUDGE / 4))
    scales = model.extents[None, :, None] / model.output_extents[:, None, None]
    if (steep := np.abs(finer - slopes) * scales > 0.2 * np.abs(slopes) * scales + 1e-3).any():
        raise InputError(f"the model jumps with {names[np.argwhere(steep)[0, 1]]!r} at this point, so it has no slope")
    depths = [max(np.flatnonzero(slopes[:, signal].any(axis=0)), default=0) for signal in range(len(names))]
    states = [(signal, lag) for signal, depth in enumerate(depths) for lag in range(1, depth + 1)]
    c = np.array([slopes[:, signal, lag] for signal, lag in states]).reshape(len(states), len(model.outputs)).T
    a, b, d = np.zeros((len(states), len(states))), np.zeros((len(states), count)), slopes[:, :count, 0]
    for row, (signal, lag) in enumerate(states):
        if lag > 1:
            a[row, row - 1] = 1
        elif signal < count:
            b[row, signal] = 1
        else:
            a[row], b[row] = c[signal - count], d[signal - count]
    values = list(zip(names, point.tolist(), strict=True))
    named = [(names[signal], lag) for signal, lag in states]
    return Linearisation(a, b, c, d, dict(values[:count]), dict(values[count:]), named, model.sample_time)


def _slopes(model: Model[Any], point: Floats, nudge: float, first: int) -> Floats:
    """Of shape (outputs, signals, lags), by central differences; zero for signals before the `first`."""
    length, steps = model.largest_lag + 1, nudge * model.extents
    slopes = np.zeros((len(model.outputs), len(point), length))
    for signal, step in enumerate(steps[first:], first):
        windows = np.tile(point[:, None], (2, length, 1, length))
        windows[:, np.arange(length), signal, np.arange(length)[::-1]] += np.array([[step], [-step]])
        above, below = model.next_outputs(windows.reshape(2 * length, len(point), length)).reshape(2, length, -1)
        slopes[:, signal] = (above - below).T / (2 * step)
    return slopes
