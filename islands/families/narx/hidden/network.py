"""Equations with hidden signals as the search holds them, with what is known of each signal."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from islands.core.arrays import Floats
from islands.families.narx.model.equation import Equation, Factor, Series, Term
from islands.fitting.choice import rules
from islands.fitting.choice.rules import Criterion

SHARES = np.array([0, 0.004, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.996, 1])
"""Of a signal's samples, which lie below each of its levels."""


@dataclass(frozen=True)
class Exact(Term):
    """A term whose coefficient belongs to the wiring, as an integrator's 1 does, and isn't fitted."""


@dataclass(frozen=True, eq=False)
class Trace:
    """What a signal did in the last runs."""

    signal: str
    levels: Floats
    change: float
    """The RMS of its steps from sample to sample."""
    starts: Floats | None = None
    """Shape (runs, lags): its samples before each run, the newest first."""
    seen: Floats | None = None
    """Shape (lags, moments): the same at some moments of the runs, for a finalist."""

    @property
    def median(self) -> float:
        return float(self.levels[len(SHARES) // 2])

    @cached_property
    def spread(self) -> float:
        """About its standard deviation, but not zero for a signal that mostly rests."""
        return float(max((self.levels[-4] - self.levels[3]) / 2.6, (self.levels[-2] - self.levels[1]) / 10))

    def level(self, share: float) -> float:
        return float(np.interp(share, SHARES, self.levels))

    def mapped(self, offset: float, scale: float) -> "Trace":
        starts, seen = (None if each is None else offset + scale * each for each in (self.starts, self.seen))
        return Trace(self.signal, np.sort(offset + scale * self.levels), abs(scale) * self.change, starts, seen)


@dataclass(frozen=True, eq=False)
class Network:
    """The hidden signals' equations in order, then the outputs'. A new signal has no trace yet."""

    equations: tuple[Equation, ...]
    traces: tuple[Trace, ...]

    @cached_property
    def hidden(self) -> list[str]:
        return [equation.output for equation in self.equations if equation.hidden]

    @property
    def term_count(self) -> int:
        return sum(len(equation.terms) for equation in self.equations)

    def cost(self, share: float) -> float:
        """Its complexity, if its terms count with this share of what they would in a plain equation."""
        places = {equation.output: place for place, equation in enumerate(self.equations)}
        backward = sum(places.get(s, -1) > place for place, e in enumerate(self.equations) for s in sources_of(e))
        terms = sum(cost_of(term) for equation in self.equations for term in equation.terms)
        return share * terms + rules.HIDDEN_COST * len(self.hidden) + rules.LOOP_COST * backward

    def trace(self, signal: str) -> Trace:
        return next(trace for trace in self.traces if trace.signal == signal)

    def equation(self, signal: str) -> Equation:
        return self.equations[self.place(signal)]

    def place(self, signal: str) -> int:
        """That of its equation, or -1 for an input."""
        return next((place for place, equation in enumerate(self.equations) if equation.output == signal), -1)

    def readers(self, signal: str) -> list[Equation]:
        """The other equations that read it."""
        return [each for each in self.equations if each.output != signal and signal in sources_of(each)]

    def with_terms(self, signal: str, terms: Iterable[Term]) -> Self:
        changed = tuple(terms)
        equations = (Equation(signal, changed, e.hidden) if e.output == signal else e for e in self.equations)
        return replace(self, equations=tuple(equations))

    def with_signal(self, place: int, signal: str, terms: Iterable[Term], like: Trace | None = None) -> Self:
        """With a further hidden signal, which is known to be `like` another."""
        equations = (*self.equations[:place], Equation(signal, tuple(terms), True), *self.equations[place:])
        return replace(
            self, equations=equations, traces=self.traces + ((replace(like, signal=signal),) if like else ())
        )

    def without(self, signal: str) -> Self:
        """Without a hidden signal, and without the terms that read it."""
        equations = tuple(
            Equation(each.output, tuple(term for term in each.terms if not reads(term, signal)), each.hidden)
            for each in self.equations
            if each.output != signal
        )
        return replace(self, equations=equations, traces=tuple(t for t in self.traces if t.signal != signal))


@dataclass(frozen=True, eq=False)
class Wired:
    """A fitted network, in standard units. Its errors are RMSEs by its criterion, in the first output's own unit."""

    network: Network
    key: bytes
    complexity: float
    error: float
    held_out_error: float
    criterion: Criterion
    wiring: str
    window: int = 0
    """The rows that it was fitted on, among its space's."""

    @cached_property
    def niche(self) -> tuple[str, int]:
        """Its wiring, and the order of a lone equation."""
        last = self.network.equations[-1]
        order = sum(term.is_linear and reads(term, last.output) for term in last.terms)
        return self.wiring, 0 if self.network.hidden else order

    def score(self, price: float) -> float:
        return rules.score(self.held_out_error, self.complexity, price)

    def training_score(self, price: float) -> float:
        """What a walk follows. The held-out error of a wiring that is only half found is too erratic for that."""
        return rules.score(self.error, self.complexity, price)


def linear(coefficient: float, signal: str, lag: int) -> Term:
    return Term(coefficient, (Factor(Series(signal), lag),))


def reads(term: Term, signal: str) -> bool:
    return any(factor.series.signal == signal for factor in term.factors)


def sources_of(equation: Equation) -> list[str]:
    """The other signals that it reads, in the order of its terms."""
    signals = dict.fromkeys(factor.series.signal for term in equation.terms for factor in term.factors)
    return [signal for signal in signals if signal != equation.output]


def upstream(network: Network, signals: list[str]) -> list[str]:
    """Some signals, then the hidden ones that feed them, directly or not."""
    found = list(signals)
    for name in found:  # grows as it goes
        found += [each for each in sources_of(network.equation(name)) if each in network.hidden and each not in found]
    return found


def cost_of(term: Term) -> float:
    cost = rules.product_cost(term.degree, len(term.factors)) - rules.EXACT_REBATE * isinstance(term, Exact)
    cost += sum(f.power * rules.factor_cost(f.series.shape != "plain", f.series.difference) for f in term.factors)
    return cost


def size_of(term: Term, network: Network) -> float:
    """Roughly how much it varies."""

    def size(series: Series) -> float:
        trace = network.trace(series.signal)
        spread = (trace.change if series.difference else trace.spread) / series.width
        if series.shape in ("max", "min") and not series.difference:
            above = 1 - float(np.interp(series.origin, trace.levels, SHARES))
            return spread * (above if series.shape == "max" else 1 - above)
        return {"sign": 1.0, "tanh": min(spread, 1.0), "sqrt": math.sqrt(spread) / 2}.get(series.shape, spread)

    return abs(term.coefficient) * math.prod(size(f.series) ** f.power for f in term.factors) if term.factors else 0.0
