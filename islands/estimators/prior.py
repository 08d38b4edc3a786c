"""Joins a rough simulator's records to the measured ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.records import Record
from islands.core.training import Training
from islands.estimators.settings import FitSettings
from islands.kernel.evidence import tune
from islands.kernel.samples import Samples
from islands.kernel.selection import choose_regressors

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


def training_with(
    records: Sequence[Record], inputs: Sequence[str], outputs: Sequence[str], prior: Prior, settings: FitSettings
) -> Training:
    simulated = prior_records(prior, records, inputs, outputs, settings.seed)
    if not simulated and settings.prior_worth is not None:
        raise InputError("prior_worth is given without a prior; add --prior, or leave it out")
    return Training.from_records(records, inputs, outputs, simulated)


def weighed(training: Training, settings: FitSettings) -> Training:
    """With the prior's worth set. Unless given, it is the least that a kernel model of any output finds."""
    if not training.simulated.any():
        return training
    if settings.prior_worth is not None:
        return replace(training, prior_worth=settings.prior_worth)
    with threadpool_limits(1):
        samples = (
            Samples.of(training, output, choose_regressors(training, output, settings, None))
            for output in training.outputs
        )
        return replace(training, prior_worth=min(tune(each, settings.centres).worth for each in samples))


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
