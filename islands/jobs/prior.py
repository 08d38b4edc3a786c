"""A rough simulator, in any form that a user gives it, as records."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.records import Record
from islands.core.training import Training

Simulator = Callable[[dict[str, Floats]], Mapping[str, ArrayLike]]
"""From a signal for each input to a signal for each output."""
Prior = Record | Sequence[Record] | Simulator | None

_ROWS, _SETTLING_ROWS = 200, 50
_STEP_RATE = 0.3


def prior_records(
    prior: Prior, records: Sequence[Record], inputs: Sequence[str], outputs: Sequence[str], seed: int
) -> Sequence[Record]:
    if callable(prior):
        return [_record_of(prior, Training.from_records(records, inputs, outputs), seed)]
    return [prior] if isinstance(prior, Record) else prior or ()


def _record_of(simulator: Simulator, measured: Training, seed: int) -> Record:
    """Its response to random steps across each input's measured range."""
    generator, rows, inputs = np.random.default_rng(seed), _SETTLING_ROWS + _ROWS, {}
    for name in measured.inputs:
        levels = generator.uniform(*measured.ranges[name], rows + 1)
        inputs[name] = levels[np.cumsum(generator.random(rows) < _STEP_RATE)]
    outputs = simulator({name: signal.copy() for name, signal in inputs.items()})
    if not isinstance(outputs, Mapping):
        raise InputError(f"the prior must return a dict with a signal for each of {list(measured.outputs)}")
    whole = Record({**outputs, **inputs}, "the prior's response")
    return Record({name: signal[_SETTLING_ROWS:] for name, signal in whole.signals.items()}, whole.source)
