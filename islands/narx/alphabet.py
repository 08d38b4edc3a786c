"""The factors that one output's terms are built from, and the origins they are written about."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.errors import InputError
from islands.narx.equation import Factor, Series
from islands.narx.settings import NarxSettings
from islands.narx.training import Training

DEFAULT_LAG = 12
_ROWS_PER_LAG = 10
_NEAR_ZERO = 0.25  # a mean within this many deviations of zero isn't an operating point
_FAR_FROM_ZERO = 100.0  # beyond this many, powers about zero are too collinear to fit


def allowed_lags(training: Training, settings: NarxSettings) -> dict[str, list[int]]:
    """The lags of each signal. A constant input has none, since it can explain nothing."""
    rows = training.signals.shape[1]
    default = max(
        (n for n in range(1, DEFAULT_LAG + 1) if training.rows_with_history(n) >= max(_ROWS_PER_LAG * n, rows / 2)),
        default=1,
    )
    nu, ny = (default if lag is None else lag for lag in (settings.nu, settings.ny))
    lags = {name: list(range(nu + 1)) for name in training.inputs}
    lags |= {name: list(range(1, ny + 1)) for name in training.outputs}
    return {name: [] if low == high else lags[name] for name, (low, high) in training.ranges.items()}


def rounded(value: float, spread: float) -> float:
    """The value to the digit below the spread's first, so that it reads well in an equation."""
    return round(float(value), 1 - math.floor(math.log10(spread))) + 0.0 if spread else float(value)


def choose_origins(training: Training, settings: NarxSettings) -> list[dict[str, float]]:
    """The ways to centre the signals that are worth a search."""
    means, zeros = {}, {}
    for name, signal in zip(training.names, training.signals, strict=True):
        mean, deviation = signal.mean(), signal.std()
        means[name] = rounded(mean, deviation) if abs(mean) > _NEAR_ZERO * deviation else 0.0
        far = settings.origin == "auto" and abs(mean) > _FAR_FROM_ZERO * deviation
        zeros[name] = means[name] if far else 0.0
    if settings.origin == "auto":
        return [means] if means == zeros else [means, zeros]
    return [means if settings.origin == "mean" else zeros]


class Alphabet:
    """Numbered factors, written about zero. Number 0 is the output itself, which no term may hold."""

    def __init__(self, output: str, lags: dict[str, list[int]], degree: int) -> None:
        self.output, self.degree = output, degree
        self.factors = [Factor(Series(output), 0)]
        self.factors += [Factor(Series(name), lag) for name in lags for lag in lags[name]]
        if len(self.factors) == 1:
            raise InputError(f"nothing can explain {output!r}: name an input that varies, or raise --ny")
        self.bits = (len(self.factors) - 1).bit_length()
        if self.bits * degree > 63:
            raise InputError(
                f"degree {degree} is too high for {len(self.factors) - 1} factors; "
                f"lower --degree to {63 // self.bits}, or use fewer lags"
            )
        self.series = list(dict.fromkeys(factor.series for factor in self.factors))
        self.factor_series = np.array([self.series.index(factor.series) for factor in self.factors])
        self.factor_lag = np.array([factor.lag for factor in self.factors])

    def about(self, origins: dict[str, float]) -> list[Series]:
        """The series with each signal centred on its origin."""
        return [replace(s, origin=origins[s.signal]) if s == Series(s.signal) else s for s in self.series]

    def pack(self, factors: Iterable[int]) -> int:
        return sum(factor << place * self.bits for place, factor in enumerate(sorted(factors, reverse=True)))

    def unpack(self, term: int) -> list[int]:
        """A term's factors in rising order."""
        mask = (1 << self.bits) - 1
        return [int(term) >> shift & mask for shift in range(0, int(term).bit_length(), self.bits)][::-1]

    def neighbours(self) -> Ints:
        """For each factor, those of its series at the next lags down and up, or itself at an end."""
        own = np.arange(len(self.factors))
        beside = np.column_stack([np.maximum(own - 1, 1), np.minimum(own + 1, own[-1])])
        return np.where(self.factor_series[beside] == self.factor_series[:, None], beside, own[:, None])

    def paper_costs(self) -> Floats:
        """Each factor counts as one terminal of the n_u + n_y + 1 that a single input and output have."""
        own = max(f.lag for f in self.factors if f.series.signal == self.output)
        other = max((f.lag for f in self.factors if f.series.signal != self.output), default=0)
        return np.full(len(self.factors), 1 / (own + other + 1))
