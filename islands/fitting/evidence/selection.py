"""Chooses the regressors by adding or dropping one at a time while the evidence improves."""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from islands.core.allowed_lags import allowed_lags, named_lags
from islands.core.errors import InputError
from islands.core.expressions import Sample
from islands.core.lags import LagSettings
from islands.core.training import Training
from islands.fitting.evidence.samples import Samples
from islands.fitting.evidence.tuning import tune

_DEFAULT_LAG = 6
_MOST_CANDIDATES, _MOST_CHOSEN = 200, 12
# A coarser kernel than the final one, since hundreds are fitted.
_CENTRES, _WIDTHS = 50, (1.0, 256.0)
_PRIOR_NOISE = 0.01  # a simulator has none, and would justify any regressor that trims the kernel's own error
_FEW_SAMPLES = 20

Columns = frozenset[int]


def choose_regressors(training: Training, output: str, settings: LagSettings, worth: float | None) -> list[Sample]:
    return choose_among(training, output, candidate_regressors(training, output, settings), worth)


def candidate_regressors(training: Training, output: str, settings: LagSettings) -> list[Sample]:
    """Another output flatters a one-step fit, so it is a candidate only where the user names its lags."""
    lags = allowed_lags(training, settings, _DEFAULT_LAG)
    names = dict.fromkeys([output, *training.inputs, *named_lags(training, settings)])
    candidates = [Sample(name, lag) for name in names for lag in lags[name]]
    if not candidates:
        raise InputError(f"nothing can explain {output!r}: name an input that varies, or raise --ny")
    if len(candidates) > _MOST_CANDIDATES:
        raise InputError(
            f"{len(candidates)} lagged signals are more than the {_MOST_CANDIDATES} that regressors are chosen among; "
            "lower --ny and --nu"
        )
    return candidates


def choose_among(training: Training, output: str, candidates: Sequence[Sample], worth: float | None) -> list[Sample]:
    """The prior's regressors stand until the measured samples object."""
    samples, start = Samples.of(training, output, candidates), Columns()
    if samples.from_prior.any():
        start = _descend(_scorer(samples.as_measured(samples.from_prior), start, None, _PRIOR_NOISE), start, samples)
    score = _scorer(samples, start, worth, 1e-4)
    best = min((_descend(score, first, samples) for first in (start, Columns())), key=score)
    return [candidates[column] for column in sorted(best)]


def simulators_regressors(simulated: Training, output: str, candidates: Sequence[Sample]) -> list[Sample]:
    """Of a simulator's rows that are taken as measured."""
    samples = Samples.of(simulated, output, candidates)
    best = _descend(_scorer(samples, Columns(), None, _PRIOR_NOISE), Columns(), samples)
    return [candidates[column] for column in sorted(best)]


def _scorer(samples: Samples, usual: Columns, worth: float | None, least_noise: float) -> Callable[[Columns], float]:
    """Each regressor has a cost. So has leaving out a usual one, which few samples may just not have excited."""
    cost = 2 * math.log(samples.points.shape[1] + 1)
    loyalty = (_FEW_SAMPLES / np.count_nonzero(~samples.from_prior)) ** 2 if usual else 0.0

    @cache
    def score(columns: Columns) -> float:
        if not 1 <= len(columns) <= _MOST_CHOSEN:
            return math.inf
        tuning = tune(samples.reading(sorted(columns)), _CENTRES, worth, _WIDTHS, least_noise)
        return float(tuning.score + cost * (len(columns) + loyalty * len(usual - columns)))

    return score


def _descend(score: Callable[[Columns], float], columns: Columns, samples: Samples) -> Columns:
    while True:
        best = min((columns ^ {column} for column in range(samples.points.shape[1])), key=score)
        if not score(best) < score(columns):
            return columns
        columns = best
