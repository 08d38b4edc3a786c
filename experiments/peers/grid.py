"""The grid search that both peers get. Only the training record chooses.

A record is an array with a column for each input and the output last. Every model is held as fastcan's `NARX`, whose
free run is compiled: SysIdentPy's own runs in Python and would take most of that peer's time.
"""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np
from fastcan.narx import NARX
from numpy.typing import NDArray
from sklearn.base import clone

Floats = NDArray[np.float64]
# Given a record, a lag, a degree and rising sizes, the unfitted models of those sizes.
Selector = Callable[[Floats, int, int, list[int]], Iterable[NARX]]

LAGS = (2, 3, 5, 8, 12)
DEGREES = (1, 2, 3)
SIZES = (3, 4, 6, 8, 12, 16, 20, 30, 45)
# These two bound the selection's time. One input can still have lag 8 at degree 3.
MOST_CANDIDATE_TERMS = 1200
MOST_SEARCH_ROWS = 6000
# A free run this many output ranges off has diverged. fastcan hides overflow behind a finite peak and then zeros.
DIVERGED = 100


@dataclass(frozen=True)
class Model:
    narx: NARX
    origin: Floats
    unit: Floats

    def fitted(self, record: Floats, **options: Any) -> Self:
        scaled = (record - self.origin) / self.unit
        return replace(self, narx=clone(self.narx).fit(scaled[:, :-1], scaled[:, -1], **options))

    def rmse(self, record: Floats, start: int) -> float:
        """The free-run error from row `start`, or from the model's lag if that is later. Infinite if it diverges."""
        lag = self.narx.max_delay_
        scaled = (record[max(start - lag, 0) :] - self.origin) / self.unit
        simulated = self.narx.predict(scaled[:, :-1], y_init=scaled[:lag, -1])
        errors = (simulated - scaled[:, -1])[lag:] * self.unit[-1]
        bounded = np.abs(errors).max() < DIVERGED * np.ptp(record[:, -1])
        return math.sqrt(np.mean(errors**2)) if bounded else math.inf


@dataclass(frozen=True)
class Problem:
    train: Floats
    tests: list[Floats]
    start: int

    @classmethod
    def from_stdin(cls) -> Self:
        question = json.load(sys.stdin)
        names = [*question["inputs"], question["output"]]
        tables = (np.genfromtxt(path, delimiter=",", names=True) for path in [question["train"], *question["tests"]])
        train, *tests = (np.column_stack([table[name] for name in names]) for table in tables)
        return cls(train, tests, question["start"])

    @property
    def last_quarter(self) -> int:
        return 3 * len(self.train) // 4

    @property
    def search_rows(self) -> Floats:
        return self.train[: min(self.last_quarter, MOST_SEARCH_ROWS)]

    def grid(self, select: Selector) -> Iterator[Model]:
        rows = self.search_rows
        signals = rows.shape[1]
        # A change of unit only conditions a polynomial model better, so the one real choice is whether to centre.
        unit = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
        for origin, lag, degree in product((np.zeros(signals), rows.mean(axis=0)), LAGS, DEGREES):
            candidates = math.comb(signals * lag + degree, degree) - 1
            if candidates <= MOST_CANDIDATE_TERMS:
                sizes = sorted({min(size, candidates) for size in SIZES})
                for narx in select((rows - origin) / unit, lag, degree, sizes):
                    yield Model(narx, origin, unit)

    def ranked(self, models: Iterable[Model], **options: Any) -> list[Model]:
        """The models that stay bounded on the last quarter when fitted before it, best first."""
        by_error: dict[float, Model] = {}
        for model in models:
            error = model.fitted(self.search_rows, **options).rmse(self.train, self.last_quarter)
            # Many grid points give the same model, and its copies would fill a shortlist.
            by_error.setdefault(float(f"{error:.5g}"), model)
        return [by_error[error] for error in sorted(by_error) if error < math.inf]

    def refitted(self, ranking: Iterable[Model], **options: Any) -> Model | None:
        """The first model that stays bounded on the whole training record when fitted to all of it."""
        models = (model.fitted(self.train, **options) for model in ranking)
        return next((model for model in models if model.rmse(self.train, 0) < math.inf), None)

    def answer(self, model: Model | None, seconds: float) -> dict[str, Any]:
        errors = [model.rmse(test, self.start) if model else math.inf for test in self.tests]
        return {
            "rmse": [error if error < math.inf else None for error in errors],
            "terms": len(model.narx.coef_) + model.narx.fit_intercept if model else 0,
            "seconds": seconds,
        }
