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
        self._window = model.table(np.hstack([past, np.zeros((len(past), 1))]))
        self._stale_columns = lag  # those whose scratch rows don't follow from their signals yet
        # The extremes of all that was given, which decide what counts as a runaway.
        self._given = np.array([model.ranges[name] for name in model.all_signals], np.float64)
        self._given[:, 0] = np.minimum(self._given[:, 0], past.min(axis=1, initial=np.inf))
        self._given[:, 1] = np.maximum(self._given[:, 1], past.max(axis=1, initial=-np.inf))
        self._bounds = model.bounds(self._given)
        self._noises = {model.outputs.index(name): NoiseFilter(noise) for name, noise in model.noise.items()}

    @property
    def state(self) -> Floats:
        """The last samples, of shape (inputs then outputs then hidden signals, largest lag), oldest first."""
        return self._window[: len(self._given), :-1].copy()

    @property
    def state_vector(self) -> Floats:
        """Those of the last samples that `model.states` names, as the exports for MATLAB and CasADi take them."""
        return self.model.state_of(self.state)

    def step(self, inputs: Values, measured: Values | None = None) -> Floats:
        """The outputs at this sample, for one value of each input. A runaway raises `DivergenceError`.

        Given the `measured` outputs, it corrects itself by them afterwards, as a one-step predictor does.
        """
        model, values = self.model, as_vector(inputs, self.model.inputs)
        correction = None if measured is None else as_vector(measured, model.outputs)
        if not self._advance(values):
            self._bounds = model.bounds(self._given)
            if not self._advance(values):
                reached = self._window[model.output_rows, -1].tolist()
                raise DivergenceError(f"the simulation diverges: its outputs reach {reached}")
        outputs, self._stale_columns = self._window[model.output_rows, -1].copy(), 0
        for output, noise in self._noises.items():
            simulated = outputs.item(output)
            outputs[output] += noise.advance(None if correction is None else correction.item(output) - simulated)
            if correction is not None:
                correction[output] = simulated
        if correction is not None and model.largest_lag:
            self._correct(correction)
        return outputs

    def _advance(self, inputs: Floats) -> bool:
        return self.model.step_window(self._window, self._stale_columns, inputs, self._given, self._bounds)

    def _correct(self, outputs: Floats) -> None:
        self._window[self.model.output_rows, -2], self._stale_columns = outputs, 1
        for row, value in enumerate(outputs.tolist(), len(self.model.inputs)):
            if not self._given.item(row, 0) <= value <= self._given.item(row, 1):
                self._given[row, int(value > self._given[row, 1])] = value
