"""All that a fit is given."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from islands.core.records import Record
from islands.estimators.kernel_fit import KernelFit, fit_kernel
from islands.estimators.narx_fit import NarxFit, fit_narx
from islands.estimators.runs import OnEpoch, unwatched
from islands.estimators.settings import FitSettings
from islands.runner.checkpoint import Checkpoint

Fit = NarxFit | KernelFit
Role = Literal["training", "prior", "test"]


@dataclass(frozen=True)
class Job:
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
        method = fit_narx if self.settings.method == "narx" else fit_kernel
        return method(self.records, self.inputs, self.outputs, self.settings, on_epoch, self.priors, checkpoint)


def digest(record: Record, names: Sequence[str]) -> str:
    """Of the rows that a fit can use, and of where they lie."""
    signals, result = record.stack(names), hashlib.sha256()
    for start, stop in record.spans(names):
        result.update(b"%d:%d" % (start, stop) + signals[:, start:stop].tobytes())
    return result.hexdigest()
