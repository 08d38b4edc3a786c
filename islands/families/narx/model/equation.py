"""An equation in the user's names and units."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

from islands.core.equation import AnyEquation
from islands.core.expressions import Expression, Number, Operation, Sample, Summand, call, total
from islands.core.limits import MAX_DEGREE
from islands.core.notation import TEXT
from islands.families.narx.model.wiring import role_of
from islands.fitting.equations.series import Shape

EXACT_POLE = 1e-12

_STRAIGHT = ("plain", "abs", "max", "min")
_SHAPES: dict[Shape, Callable[[Expression], Expression]] = {
    "plain": lambda x: x,
    "abs": partial(call, "abs"),
    "sign": partial(call, "sign"),
    "sqrt": lambda x: call("sqrt", call("max", x, 0)),
    "max": lambda x: call("max", x, 0),
    "min": lambda x: call("min", x, 0),
    "tanh": partial(call, "tanh"),
}


@dataclass(frozen=True)
class Series:
    """`shape((x - origin) / width)`, where x is the `signal` or, with `difference`, its change over one sample.

    The shapes are plain, abs, sign, sqrt, tanh, and the hinges max and min, which stand for max(x, 0) and min(x, 0).
    The origin of a shape is its knot.
    """

    signal: str
    shape: Shape = "plain"
    difference: bool = False
    origin: float = 0.0
    width: float = 1.0


@dataclass(frozen=True)
class Factor:
    """A `series` `lag` samples ago, to a `power`."""

    series: Series
    lag: int
    power: int = 1

    @property
    def reach(self) -> int:
        """The oldest sample that the factor reads."""
        return self.lag + self.series.difference

    @property
    def expression(self) -> Expression:
        series = self.series
        x: Expression = Sample(series.signal, self.lag)
        if series.difference:
            x -= Sample(series.signal, self.lag + 1)
        if series.origin:
            x += -series.origin
        if series.width != 1:
            x /= series.width
        return _SHAPES[series.shape](x) ** self.power

    def __str__(self) -> str:
        return Term(1.0, (self,)).name


@dataclass(frozen=True)
class Term:
    """A `coefficient` times a product of `factors`. No factors make the constant."""

    coefficient: float
    factors: tuple[Factor, ...] = ()

    @property
    def name(self) -> str:
        return TEXT.product(Summand(1.0, tuple(factor.expression for factor in self.factors)))

    @property
    def degree(self) -> int:
        return sum(factor.power for factor in self.factors)

    @cached_property
    def is_linear(self) -> bool:
        """Whether it is one sample of one signal."""
        if len(self.factors) != 1:
            return False
        return (
            self.factors[0].power == 1
            and self.factors[0].series.shape == "plain"
            and not self.factors[0].series.difference
        )

    @property
    def expression(self) -> Expression:
        coefficient = Number(self.coefficient)
        return Operation("*", (coefficient, *(f.expression for f in self.factors))) if self.factors else coefficient


@dataclass(frozen=True)
class Equation(AnyEquation):
    """The signal `output` at sample k as a sum of `terms`. With `hidden`, it is a signal that nobody measured."""

    output: str
    terms: tuple[Term, ...]
    hidden: bool = False

    @cached_property
    def factors(self) -> list[Factor]:
        return [factor for term in self.terms for factor in term.factors]

    @property
    def expression(self) -> Expression:
        return total([term.expression for term in self.terms])

    @cached_property
    def reads(self) -> frozenset[Sample]:
        """Without the expression, which would slow a search that tests thousands of equations."""
        return frozenset(Sample(f.series.signal, lag) for f in self.factors for lag in (f.lag, f.reach))

    @cached_property
    def role(self) -> str:
        return role_of(self)

    @property
    def integrating_terms(self) -> list[int]:
        """The places of its own plain lags, if their coefficients sum to 1, which puts a pole exactly at 1."""
        own = [n for n, t in enumerate(self.terms) if t.is_linear and t.factors[0].series.signal == self.output]
        return own if abs(sum(self.terms[n].coefficient for n in own) - 1) < EXACT_POLE else []

    @property
    def knots(self) -> list[float]:
        is_polygon = all(t.degree <= 1 for t in self.terms) and all(f.series.shape in _STRAIGHT for f in self.factors)
        if not is_polygon or len(self.reads) != 1 or self.output in self.signals:
            return []
        return sorted({factor.series.origin for factor in self.factors if factor.series.shape != "plain"})

    def forms(self, names: Mapping[str, str]) -> list[str]:
        def form(factor: Factor) -> str:
            series = factor.series
            name = names.get(series.signal, series.signal)
            text = "change in " * series.difference + str(Sample(name, factor.lag))
            shape = "bend" if series.shape in ("abs", "max", "min") else series.shape
            return (text if shape == "plain" else f"{shape} of {text}") + f"^{factor.power}" * (factor.power > 1)

        return [" * ".join(sorted(map(form, term.factors))) for term in self.terms if term.factors]

    def flaw(self) -> str | None:
        if any(term.degree > MAX_DEGREE for term in self.terms):
            return f"has a term past degree {MAX_DEGREE}"
        series = [factor.series for factor in self.factors]
        numbers = [term.coefficient for term in self.terms] + [x for each in series for x in (each.origin, each.width)]
        if not all(map(math.isfinite, numbers)):
            return "has a number that isn't finite"
        for factor in self.factors:
            if factor.power < 1 or factor.series.width <= 0 or factor.series.shape not in _SHAPES:
                return f"has the impossible factor {factor!r}"
        return None

    def with_coefficients(self, coefficients: Sequence[float]) -> Self:
        pairs = zip(self.terms, coefficients, strict=True)
        return replace(self, terms=tuple(Term(float(value), term.factors) for term, value in pairs))

    def with_summand_held(self, place: int, value: float) -> Self:
        return replace(self, terms=(*self.terms[:place], Term(value), *self.terms[place + 1 :]))
