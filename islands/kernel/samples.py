"""Regressors, and the samples that they make of the training rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.core.errors import InputError
from islands.core.lags import MAX_LAG, spell_sample
from islands.core.training import Training
from islands.kernel.settings import MAX_REGRESSORS, MAX_SAMPLES


@dataclass(frozen=True)
class Regressor:
    signal: str
    lag: int

    def __str__(self) -> str:
        return spell_sample(self.signal, self.lag)


def read_regressors(text: str, training: Training) -> list[Regressor]:
    """An input's bare name stands for its present value."""
    regressors = []
    for entry in filter(None, map(str.strip, text.split(","))):
        match = re.fullmatch(r"(.*?)\s*\[\s*k\s*(?:-\s*(\d{1,9})\s*)?\]", entry)
        name, lag = (match[1], int(match[2] or 0)) if match and entry not in training.names else (entry, 0)
        if name not in training.names:
            raise InputError(f"the regressor {entry!r} must be one of {list(training.names)} with a lag, as in u[k-3]")
        if not (least := int(name in training.outputs)) <= lag <= MAX_LAG:
            raise InputError(f"the regressor {entry!r} needs a lag from {least} to {MAX_LAG}")
        regressors.append(Regressor(name, lag))
    if not 1 <= len(set(regressors)) <= MAX_REGRESSORS:
        raise InputError(f"{len(set(regressors))} regressors are impossible; give 1 to {MAX_REGRESSORS}")
    return list(dict.fromkeys(regressors))


@dataclass(frozen=True, eq=False)
class Samples:
    points: Floats
    """Shape (samples, regressors)."""
    targets: Floats
    simulated: Flags

    @classmethod
    def of(cls, training: Training, output: str, regressors: Sequence[Regressor]) -> Self:
        training = training.with_history(max(regressor.lag for regressor in regressors))
        if training.rows > MAX_SAMPLES:
            raise InputError(
                f"{training.rows:,} measured and simulated samples are more than the {MAX_SAMPLES:,} that a kernel "
                "model or a prior allows; use fewer, or --method narx without --prior"
            )
        rows, signals = np.flatnonzero(training.fitted), dict(zip(training.names, training.signals, strict=True))
        points = np.column_stack([signals[regressor.signal][rows - regressor.lag] for regressor in regressors])
        return cls(points, signals[output][rows], training.simulated[rows])

    def reading(self, columns: Sequence[int]) -> "Samples":
        return Samples(self.points[:, list(columns)], self.targets, self.simulated)

    def as_measured(self, kept: Flags) -> "Samples":
        """Some of the samples, all taken as measured."""
        return Samples(self.points[kept], self.targets[kept], np.zeros(kept.sum(), bool))
