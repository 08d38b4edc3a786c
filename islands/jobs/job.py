"""All that a fit is given."""

import hashlib
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from islands.bands.calibration import calibrated
from islands.core.arrays import Floats
from islands.core.bad_cells import BadCells, cleaned
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.records import Record
from islands.core.training import Training
from islands.families.fit import Fit
from islands.families.model import Model
from islands.families.settings import FitSettings
from islands.fitting.survey.doubts import input_doubts
from islands.fitting.survey.screening import Screening
from islands.jobs.first_run import compiling_on_all_cores
from islands.jobs.searches import FitSearches, OnEpoch, unwatched
from islands.runner.checkpoint import Checkpoint

Role = Literal["training", "prior", "test"]
_SLIGHT = 1e-3  # of the rows


@dataclass(frozen=True)
class Job:
    """All that a fit is given: training `records`, the names of the `inputs` and `outputs`, and the `settings`.

    `priors` are a rough simulator's records. `fit()` runs it in memory, and `identify` into a folder.
    """

    records: Sequence[Record]
    inputs: Sequence[str]
    outputs: Sequence[str]
    settings: FitSettings = field(default_factory=FitSettings)
    priors: Sequence[Record] = ()
    tests: Sequence[Record] = ()
    """They are scored, and choose nothing."""
    files: dict[str, Path] = field(default_factory=dict)
    """By a record's source, the file that it was read from. Resuming checks that it hasn't changed."""
    columns: Sequence[str] = ()
    """The names that were given to the columns of those files."""
    time: str = "auto"
    """And their time column."""

    @property
    def names(self) -> list[str]:
        return [*self.inputs, *self.outputs]

    @property
    def roles(self) -> list[tuple[Role, Record]]:
        groups: dict[Role, Sequence[Record]] = {"training": self.records, "prior": self.priors, "test": self.tests}
        return [(role, record) for role, group in groups.items() for record in group]

    @property
    def fingerprint(self) -> str:
        """Of the data that decide the model."""
        digests = [[role, digest(record, self.names)] for role, record in self.roles if role != "test"]
        return hashlib.sha256(repr([list(self.inputs), list(self.outputs), digests]).encode()).hexdigest()

    def fit(self, on_epoch: OnEpoch = unwatched, checkpoint: Checkpoint | None = None) -> Fit:
        """Search and choose, by the family that the settings name. `on_epoch` is told each search's progress."""
        with compiling_on_all_cores(self.settings.family.warm_ups(self.settings), self.settings.workers):
            return self._fit(on_epoch, checkpoint)

    def _fit(self, on_epoch: OnEpoch, checkpoint: Checkpoint | None) -> Fit:
        settings = self.settings
        if not self.priors and settings.prior_worth is not None:
            raise InputError("prior_worth is given without a prior; add --prior, or leave it out")
        screening = self.screened()
        cells = screening.cells
        with ExitStack() as cleanup:
            searches = self._searches(on_epoch, checkpoint, cleanup)
            fit = self._fit_without(cells, searches)
            is_final = settings.keep_cells or searches.was_interrupted
            if not is_final and (revised := self._revised(fit, screening)) != cells:
                # More generations may show other cells, so each set has its own checkpoints.
                searches.checkpoint = checkpoint and checkpoint.part(
                    hashlib.sha256(repr(revised).encode()).hexdigest()[:8]
                )
                fit = self._fit_without(revised, searches)
        return replace(fit, ensemble=self.without(fit.bad_cells).with_band(fit.model).ensemble)

    def screened(self) -> Screening:
        """With the bad `cells` that can be told before a fit."""
        screening = Screening(self.records, self.inputs, self.outputs)
        Training.from_records(self.records, self.inputs, self.outputs, self.priors)  # names a mistake first
        if not self.settings.keep_cells:
            screening.before_fit()
        return screening

    def training_without(self, cells: Sequence[BadCells]) -> Training:
        records, bridge = self.without(cells).records, not self.settings.keep_cells
        return Training.from_records(records, self.inputs, self.outputs, self.priors, bridge=bridge)

    def described(self, cells: Sequence[BadCells]) -> list[str]:
        return [each.described(self.records[each.record].source) for each in cells]

    def fit_as_it_is(self) -> Fit:
        """With no look for bad cells, and no band."""
        with ExitStack() as cleanup:
            return self._fit_without([], self._searches(unwatched, None, cleanup))

    def _searches(self, on_epoch: OnEpoch, checkpoint: Checkpoint | None, cleanup: ExitStack) -> FitSearches:
        rows = sum(each.rows for each in self.records)
        return FitSearches(self.settings, self.outputs, rows, on_epoch, checkpoint, cleanup)

    def with_band(self, model: Model[Any]) -> Model[Any]:
        """A model that was fitted to these records, with its band."""
        # A few steps of a free-run fit would move parameters that were fitted otherwise, whatever the rows.
        return calibrated(model, self.records, with_halves=self.settings.fitted_steps is None)

    def without(self, cells: Sequence[BadCells]) -> "Job":
        """With the training records as a fit has them that leaves these cells out."""
        return self if self.settings.keep_cells else replace(self, records=cleaned(self.records, self.inputs, cells))

    def _fit_without(self, cells: list[BadCells], searches: FitSearches) -> Fit:
        training = self.training_without(cells)
        fit = self.settings.family.fit(training, self.settings, searches)
        doubts = [*input_doubts(training), *fit.warnings, *self.described(cells)]
        return replace(fit, warnings=doubts, notes=[*fit.training.prior_notes, *fit.notes], bad_cells=cells)

    def _revised(self, fit: Fit, screening: Screening) -> list[BadCells]:
        """The bad cells as the fitted model shows them. It may foresee some, and bring out others."""
        records = self.without(fit.bad_cells).records
        cells = [each for each in fit.bad_cells if each.signal in self.inputs]
        predictions = (
            [_predicted(fit.model, record, 1) for record in records] if len(cells) < len(fit.bad_cells) else []
        )
        runs = [_predicted(fit.model, record, None) for record in records]
        for name in self.outputs:
            cells += screening.confirmed(name, [each[name] for each in predictions]) if predictions else []
            cells += screening.spikes_beside(
                name, [r.signal(name) - run[name] for r, run in zip(records, runs, strict=True)]
            )
        before, after = _rows_of(fit.bad_cells), _rows_of(cells)
        # Giving a long record back a few of its cells would cost a whole fit, and change nothing.
        is_slight = after and after < before and len(before - after) < _SLIGHT * sum(each.rows for each in records)
        return fit.bad_cells if after == before or is_slight else cells


def _rows_of(cells: Sequence[BadCells]) -> set[tuple[int, str, int]]:
    return {(each.record, each.signal, row) for each in cells for span in each.stretches for row in range(*span)}


def _predicted(model: Model[Any], record: Record, steps: int | None) -> dict[str, Floats]:
    """NaN throughout, where the model diverges or the record is too short for it."""
    try:
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            return model.predict(record, steps)
    except (DivergenceError, InputError):
        return {name: np.full(record.rows, np.nan) for name in model.outputs}


def digest(record: Record, names: Sequence[str]) -> str:
    """Of the rows that a fit can use, and of where they lie."""
    signals, result = record.stack(names), hashlib.sha256()
    for start, stop in record.spans(names):
        result.update(b"%d:%d" % (start, stop) + signals[:, start:stop].tobytes())
    return result.hexdigest()
