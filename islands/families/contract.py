"""Checks that a model keeps the promises on which simulation, analysis and export rest."""

import pickle
from typing import Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.evaluation import evaluate
from islands.core.expressions import Sample
from islands.families.model import Model
from islands.families.model_file import model_from_json, model_to_json

_WINDOWS, _ROWS = 50, 12
_TOLERANCE = 1e-9  # of a signal's size


def check_model(model: Model[Any], seed: int = 0) -> None:
    """Try a model on random samples within its ranges, and raise an `InputError` that names the first broken promise.

    Its compiled step must compute its expressions, read nothing else, and take measured outputs into account. It must
    come back equal from a model file and from a pickle. Its family must be registered. `seed` picks the samples.
    """
    generator, lag = np.random.default_rng(seed), model.largest_lag

    def drawn(*shape: int) -> Floats:
        """The signals lie along the last axis but one."""
        return model.middles[:, None] + model.extents[:, None] * generator.uniform(-0.5, 0.5, shape)

    windows = drawn(_WINDOWS, len(model.all_signals), lag + 1)
    expected = _by_expressions(model, windows)
    _require(_agree(model, model.next_samples(windows), expected), "its step and its expressions give other values")

    table = model.table(drawn(len(model.all_signals), lag + _ROWS))
    table[len(model.all_signals) :] = np.nan
    model.limit_inputs(table)
    given = table.copy()
    predicted, _ = model.run_corrected(table, lag)
    measured = slice(len(model.signal_names))
    _require(np.array_equal(table[measured], given[measured]), "its step changes the inputs or the past")
    windows = np.lib.stride_tricks.sliding_window_view(table[: len(model.all_signals)], lag + 1, axis=1)
    corrected = np.vstack([predicted, table[measured.stop : len(model.all_signals)]])[:, lag:].T
    _require(
        _agree(model, corrected, _by_expressions(model, windows.transpose(1, 0, 2))),
        "its step ignores a measured output; keep scratch rows up to date in `refresh`",
    )

    try:
        twins = [model_from_json(model_to_json(model), "its file"), pickle.loads(pickle.dumps(model))]
    except (InputError, TypeError, ValueError, AttributeError, pickle.PicklingError) as error:
        raise InputError(f"the model breaks its contract: it can't be stored ({error})") from error
    _require(twins == [model, model], "it comes back changed from its file or its pickle")


def _by_expressions(model: Model[Any], windows: Floats) -> Floats:
    """As `next_samples`."""
    windows = windows.copy()

    def sample(node: Sample) -> Floats:
        return windows[:, model.all_signals.index(node.signal), -1 - node.lag]

    with np.errstate(all="ignore"):
        for equation in model.equations:
            sample(Sample(equation.output))[:] = evaluate(model.limited(equation), sample)
    return windows[:, model.simulated_rows, -1]


def _agree(model: Model[Any], found: Floats, expected: Floats) -> bool:
    sizes = (np.abs(model.middles) + model.extents)[model.simulated_rows]
    return np.allclose(found / sizes, expected / sizes, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True)


def _require(kept: bool, breach: str) -> None:
    if not kept:
        raise InputError(f"the model breaks its contract: {breach}")
