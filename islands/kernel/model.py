"""A kernel model: each output is a weighted mean over centres, in which the nearer count more."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from islands.core.arrays import Floats, Ints
from islands.core.compiled import kernel
from islands.core.model import Model
from islands.kernel.basis import Basis, fill_shares
from islands.kernel.samples import Regressor

Rows = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class KernelEquation:
    output: str
    regressors: tuple[Regressor, ...]
    bandwidth: float
    metric: Rows
    centres: Rows
    weights: tuple[float, ...]

    @classmethod
    def of(cls, output: str, regressors: list[Regressor], basis: Basis, weights: Floats) -> Self:
        metric, centres = (tuple(map(tuple, rows.tolist())) for rows in (basis.metric, basis.centres))
        return cls(output, tuple(regressors), basis.bandwidth, metric, centres, tuple(weights.tolist()))

    @property
    def signals(self) -> set[str]:
        return {regressor.signal for regressor in self.regressors}

    @property
    def largest_lag(self) -> int:
        return max(regressor.lag for regressor in self.regressors)

    @property
    def placed(self) -> tuple[Floats, Floats, Floats]:
        """An origin and a matrix that take points to where distances are plain, and the centres there."""
        basis = Basis(np.array(self.centres), np.array(self.metric), self.bandwidth)
        return basis.centres[0], basis.metric / basis.bandwidth**0.5, basis.place(basis.centres)

    def __str__(self) -> str:
        return f"{self.output}[k] = kernel({', '.join(map(str, self.regressors))}) with {len(self.centres)} centres"


class _Program(NamedTuple):
    """The equations along the first axis of each array, padded with zeros."""

    outputs: Ints
    counts: Ints  # of centres
    signals: Ints
    lags: Ints
    origins: Floats
    metrics: Floats
    centres: Floats
    weights: Floats
    limits: Floats  # (low, high) of each signal


@kernel
def _run_ahead(program: _Program, signals: Floats, start: int, steps: int, predicted: Floats) -> None:
    """As a NARX model's: each row from outputs measured up to `steps` rows before it."""
    trial, stop, limits = signals.copy(), signals.shape[1], program.limits
    place, shares = np.empty(program.lags.shape[1]), np.empty(program.weights.shape[1])
    for first in range(start, max(start, stop - steps) + 1):
        for k in range(first, min(first + steps, stop)):
            for e, output in enumerate(program.outputs):
                place.fill(0.0)
                for i, signal in enumerate(program.signals[e]):
                    value = min(max(trial[signal, k - program.lags[e, i]], limits[signal, 0]), limits[signal, 1])
                    for j in range(len(place)):
                        place[j] += (value - program.origins[e, i]) * program.metrics[e, i, j]
                fill_shares(place, program.centres[e], shares[: program.counts[e]])
                total = 0.0
                for c in range(program.counts[e]):
                    total += shares[c] * program.weights[e, c]
                trial[output, k] = min(max(total, limits[output, 0]), limits[output, 1])
                if first == start or k == first + steps - 1:
                    predicted[e, k] = trial[output, k]
        for output in program.outputs:
            trial[output, first] = signals[output, first]


@dataclass(frozen=True)
class KernelModel(Model[KernelEquation]):
    """Far from its centres a kernel says nothing, so every signal is held within one range of its training range."""

    equations: tuple[KernelEquation, ...]

    @property
    def limits(self) -> dict[str, tuple[float, float]]:
        """Where each signal is clipped."""
        return {name: (2 * low - high, 2 * high - low) for name, (low, high) in self.ranges.items()}

    def flaw(self) -> str | None:
        for each in self.equations:
            size = len(each.regressors)
            shaped = len(each.metric) == size > 0 and {len(row) for row in each.metric + each.centres} == {size}
            if not (shaped and len(each.weights) == len(each.centres) > 0 and each.bandwidth > 0):
                return f"the regressors, metric, centres and weights of {each.output!r} don't agree"
            for regressor in each.regressors:
                if not self._can_read(regressor.signal, regressor.lag):
                    return f"{each.output!r} has the impossible regressor {regressor}"
        return None

    def _run(self, signals: Floats, steps: int, bounds: Floats, predicted: Floats) -> int:
        _run_ahead(self._program, signals, self.largest_lag, steps, predicted)
        return int(signals.shape[1])

    @cached_property
    def _program(self) -> _Program:
        names, equations = self.signal_names, self.equations
        origins, metrics, centres = (
            _padded(list(arrays)) for arrays in zip(*(e.placed for e in equations), strict=True)
        )
        return _Program(
            outputs=np.array([names.index(each.output) for each in equations]),
            counts=np.array([len(each.centres) for each in equations]),
            signals=_padded([np.array([names.index(r.signal) for r in each.regressors]) for each in equations]),
            lags=_padded([np.array([r.lag for r in each.regressors]) for each in equations]),
            origins=origins,
            metrics=metrics,
            centres=centres,
            weights=_padded([np.array(each.weights) for each in equations]),
            limits=np.array([self.limits[name] for name in names], np.float64),
        )


def _padded(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    shape = np.max([array.shape for array in arrays], axis=0)
    return np.array([np.pad(array, [(0, extra) for extra in shape - array.shape]) for array in arrays])
