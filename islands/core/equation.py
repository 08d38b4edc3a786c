"""What every family's equations have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from islands.core.expressions import (
    Column,
    Expression,
    Named,
    Operation,
    Over,
    Sample,
    Summand,
    degree,
    nodes,
    summands,
)
from islands.core.notation import TEXT


class Size(NamedTuple):
    """How a study and the band count an equation."""

    parts: list[str]
    """The names of what a search chose for it, such as its terms."""
    units: int
    """The things that it adds up."""
    factors: int
    parameters: int
    """How many numbers were fitted, in effect."""


class AnyEquation(ABC):
    """Defines the signal `output` at sample k. A family's equation is a frozen dataclass that adds `expression`.

    It may read the inputs at any lag, the outputs from lag 1, and a hidden signal from lag 1, or from lag 0 if that
    signal's equation comes earlier. The fields of the dataclass are what a model file stores.
    """

    output: str
    hidden: bool = False
    """Whether it defines a signal that nobody measured."""

    @property
    @abstractmethod
    def expression(self) -> Expression:
        """The right side."""

    @property
    def is_rate(self) -> bool:
        """Whether it was `written` as its signal's derivative by time."""
        return False

    @property
    def written(self) -> Expression:
        """The right side for a reader. It differs from the `expression` where that integrates it."""
        return self.expression

    @property
    def role(self) -> str:
        """What it is in a block diagram, such as 'filter'."""
        return "equation"

    @property
    def knots(self) -> list[float]:
        """Where it bends, in order, if it is a curve of straight pieces in one sample of one signal."""
        return []

    def forms(self, names: Mapping[str, str]) -> list[str]:
        """Its terms without their numbers, to compare with another model's. `names` stand in for some signals."""
        return self.size.parts

    def flaw(self) -> str | None:
        """What makes its fields impossible, as they may be in a damaged file."""
        return None

    def with_coefficients(self, coefficients: Sequence[float]) -> Self | None:
        """The same with another coefficient for each summand. A family that gives this gets standard errors."""
        return None

    def with_summand_held(self, place: int, value: float) -> Self | None:
        """The same with a constant in the place of one summand. A family that gives this gets contributions."""
        return None

    @cached_property
    def reads(self) -> frozenset[Sample]:
        return frozenset(node for node in nodes(self.expression) if isinstance(node, Sample))

    @property
    def signals(self) -> set[str]:
        """Those that it reads."""
        return {sample.signal for sample in self.reads}

    @property
    def sources(self) -> set[str]:
        """The signals in it as it is `written`."""
        return {node.signal for node in nodes(self.written) if isinstance(node, Sample)}

    @property
    def largest_lag(self) -> int:
        return max((sample.lag for sample in self.reads), default=0)

    @property
    def summands(self) -> list[Summand]:
        """Its terms. There are none if it is built from named parts, since a table of terms could not hold those."""
        expression = self.expression
        return [] if any(isinstance(node, Named) for node in nodes(expression)) else summands(expression)

    @property
    def is_linear(self) -> bool:
        """Whether it is a sum of terms, each a constant or a multiple of a sample or of a difference of two."""
        operations = {node.name for node in nodes(self.expression) if isinstance(node, Operation)}
        return bool(self.summands) and operations <= {"+", "-", "*"} and degree(self.expression) < 2

    @property
    def size(self) -> Size:
        terms = self.summands
        factors = sum(len(term.factors) for term in terms)
        return Size([TEXT.product(term) for term in terms], len(terms), factors, len(terms))

    def pieces(self, extent: float | None = None) -> list[str]:
        """The equation as text, cut where a line may break. Given its signal's `extent`, it is rounded."""
        return [f"{Sample(self.output)} =", *TEXT.pieces(self.expression, extent)]

    def lines(self) -> list[str]:
        """In full: the equation, and below it any parts and lists of numbers that it names."""
        every = list(nodes(expression := self.expression))
        lines = [" ".join([f"{Sample(self.output)} =", *TEXT.pieces(expression)])]
        for node in (each for each in every if isinstance(each, Named)):
            lines.append(" ".join([f"  {node.name} =", *TEXT.pieces(node if isinstance(node, Over) else node.body)]))
        return lines + [f"  {node.name} = {list(node.values)}" for node in every if isinstance(node, Column)]

    def __str__(self) -> str:
        return " ".join(self.pieces())
