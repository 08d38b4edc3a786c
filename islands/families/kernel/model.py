"""A kernel model: each output is a weighted mean over centres, in which the nearer count more."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from islands.core.arrays import Floats, Ints
from islands.core.equation import AnyEquation, Size
from islands.core.expressions import Column, Expression, Named, Over, Sample, call, clipped, total
from islands.core.records import Record
from islands.core.training import Training
from islands.families.ensemble import Ensemble
from islands.families.model import Model
from islands.fitting.evidence.basis import Basis

Rows = tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class KernelEquation(AnyEquation):
    """Far from its centres a kernel says nothing, so the regressors and the result are clipped to their `limits`."""

    output: str
    regressors: tuple[Sample, ...]
    bandwidth: float
    metric: Rows
    centres: Rows
    weights: tuple[float, ...]
    limits: tuple[tuple[float, float], ...]
    """The (low, high) of each regressor, and last of the output."""

    @classmethod
    def of(
        cls,
        output: str,
        regressors: list[Sample],
        basis: Basis,
        weights: Floats,
        ranges: dict[str, tuple[float, float]],
    ) -> Self:
        metric, centres = (tuple(map(tuple, rows.tolist())) for rows in (basis.metric, basis.centres))
        limits = _limits(ranges, [*(each.signal for each in regressors), output])
        return cls(output, tuple(regressors), basis.bandwidth, metric, centres, tuple(weights.tolist()), limits)

    @property
    def placed(self) -> tuple[Floats, Floats, Floats]:
        """An origin and a matrix that take points to where distances are plain, and the centres there."""
        basis = Basis(np.array(self.centres), np.array(self.metric), self.bandwidth)
        return basis.centres[0], basis.metric / basis.bandwidth**0.5, basis.place(basis.centres)

    @property
    def expression(self) -> Expression:
        origins, metric, centres = (each.T.tolist() for each in self.placed)
        held = (clipped(x, *limits) for x, limits in zip(self.regressors, self.limits, strict=False))
        offsets = [Named(f"x{n}", x + -origin) for n, (x, origin) in enumerate(zip(held, origins, strict=True), 1)]
        squares = []
        for n, (gains, entries) in enumerate(zip(metric, centres, strict=True), 1):
            place = Named(f"p{n}", total([gain * x for gain, x in zip(gains, offsets, strict=True)]))
            squares.append((place - Column(f"c{n}", tuple(entries))) ** 2)
        count, distance = len(self.weights), total(squares)
        # Without the least distance, a far point would give 0/0.
        share = call("exp", Over("nearest", distance, "min", count) - distance)
        mean = Over("weighted", Column("w", self.weights) * share, "+", count) / Over("shares", share, "+", count)
        return clipped(mean, *self.limits[-1])

    @property
    def size(self) -> Size:
        """The ridge leaves it a few effective weights for each regressor."""
        return Size(list(map(str, self.regressors)), len(self.centres), len(self.regressors), 3 * len(self.regressors))

    def flaw(self) -> str | None:
        size = len(self.regressors)
        shaped = len(self.metric) == size > 0 and {len(row) for row in self.metric + self.centres} == {size}
        if (
            shaped
            and len(self.weights) == len(self.centres) > 0
            and self.bandwidth > 0
            and len(self.limits) == size + 1
        ):
            return None
        return "has regressors, a metric, centres, weights and limits that don't agree"

    def pieces(self, extent: float | None = None) -> list[str]:
        return [f"{self.output}[k] = kernel({', '.join(map(str, self.regressors))}) with {len(self.centres)} centres"]


class Program(NamedTuple):
    """The equations lie along the first axis of each array, padded with zeros."""

    outputs: Ints
    counts: Ints  # of centres
    signals: Ints
    lags: Ints
    limits: Floats
    output_limits: Floats
    origins: Floats
    metrics: Floats
    centres: Floats
    weights: Floats
    place_row: int  # the table's first scratch row, from which a point's coordinates are kept

    def step(self, table: Floats, k: int) -> None:
        size, first = self.signals.shape[1], self.place_row
        for e in range(len(self.outputs)):
            for j in range(size):
                table[first + j, k] = 0.0
            for i in range(size):
                value = table[self.signals[e, i], k - self.lags[e, i]]
                offset = min(max(value, self.limits[e, i, 0]), self.limits[e, i, 1]) - self.origins[e, i]
                for j in range(size):
                    table[first + j, k] += offset * self.metrics[e, i, j]
            nearest, weighted, shares = math.inf, 0.0, 0.0
            for c in range(self.counts[e]):
                distance = 0.0
                for j in range(size):
                    distance += (table[first + j, k] - self.centres[e, c, j]) ** 2
                if distance < nearest:
                    shrink = math.exp(distance - nearest)
                    nearest, weighted, shares = distance, weighted * shrink, shares * shrink
                share = math.exp(nearest - distance)
                weighted, shares = weighted + self.weights[e, c] * share, shares + share
            table[self.outputs[e], k] = min(max(weighted / shares, self.output_limits[e, 0]), self.output_limits[e, 1])


@dataclass(frozen=True)
class KernelModel(Model[KernelEquation]):
    """A `Model` in which each output is a weighted mean over training samples, and the nearer ones count more.

    Every signal is held within one range of its training range. `fit_kernel` and `KernelRegressor` make one.
    """

    equations: tuple[KernelEquation, ...]
    method: ClassVar[str] = "kernel"

    @classmethod
    def migrated(cls, document: dict[str, Any]) -> dict[str, Any]:
        """Version 1 derived the limits from the ranges."""
        for equation in document["equations"] if document["version"] == 1 else ():
            signals = [*(each["signal"] for each in equation["regressors"]), equation["output"]]
            equation["limits"] = _limits(document["ranges"], signals)
        return document

    @property
    def scratch_rows(self) -> int:
        return max(len(each.regressors) for each in self.equations)

    def refit(self, records: Sequence[Record]) -> Self:
        """The same centres, with weights that move from their present values as far as the records warrant."""
        from islands.families.kernel.refit import reweighted  # running a model needs none of the fitting code

        training = Training.from_records(records, self.inputs, self.outputs, bridge=True)
        equations = tuple(reweighted(each, training) for each in self.equations)
        return replace(
            self, equations=equations, sample_time=self.sample_time or training.sample_time, ensemble=Ensemble()
        )

    def program(self) -> Program:
        equations = self.equations
        origins, metrics, centres = (_padded(arrays) for arrays in zip(*(e.placed for e in equations), strict=True))
        signals, lags = (
            _padded(arrays) for arrays in zip(*(self.places(e.regressors) for e in equations), strict=True)
        )
        return Program(
            outputs=np.array([self.all_signals.index(each.output) for each in equations]),
            counts=np.array([len(each.centres) for each in equations]),
            signals=signals,
            lags=lags,
            limits=_padded([np.array(each.limits[:-1], np.float64) for each in equations]),
            output_limits=np.array([each.limits[-1] for each in equations], np.float64),
            origins=origins,
            metrics=metrics,
            centres=centres,
            weights=_padded([np.array(each.weights) for each in equations]),
            place_row=len(self.all_signals),
        )


def _limits(ranges: dict[str, tuple[float, float]], signals: list[str]) -> tuple[tuple[float, float], ...]:
    return tuple((2 * low - high, 2 * high - low) for low, high in (ranges[name] for name in signals))


def _padded(arrays: Any) -> NDArray[Any]:
    shape = np.max([array.shape for array in arrays], axis=0)
    return np.array([np.pad(array, [(0, extra) for extra in shape - array.shape]) for array in arrays])
