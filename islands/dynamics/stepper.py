"""A model that is advanced one sample at a time, as in a control loop."""

from typing import Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, InputError
from islands.core.model import Model
from islands.core.records import Record
from islands.dynamics.equilibria import resting_outputs
from islands.dynamics.values import Values, as_vector


class Stepper:
    """It starts after the last rows of a record, or at rest under constant inputs. `copy.deepcopy` forks it."""

    def __init__(self, model: Model[Any], start: Record | Values) -> None:
        self.model, lag, self._count = model, model.largest_lag, len(model.inputs)
        if isinstance(start, Record):
            past = start.stack(model.signal_names)[:, start.rows - min(lag, start.rows) :]
            if past.shape[1] < lag or np.isnan(past).any() or (start.breaks > start.rows - lag).any():
                raise InputError(f"{start.source} must end on {lag} rows without a gap, the model's largest lag")
        else:
            inputs = as_vector(start, model.inputs)
            past = np.repeat(np.append(inputs, resting_outputs(model, inputs))[:, None], lag, axis=1)
        self._window = np.hstack([past, np.zeros((len(past), 1))])
        # The extremes of all that was given, which decide what counts as a runaway.
        self._given = np.array([model.ranges[name] for name in model.signal_names], np.float64)
        for column in past.T:
            self._widen(column)
        self._bounds = model.bounds(self._given)

    @property
    def state(self) -> Floats:
        """The last samples, of shape (inputs then outputs, largest lag), oldest first."""
        return self._window[:, :-1].copy()

    def step(self, inputs: Values, measured: Values | None = None) -> Floats:
        """The outputs at this sample. Given the `measured` ones, it remembers those in their place."""
        window, count = self._window, self._count
        window[:count, -1] = as_vector(inputs, self.model.inputs)
        outputs: Floats = self.model.next_outputs(window[None])[0]
        window[count:, -1] = outputs if measured is None else as_vector(measured, self.model.outputs)
        self._widen(window[: count if measured is None else None, -1])
        if not self._holds(outputs):
            self._bounds = self.model.bounds(self._given)
            if not self._holds(outputs):
                raise DivergenceError(f"the simulation diverges: its outputs reach {outputs.tolist()}")
        window[:, :-1] = window[:, 1:]
        return outputs

    def _widen(self, values: Floats) -> None:
        low, high = self._given[: len(values)].T
        np.minimum(low, values, out=low)
        np.maximum(high, values, out=high)

    def _holds(self, outputs: Floats) -> bool:
        return bool(((self._bounds[:, 0] <= outputs) & (outputs <= self._bounds[:, 1])).all())
