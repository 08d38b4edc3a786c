"""A model's linear dynamics about an operating point."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from islands.analysis.state_space import Matrices, Method, in_continuous_time, without_delays
from islands.core.arrays import Floats, Ints
from islands.core.errors import InputError
from islands.core.extras import optional
from islands.families.model import Model

_NUDGE = 1e-5  # of a signal's range


@dataclass(frozen=True, eq=False)
class _Linear:
    a: Floats
    b: Floats
    c: Floats
    d: Floats
    inputs: dict[str, float]
    outputs: dict[str, float]

    def _for_control(self, step: float) -> Any:
        """That needs an input, so a model without any gets one that has no effect."""
        # A dot in a name has a meaning there.
        inputs, outputs = ([name.replace(".", "_") for name in names] for names in (self.inputs, self.outputs))
        b, d = (np.pad(matrix, ((0, 0), (0, int(not inputs)))) for matrix in (self.b, self.d))
        control = optional("control", "python-control")
        return control.ss(self.a, b, self.c, d, step, inputs=inputs or ["none"], outputs=outputs)


@dataclass(frozen=True, eq=False)
class ContinuousLinearisation(_Linear):
    """dx/dt = a x + b u and y = c x + d u, where each input is first delayed by its entry in `dead_times`.

    With the `method` zoh, sampling it gives the discrete one exactly. With tustin it agrees well below the sample rate.
    """

    dead_times: dict[str, float]
    method: Method

    def to_scipy(self) -> Any:
        """A continuous `scipy.signal.StateSpace`, which can't hold the dead times."""
        from scipy.signal import StateSpace

        return StateSpace(self.a, self.b, self.c, self.d)

    def to_control(self, pade: int = 4) -> Any:
        """A continuous `control.StateSpace`, with Padé approximations of this order for the dead times."""
        system, control = self._for_control(0), optional("control", "python-control")
        if not (pade and any(self.dead_times.values())):
            return system
        delays = control.append(
            *(control.ss(control.tf(*control.pade(each, pade))) for each in self.dead_times.values())
        )
        return control.ss(system * delays, inputs=system.input_labels, outputs=system.output_labels)


@dataclass(frozen=True, eq=False)
class Linearisation(_Linear):
    """x[k+1] = a x[k] + b u[k] and y[k] = c x[k] + d u[k], where u and y are deviations from the operating point."""

    states: list[tuple[str, int]]
    """Each is a signal, so many samples ago. Hidden signals are among them."""
    sample_time: float | None
    _sizes: Floats = field(repr=False)

    @property
    def poles(self) -> NDArray[Any]:
        """Without those of the states that only delay the inputs."""
        fed_back = [signal not in self.inputs for signal, _ in self.states]
        return np.linalg.eigvals(self.a[fed_back][:, fed_back])

    @property
    def is_stable(self) -> bool:
        return bool((np.abs(self.poles) < 1).all())

    def between(self, name: str, output: str) -> "Linearisation":
        """From the input of this `name` to one output."""
        column, row = [list(self.inputs).index(name)], [list(self.outputs).index(output)]
        inputs, outputs = {name: self.inputs[name]}, {output: self.outputs[output]}
        return replace(
            self, b=self.b[:, column], c=self.c[row], d=self.d[row][:, column], inputs=inputs, outputs=outputs
        )

    def without_delays(self) -> tuple[Matrices, Ints]:
        """The smallest system that is left without the inputs' dead times, and those in samples."""
        sizes = self._sizes[:, None]
        return without_delays(Matrices(self.a * sizes.T / sizes, self.b / sizes, self.c * sizes.T, self.d))

    def to_continuous(self) -> ContinuousLinearisation:
        """The same in continuous time, with as few states as it takes. An unknown sample time counts as 1."""
        (system, delays), step = self.without_delays(), self.sample_time or 1.0
        system, method = in_continuous_time(system, step)
        dead_times = dict(zip(self.inputs, (step * delays).tolist(), strict=True))
        return ContinuousLinearisation(*system, self.inputs, self.outputs, dead_times, method)

    def to_scipy(self) -> Any:
        """A discrete `scipy.signal.StateSpace`. An unknown sample time counts as 1."""
        from scipy.signal import StateSpace

        return StateSpace(self.a, self.b, self.c, self.d, dt=self.sample_time or 1.0)

    def to_control(self) -> Any:
        """A discrete `control.StateSpace`. A model without inputs gets one that has no effect."""
        return self._for_control(self.sample_time or True)


def linearised_at(model: Model[Any], point: Floats, inputs_held: bool = False) -> Linearisation:
    """With every signal held at its value in `point`. A kink gets the mean of its two slopes."""
    names, count, outputs = model.all_signals, len(model.inputs), len(model.outputs)
    slopes, finer = (_slopes(model, point, nudge, inputs_held) for nudge in (_NUDGE, _NUDGE / 4))
    scales = model.extents[None, :, None] / model.extents[model.simulated_rows, None, None]
    if (steep := np.abs(finer - slopes) * scales > 0.2 * np.abs(slopes) * scales + 1e-3).any():
        raise InputError(f"the model jumps with {names[np.argwhere(steep)[0, 1]]!r} at this point, so it has no slope")
    depths = [max(np.flatnonzero(slopes[:, signal].any(axis=0)), default=0) for signal in range(len(names))]
    states = [(signal, lag) for signal, depth in enumerate(depths) for lag in range(1, depth + 1)]
    by_state = np.array([slopes[:, signal, lag] for signal, lag in states]).reshape(len(states), len(slopes)).T
    a, b, by_input = np.zeros((len(states), len(states))), np.zeros((len(states), count)), slopes[:, :count, 0]
    for row, (signal, lag) in enumerate(states):
        if lag > 1:
            a[row, row - 1] = 1
        elif signal < count:
            b[row, signal] = 1
        else:
            a[row], b[row] = by_state[signal - count], by_input[signal - count]
    values = list(zip(names, point.tolist(), strict=True))
    at, named = (
        (dict(values[:count]), dict(values[model.output_rows])),
        [(names[signal], lag) for signal, lag in states],
    )
    sizes = model.extents[[signal for signal, _ in states]]
    return Linearisation(a, b, by_state[:outputs], by_input[:outputs], *at, named, model.sample_time, sizes)


def _slopes(model: Model[Any], point: Floats, nudge: float, inputs_held: bool) -> Floats:
    """Of shape (simulated signals, signals, lags), by central differences."""
    # A hidden signal's present sample is no state: the step itself computes it.
    read = [each for each in model.reads if (not inputs_held if each.signal in model.inputs else each.lag)]
    (signals, lags), length = model.places(read), model.largest_lag + 1
    steps, windows = nudge * model.extents[signals], np.tile(point[:, None], (2, len(read), 1, length))
    windows[:, np.arange(len(read)), signals, -1 - lags] += np.array([steps, -steps])
    above, below = np.split(model.next_samples(np.concatenate(windows)), 2)
    slopes = np.zeros((above.shape[1], len(point), length))
    slopes[:, signals, lags] = (above - below).T / (2 * steps)
    return slopes
