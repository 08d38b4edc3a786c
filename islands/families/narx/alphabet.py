"""The factors that one output's terms are built from, and what each costs."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.errors import InputError
from islands.core.training import Training
from islands.families.narx.model.equation import Factor, Series
from islands.families.narx.settings import NarxSettings
from islands.families.narx.shapes import shaped_series
from islands.fitting.choice.rules import factor_cost
from islands.fitting.survey.steps import level_count


class Alphabet:
    """Numbered factors, written about zero. Number 0 is the output itself, which no term may hold."""

    def __init__(self, training: Training, output: str, lags: dict[str, list[int]], settings: NarxSettings) -> None:
        self.output, self.degree = output, settings.degree
        self.factors = [Factor(Series(output), 0)]
        self.factors += [Factor(Series(name), lag) for name in lags for lag in lags[name]]
        self.terminals = len(self.factors) - 1
        """The plain factors come first, and this is their number."""
        if not self.terminals:
            raise InputError(f"nothing can explain {output!r}: name an input that varies, or raise --ny")
        levels = {}
        for name, signal in zip(training.names, training.signals, strict=True):
            # Between a signal's few levels, the data can't tell a power or a shape from a line.
            levels[name] = level_count(signal) if settings.survey else len(np.unique(signal))
            kinds = settings.factor_kinds if levels[name] > 3 else set()
            changes = np.diff(signal)[training.fitted[1:]]
            for series in shaped_series(name, signal, changes, kinds) if lags[name] else ():
                self.factors += [Factor(series, lag) for lag in lags[name] if lag + series.difference in lags[name]]
        self.bits = (len(self.factors) - 1).bit_length()
        if self.bits * self.degree > 63:
            raise InputError(
                f"degree {self.degree} is too high for {len(self.factors) - 1} factors; "
                f"lower --degree to {63 // self.bits}, or allow fewer lags or --factors"
            )
        numbers = {series: n for n, series in enumerate(dict.fromkeys(f.series for f in self.factors))}
        self.series = list(numbers)
        self.factor_series = np.array([numbers[factor.series] for factor in self.factors])
        self.factor_lag = np.array([factor.lag for factor in self.factors])
        self.max_power = np.array(
            [1 if f.series.shape in ("abs", "sign", "sqrt") else levels[f.series.signal] - 1 for f in self.factors]
        )
        self.surcharges = np.array([factor_cost(f.series.shape != "plain", f.series.difference) for f in self.factors])
        self.output_depth = max(max(lags[name], default=0) for name in training.outputs)
        """The oldest lag at which any output is read."""
        others = set(training.outputs) - {output}
        self.couples = np.array([factor.series.signal in others for factor in self.factors])
        """Whether each factor reads another output."""

    def about(self, origins: dict[str, float]) -> list[Series]:
        """The series, with each plain signal centred on its origin."""
        return [replace(s, origin=origins[s.signal]) if s == Series(s.signal) else s for s in self.series]

    def pack(self, factors: Iterable[int]) -> int:
        return sum(factor << place * self.bits for place, factor in enumerate(sorted(factors, reverse=True)))

    def unpack(self, term: int) -> list[int]:
        """A term's factors in rising order."""
        mask = (1 << self.bits) - 1
        return [int(term) >> shift & mask for shift in range(0, int(term).bit_length(), self.bits)][::-1]

    def factors_in(self, terms: Ints) -> list[int]:
        return sorted({factor for term in terms for factor in self.unpack(term)})

    def neighbours(self) -> Ints:
        """For each factor, those of its series at the next lags down and up, or itself at an end."""
        own = np.arange(len(self.factors))
        beside = np.column_stack([np.maximum(own - 1, 1), np.minimum(own + 1, own[-1])])
        return np.where(self.factor_series[beside] == self.factor_series[:, None], beside, own[:, None])

    def paper_costs(self) -> Floats:
        """Each factor counts as one terminal of the n_u + n_y + 1 that a single input and output have."""
        own = max(f.lag for f in self.factors if f.series.signal == self.output)
        other = max((f.lag for f in self.factors if f.series.signal != self.output), default=0)
        return np.asarray(1 / (own + other + 1) + self.surcharges, np.float64)
