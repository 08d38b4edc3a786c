"""All that a fit is given."""

import hashlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from islands.core.errors import InputError
from islands.core.records import Record
from islands.core.training import Training
from islands.families.fit import Fit
from islands.families.settings import FitSettings
from islands.jobs.searches import FitSearches, OnEpoch, unwatched
from islands.runner.checkpoint import Checkpoint

Role = Literal["training", "prior", "test"]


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
        settings = self.settings
        if not self.priors and settings.prior_worth is not None:
            raise InputError("prior_worth is given without a prior; add --prior, or leave it out")
        training = Training.from_records(self.records, self.inputs, self.outputs, self.priors)
        work = len(self.outputs) * settings.family.work(settings, training.rows)
        with ExitStack() as cleanup:
            searches = FitSearches(settings, training.outputs, work, on_epoch, checkpoint, cleanup)
            return settings.family.fit(training, settings, searches)


def digest(record: Record, names: Sequence[str]) -> str:
    """Of the rows that a fit can use, and of where they lie."""
    signals, result = record.stack(names), hashlib.sha256()
    for start, stop in record.spans(names):
        result.update(b"%d:%d" % (start, stop) + signals[:, start:stop].tobytes())
    return result.hexdigest()
