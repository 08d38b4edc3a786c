"""An equation in the user's names and units, and its spelling."""

import math
from dataclasses import dataclass
from typing import Literal

from islands.core.lags import spell_sample

Shape = Literal["plain", "abs", "sign", "sqrt", "max", "min", "tanh"]


@dataclass(frozen=True)
class Series:
    """`shape((x - origin) / width)`, where x is a signal or its change since the previous sample."""

    signal: str
    shape: Shape = "plain"
    difference: bool = False
    origin: float = 0.0
    width: float = 1.0


@dataclass(frozen=True)
class Factor:
    """A series `lag` samples ago, to a power."""

    series: Series
    lag: int
    power: int = 1

    @property
    def reach(self) -> int:
        """The oldest sample that the factor reads."""
        return self.lag + self.series.difference

    def __str__(self) -> str:
        series = self.series
        text = spell_sample(series.signal, self.lag)
        if series.difference:
            text += "-" + spell_sample(series.signal, self.lag + 1)
        if series.origin:
            text += ("-" if series.origin > 0 else "+") + _spell_number(abs(series.origin))
        grouped = f"({text})" if series.difference or series.origin else text
        if series.width != 1:
            text = f"{grouped}/{_spell_number(series.width)}"
            grouped = f"({text})"
        spelled = {
            "plain": grouped,
            "sqrt": f"sqrt(max({text},0))",
            "max": f"max({text},0)",
            "min": f"min({text},0)",
        }.get(series.shape, f"{series.shape}({text})")
        return spelled if self.power == 1 else f"{spelled}^{self.power}"


@dataclass(frozen=True)
class Term:
    """A coefficient times a product of factors. No factors make the constant."""

    coefficient: float
    factors: tuple[Factor, ...] = ()

    @property
    def name(self) -> str:
        return "*".join(map(str, self.factors)) or "1"

    @property
    def degree(self) -> int:
        return sum(factor.power for factor in self.factors)


@dataclass(frozen=True)
class Equation:
    """`output[k]` as a sum of terms."""

    output: str
    terms: tuple[Term, ...]

    @property
    def factors(self) -> list[Factor]:
        return [factor for term in self.terms for factor in term.factors]

    @property
    def signals(self) -> set[str]:
        return {factor.series.signal for factor in self.factors}

    @property
    def largest_lag(self) -> int:
        return max((factor.reach for factor in self.factors), default=0)

    def summands(self, digits: int | None = None, extent: float = math.inf) -> list[str]:
        """Each term with its sign. Without `digits`, coefficients are exact.

        A constant gets further digits where it is large beside `extent`, the output's range.
        """
        parts = []
        for term in self.terms:
            size = abs(term.coefficient)
            further = 0 if term.factors else int(math.log10(max(size / extent, 1)))
            number = _spell_number(size) if digits is None else f"{size:.{digits + further}g}"
            sign = "-" if term.coefficient < 0 else "+"
            parts.append(f"{sign} {number}*{term.name}" if term.factors else f"{sign} {number}")
        if not parts:
            return ["0"]
        return [parts[0][2:] if parts[0][0] == "+" else "-" + parts[0][2:], *parts[1:]]

    def __str__(self) -> str:
        return f"{self.output}[k] = {' '.join(self.summands())}"


def _spell_number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")
