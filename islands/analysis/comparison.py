"""Scores models on records, each on the same rows."""

import math
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from islands.analysis.correlations import ResidualTests, residual_tests
from islands.bands.levels import LEVEL
from islands.bands.runs import runs_through
from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.records import Record
from islands.families.model import Model


@dataclass(frozen=True)
class Score:
    """Of one `model`, by its label, on one `output` of the `record` with that source.

    `fit_percent` is 100 for a perfect free run, and 0 for one that is no nearer than the output's mean. A run that
    diverges has an infinite `rmse`. `band_share` is that of the measurements within the 90% band, if there is one.
    `residual` has the `verdict` of the residual tests, if there were rows enough.
    """

    model: str
    record: str
    output: str
    fit_percent: float
    rmse: float
    band_share: float | None = None
    residual: ResidualTests | None = None


class Replay:
    """One model's free run on one record, which starts again after each gap in the inputs."""

    def __init__(self, model: Model[Any], record: Record) -> None:
        self.model, self.record, self.failure = model, record, ""
        self.simulated = np.full((len(model.outputs), record.rows), np.nan)
        """With NaN in the start rows, in gaps, and throughout after a `failure`."""
        self._runs = []
        try:
            self._runs = list(runs_through(model, record))
        except DivergenceError as error:
            self.failure = str(error)
        for rows, run in self._runs:
            self.simulated[:, rows][:, run.start_rows :] = np.array(list(run.outputs.values()))[:, run.start_rows :]

    @cached_property
    def widths(self) -> Floats | None:
        """Half of the band's, in the shape of `simulated`."""
        if self.failure or not self.model.ensemble.floors:
            return None
        widths = np.full_like(self.simulated, np.nan)
        for rows, run in self._runs:
            widths[:, rows] = list(run.widths(LEVEL).values())
        return widths

    @cached_property
    def tests(self) -> dict[str, ResidualTests]:
        with suppress(InputError, DivergenceError):
            return residual_tests(self.model, [self.record])
        return {}

    def of(self, output: str) -> Floats:
        return np.asarray(self.simulated[self.model.outputs.index(output)])

    def misses(self, output: str, rivals: Sequence["Replay"] = ()) -> Floats:
        """NaN in the rows that don't count for it, or for any rival that has the same rows."""
        misses = self.record.signal(output) - self.of(output)
        for rival in rivals:
            if output in rival.model.outputs and rival.record.rows == self.record.rows and not rival.failure:
                misses[np.isnan(rival.of(output))] = np.nan
        return misses

    def band_share(self, output: str, misses: Floats) -> float | None:
        if self.widths is None or np.isnan(misses).all():
            return None
        return float(np.mean((np.abs(misses) <= self.widths[self.model.outputs.index(output)])[~np.isnan(misses)]))


def compare(models: Mapping[str, Model[Any]] | Sequence[Model[Any]], records: Sequence[Record]) -> list[Score]:
    """A `Score` for each record, model and output: `fit_percent`, `rmse`, `band_share` and the `residual`'s verdict.

    `models` may have labels. On one record, all are scored on the rows that none of them takes to start.
    """
    labelled = models if isinstance(models, Mapping) else {str(n): each for n, each in enumerate(models, 1)}
    return [score for each in records for score in scores_of({n: Replay(m, each) for n, m in labelled.items()})]


def scores_of(replays: Mapping[str, Replay]) -> list[Score]:
    """Of several models on one file."""
    scores = []
    for label, replay in replays.items():
        for output in replay.model.outputs:
            misses = replay.misses(output, list(replays.values()))
            figures = *accuracy(misses, replay.record.signal(output)), replay.band_share(output, misses)
            scores.append(Score(label, replay.record.source, output, *figures, replay.tests.get(output)))
    return scores


def failures_in(files: Sequence[Mapping[str, Replay]]) -> list[str]:
    """Each file has a replay of each model, by its label."""
    return [f"{label}: {replay.failure}" for replays in files for label, replay in replays.items() if replay.failure]


def accuracy(misses: Floats, measured: Floats) -> tuple[float, float]:
    """The fit in percent and the RMSE, over the rows that aren't NaN. A constant output has no percentage."""
    if not (scored := ~np.isnan(misses)).any():
        return -math.inf, math.inf
    error, deviation = math.sqrt(np.mean(misses[scored] ** 2)), float(measured[scored].std())
    return 100 * (1 - error / deviation) if deviation else math.nan, error


def accuracies(models: Sequence[Model[Any]], records: Sequence[Record]) -> dict[str, list[tuple[float, float]]]:
    """For each output, the `accuracy` of each of some models with the same outputs, over all records together."""
    usable = [each for each in records if all(model.runs_in(each, None) for model in models)]
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        replays = [[Replay(model, record) for model in models] for record in usable]
    found: dict[str, list[tuple[float, float]]] = {}
    for output in models[0].outputs if usable else ():
        measured, found[output] = np.concatenate([each.signal(output) for each in usable]), []
        for place in range(len(models)):
            misses = np.concatenate([each[place].misses(output, each) for each in replays])
            fails = any(each[place].failure for each in replays)
            found[output].append((-math.inf, math.inf) if fails else accuracy(misses, measured))
    return found
