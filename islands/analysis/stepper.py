"""A model that is advanced one sample at a time, as in a control loop."""

from typing import Any

import numpy as np

from islands.analysis.equilibria import resting_point
from islands.analysis.values import Values, as_vector
from islands.core.arrays import Floats
from islands.core.errors import DivergenceError
from islands.core.noise import NoiseFilter
from islands.core.records import Record
from islands.families.model import Model


class Stepper:
    """Runs a `model` sample by sample. `copy.deepcopy` forks it.

    `start` is a `Record`, after whose last row it starts, with the state estimated from the record's rows. Or it is
    one value for each input, under which the model starts at rest.
    """

    def __init__(self, model: Model[Any], start: Record | Values) -> None:
        self.model, lag = model, model.largest_lag
        if isinstance(start, Record):
            past = model.start(start, start.rows)
        else:
            past = np.repeat(resting_point(model, as_vector(start, model.inputs))[:, None], lag, axis=1)
        self._table, self._last_column = (
            model.table(np.hstack([past, np.zeros((len(past), 1))])),
            np.array([[lag, lag + 1]]),
        )
        self._stale_columns = lag  # those whose scratch rows don't follow from their signals yet
        # The extremes of all that was given, which decide what counts as a runaway.
        self._given = np.array([model.ranges[name] for name in model.all_signals], np.float64)
        for column in past.T:
            self._widen(column)
        self._bounds = model.bounds(self._given)
        self._noises = {model.outputs.index(name): NoiseFilter(noise) for name, noise in model.noise.items()}

    @property
    def state(self) -> Floats:
        """The last samples, of shape (inputs then outputs then hidden signals, largest lag), oldest first."""
        return self._table[: len(self._given), :-1].copy()

    def step(self, inputs: Values, measured: Values | None = None) -> Floats:
        """The outputs at this sample, for one value of each input. A runaway raises `DivergenceError`.

        Given the `measured` outputs, it corrects itself by them afterwards, as a one-step predictor does.
        """
        model, table = self.model, self._table
        table[: len(model.inputs), -1] = as_vector(inputs, model.inputs)
        correction = None if measured is None else as_vector(measured, model.outputs)
        self._widen(table[: len(model.inputs), -1])
        if not self._advance():
            self._bounds = model.bounds(self._given)
            if not self._advance():
                raise DivergenceError(
                    f"the simulation diverges: its outputs reach {table[model.output_rows, -1].tolist()}"
                )
        outputs, self._stale_columns = table[model.output_rows, -1].copy(), 0
        for output, noise in self._noises.items():
            simulated = outputs[output]
            outputs[output] += noise.advance(None if correction is None else correction[output] - simulated)
            if correction is not None:
                correction[output] = simulated
        if correction is not None:
            table[model.output_rows, -1], self._stale_columns = correction, min(model.largest_lag, 1)
            self._widen(table[: len(model.signal_names), -1])
        table[:, :-1] = table[:, 1:]
        return outputs

    def _advance(self) -> bool:
        reached = self.model.run(self._table, self._last_column, self._bounds, self._stale_columns)
        return bool(reached[0] == self._last_column[0, 1])

    def _widen(self, values: Floats) -> None:
        low, high = self._given[: len(values)].T
        np.minimum(low, values, out=low)
        np.maximum(high, values, out=high)
