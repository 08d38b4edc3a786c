"""Sizes a model's band on training rows that its parameters haven't seen.

Its equations are fitted to either half of each record, and run on the other. Halves, and not smaller blocks, since a
new record lies as far from the training data as they do from each other.
"""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from islands.bands.levels import LEVEL, floor_at, require_level
from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.records import Record
from islands.core.training import Training
from islands.families.ensemble import LEVELS, Ensemble, Floor
from islands.families.halves import HalfFit, half_fits
from islands.families.model import Model, errors_of
from islands.families.parts import AnyModel
from islands.fitting.choice.rules import JUDGED_ROWS
from islands.fitting.correlation import correlation_length

LEAST_ROWS = 100
_MOST_ROWS, _LONGER = 12_000, 4  # a slow output needs longer halves
_MOST_SPENT = 0.5  # of the independent rows


def free_run_band(model: Model[Any], records: Sequence[Record], level: float = LEVEL) -> dict[str, float]:
    """For each output, the half-width that the band for the share `level` has at the least.

    `records` are those that the model was fitted to, with 100 samples or more. `simulate_band` gives the whole band,
    which is wider wherever the model is less sure.
    """
    require_level(level)
    return {name: floor_at(floor, level) for name, floor in _calibration(model, records, True).floors.items()}


def calibrated(model: AnyModel, records: Sequence[Record], with_halves: bool = True) -> AnyModel:
    """With a band from its training `records`. It has none if they are too few, or if it diverges on them."""
    try:
        return replace(model, ensemble=_calibration(model, records, with_halves))
    except (InputError, DivergenceError):
        return model


def _calibration(model: Model[Any], records: Sequence[Record], with_halves: bool) -> Ensemble:
    whole = Training.from_records(records, model.inputs, model.outputs, bridge=True)
    if (measured := int(np.sum(~whole.missing)) - model.start_rows + model.settling_rows) < LEAST_ROWS:
        raise InputError(f"a band needs {LEAST_ROWS} measured samples, and there are {max(measured, 0)}")
    usable, output = whole.with_history(model.largest_lag), model.outputs[0]
    sample, judged = usable.sample(_MOST_ROWS, output, _LONGER), usable.sample(JUDGED_ROWS, output)
    ensemble = _sized_on(model, sample, whole, with_halves)
    if sample.rows < judged.rows and _has_refuted_halves(model, ensemble, judged.records):
        return _sized_on(model, judged, whole, with_halves)
    return ensemble


def _has_refuted_halves(model: Model[Any], ensemble: Ensemble, records: Sequence[Record]) -> bool:
    """Whether they put more error down to the parameters than the model has on these training records.

    Short windows don't show a slow signal, so fits to them can drift or run away on a longer record.
    """
    own = errors_of(model, records, None) if ensemble.halves else {}
    return any(
        error > own[name] * math.sqrt(1 + 1 / ensemble.half_share)
        for half in ensemble.halves
        for name, error in errors_of(half, records, None).items()
    )


def _sized_on(model: Model[Any], sample: Training, whole: Training, with_halves: bool) -> Ensemble:
    halves, floors = list[Model[Any]](), {}
    for part in model.parts:
        misses, excesses = _misses(part, sample), None
        with suppress(InputError, DivergenceError):
            if with_halves and (fits := _usable_halves(part, sample)):
                excesses = _excesses(part, fits)
                halves += [each.model for each in fits]
        for place, (output, miss) in enumerate(zip(part.outputs, misses, strict=True)):
            known, own = miss[~np.isnan(miss)], _quantiles(miss)
            widths = own * _akaike(part, output, known) if excesses is None else np.sqrt(own**2 + excesses[place])
            sensor = math.sqrt(np.mean(np.diff(known) ** 2) / 2)
            floors[output] = Floor(tuple(np.maximum.accumulate(widths).tolist()), sensor)
    share, longest = min(sample.rows / whole.rows, 1.0), int(np.diff(whole.spans).max())
    floors = {name: floors[name] for name in model.outputs}
    return replace(model.ensemble, halves=tuple(halves), half_share=share, floors=floors, rows=longest)


def _usable_halves(model: Model[Any], training: Training) -> list[HalfFit]:
    """If one alone runs away on the training records, how far it goes means nothing, and the other stands in for it."""

    def runs_away(half: Model[Any]) -> bool:
        errors = list(errors_of(half, training.records, None).values())
        return bool((model.extents[model.output_rows] < errors).any())

    fits = half_fits(model, training)
    sound = [each for each in fits if not runs_away(each.model)]
    return sound * 2 if len(sound) == 1 else fits


def _excesses(model: Model[Any], fits: list[HalfFit]) -> Floats:
    """By how much the squared quantiles of the fits' errors on unseen rows exceed the model's own there.

    It is the geometric mean of the two. If one half holds the only step, a fit to the other fails on it, but that says
    nothing of a fit to both.
    """
    excesses = []
    for fit, unseen in fits:
        pairs = zip(_misses(fit, unseen), _misses(model, unseen), strict=True)
        excesses.append([_quantiles(held_out) ** 2 - _quantiles(seen) ** 2 for held_out, seen in pairs])
    return np.asarray(np.sqrt(np.prod(np.maximum(excesses, 0.0), axis=0)))


def _misses(model: Model[Any], training: Training) -> Floats:
    """Shape (outputs, rows), with NaN in start rows and gaps."""
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        return np.hstack(model.misses(training.records))


def _quantiles(miss: Floats) -> Floats:
    if len(known := miss[~np.isnan(miss)]) < 2:
        raise InputError("the records are too short for a band")
    return np.quantile(np.abs(known), LEVELS)


def _akaike(model: Model[Any], output: str, miss: Floats) -> float:
    """Without held-out rows, the factor of the final prediction error makes up for a fit that flatters its own."""
    parameters = sum(equation.size.parameters for equation in model.equations_for([output]))
    spent = min(parameters * correlation_length(miss.copy(), 0.0) / len(miss), _MOST_SPENT)
    return math.sqrt((1 + spent) / (1 - spent))
