"""The user's parameters and equations, as a model holds them."""

import math
from dataclasses import dataclass, replace
from typing import Self

from islands.core.equation import AnyEquation, Size
from islands.core.expressions import Expression, Summand
from islands.families.physical.formulas import spelled


@dataclass(frozen=True)
class Parameter:
    """A named `value`, which a fit keeps from `low` to `high`, or leaves as it is if it is `fixed`.

    A fit gives it a `standard_error`, unless the data can't tell it.
    """

    name: str
    value: float
    low: float | None = None
    high: float | None = None
    fixed: bool = False
    standard_error: float | None = None

    @property
    def bounds(self) -> tuple[float, float]:
        return bounds_of(self)


@dataclass(frozen=True)
class AddedTerm:
    """One that a search has added to an equation: a `coefficient` times a `formula`."""

    formula: str
    coefficient: float = 0.0
    standard_error: float | None = None


@dataclass(frozen=True)
class PhysicalEquation(AnyEquation):
    """The signal `output` is a `formula` plus the `added` terms. With `derivative`, its rate of change is.

    The signal is held from `low` to `high`. `start` is a guess at its value when a record begins.
    """

    output: str
    formula: str
    derivative: bool = False
    hidden: bool = False
    low: float | None = None
    high: float | None = None
    start: float | None = None
    added: tuple[AddedTerm, ...] = ()

    def linked(self, written: Expression, expression: Expression, parameters: int) -> Self:
        """A formula means something only among the others, so a model gives each its expressions.

        So many fitted `parameters` count as this one's.
        """
        linked = replace(self)
        vars(linked).update(_written=written, _expression=expression, _parameters=parameters)
        return linked

    @property
    def expression(self) -> Expression:
        expression: Expression = vars(self)["_expression"]
        return expression

    @property
    def written(self) -> Expression:
        written: Expression = vars(self)["_written"]
        return written

    @property
    def is_rate(self) -> bool:
        return self.derivative

    @property
    def left_side(self) -> str:
        return f"d {spelled(self.output)}/dt" if self.derivative else spelled(self.output)

    @property
    def role(self) -> str:
        return "state" if self.derivative else "equation"

    @property
    def summands(self) -> list[Summand]:
        return []

    @property
    def size(self) -> Size:
        parts = [each.formula for each in self.added]
        return Size(parts, 1 + len(parts), 1 + len(parts), vars(self)["_parameters"])

    def pieces(self, extent: float | None = None) -> list[str]:
        return [f"{self.left_side} =", *self.formula.split(), *["+ added terms"] * bool(self.added)]

    def lines(self) -> list[str]:
        return [str(self)]


def bounds_of(held: Parameter | PhysicalEquation) -> tuple[float, float]:
    return -math.inf if held.low is None else held.low, math.inf if held.high is None else held.high
