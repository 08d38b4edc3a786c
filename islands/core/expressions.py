"""The right side of an equation as a tree. Every export prints it, and compiled steps are checked against it."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

Operator = Literal["+", "-", "*", "/", "^"]

FUNCTIONS = dict.fromkeys(("abs", "sign", "sqrt", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"), 1)
"""Each with the number of its arguments."""
FUNCTIONS |= {"sinh": 1, "cosh": 1, "tanh": 1, "max": 2, "min": 2, "pow": 2, "atan2": 2}


class Expression:
    """A node of the tree. Build one from `Sample`s, numbers, `call` and the operators + - * / and **."""

    def __add__(self, other: "Expression | float") -> "Expression":
        return _chained("+", self, other)

    def __radd__(self, other: float) -> "Expression":
        return _chained("+", other, self)

    def __sub__(self, other: "Expression | float") -> "Expression":
        return _chained("-", self, other)

    def __rsub__(self, other: float) -> "Expression":
        return _chained("-", other, self)

    def __mul__(self, other: "Expression | float") -> "Expression":
        return _chained("*", self, other)

    def __rmul__(self, other: float) -> "Expression":
        return _chained("*", other, self)

    def __truediv__(self, other: "Expression | float") -> "Expression":
        return Operation("/", (self, _node(other)))

    def __rtruediv__(self, other: float) -> "Expression":
        return Operation("/", (Number(other), self))

    def __pow__(self, exponent: int) -> "Expression":
        if exponent < 1 or exponent != int(exponent):
            raise ValueError(f"an exponent must be a whole number from 1, unlike {exponent}")
        return self if exponent == 1 else Operation("^", (self, Number(exponent)))

    def __neg__(self) -> "Expression":
        return -1.0 * self


@dataclass(frozen=True)
class Number(Expression):
    value: float


@dataclass(frozen=True, order=True)
class Sample(Expression):
    """The value of the signal called `signal`, `lag` samples ago. `Sample("y", 1)` prints as y[k-1]."""

    signal: str
    lag: int = 0

    def __str__(self) -> str:
        # 0.8*2[k-1] would read as a product of numbers.
        name = f'"{self.signal}"' if self.signal.lstrip("+-").replace(".", "").isdigit() else self.signal
        return f"{name}[k-{self.lag}]" if self.lag else f"{name}[k]"


@dataclass(frozen=True)
class Operation(Expression):
    """An operator joins its operands from left to right. Any other name is one of the `FUNCTIONS`."""

    name: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Named(Expression):
    """A part that is computed and printed once, however often it is used."""

    name: str
    body: Expression


@dataclass(frozen=True, eq=False)
class Column(Expression):
    """A list of numbers. It may stand only in the body of an `Over`."""

    name: str
    values: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Over(Named):
    """The sum or the least of the body's values, as its columns run through their `count` entries together."""

    reduction: Literal["+", "min"]
    count: int


@dataclass(frozen=True, eq=False)
class Carried(Expression):
    """A value that each round of a `Loop` hands to the next. The first round has its `start`."""

    start: Expression


@dataclass(frozen=True, eq=False)
class Loop(Expression):
    """So many `rounds`, in each of which all `carried` values take their `updates` at once. `After` reads it."""

    carried: tuple[Carried, ...]
    updates: tuple[Expression, ...]
    rounds: int

    @cached_property
    def inner(self) -> list[Expression]:
        """The nodes of the updates that change from round to round, each after those below it."""
        found: dict[int, Expression] = {id(each): each for each in self.carried}
        for node in nodes(*self.updates):
            if any(id(child) in found for child in children(node)):
                found[id(node)] = node
        return list(found.values())[len(self.carried) :]


@dataclass(frozen=True, eq=False)
class After(Expression):
    """What a `loop` leaves in the carried value of this `place`."""

    loop: Loop
    place: int


_SHARED = Named, Column, Carried, Loop


@dataclass(frozen=True)
class Summand:
    """A coefficient times a product. No factors make a constant."""

    coefficient: float
    factors: tuple[Expression, ...]

    @property
    def product(self) -> Expression:
        return Operation("*", self.factors) if self.factors else Number(1.0)


def call(function: str, *arguments: Expression | float) -> Expression:
    """The expression for a function of its arguments.

    abs, sign, sqrt, exp, log, sin, cos, tan, asin, acos, atan, sinh, cosh and tanh take one. max, min, pow and atan2
    take two.
    """
    if FUNCTIONS.get(function) != len(arguments):
        raise ValueError(f"there is no function {function!r} of {len(arguments)} argument(s)")
    return Operation(function, tuple(map(_node, arguments)))


def clipped(value: Expression, low: Expression | float, high: Expression | float) -> Expression:
    return call("min", call("max", value, low), high)


def substituted(expression: Expression, replacement: Callable[[Sample], Expression]) -> Expression:
    """With another expression in the place of each sample. A part without any stays the very same."""
    shared: dict[Expression, Expression] = {}

    def visit(node: Expression) -> Expression:
        if isinstance(node, Sample):
            return replacement(node)
        if isinstance(node, _SHARED) and node in shared:
            return shared[node]
        changed = _with_children(node, tuple(map(visit, children(node))))
        return shared.setdefault(node, changed) if isinstance(node, _SHARED) else changed

    return visit(expression)


def total(parts: list[Expression]) -> Expression:
    return Operation("+", tuple(parts)) if parts else Number(0.0)


def summands(expression: Expression) -> list[Summand]:
    """The parts of the outermost sum. An expression that is no sum has one."""
    match expression:
        case Operation("+", operands):
            return [summand for operand in operands for summand in summands(operand)]
        case Operation("-", (first, *others)):
            subtracted = (summand for operand in others for summand in summands(operand))
            return summands(first) + [Summand(-each.coefficient, each.factors) for each in subtracted]
        case Operation("*", (Number(value), *factors)):
            return [Summand(value, tuple(factors))]
        case Operation("*", factors):
            return [Summand(1.0, factors)]
        case Number(value):
            return [Summand(value, ())]
    return [Summand(1.0, (expression,))]


def nodes(*expressions: Expression) -> Iterator[Expression]:
    """Each node after those below it. A named part, a column or a loop comes only once."""
    seen: set[Expression] = set()

    def visit(node: Expression) -> Iterator[Expression]:
        if isinstance(node, _SHARED):
            if node in seen:
                return
            seen.add(node)
        for child in children(node):
            yield from visit(child)
        yield node

    for expression in expressions:
        yield from visit(expression)


def outer_nodes(*expressions: Expression) -> list[Expression]:
    """As `nodes`, without those that a loop computes in each round."""
    every = list(nodes(*expressions))
    inner = {id(node) for loop in every if isinstance(loop, Loop) for node in (*loop.carried, *loop.inner)}
    return [node for node in every if id(node) not in inner]


def degree(expression: Expression) -> int:
    """The power of the signals with which it grows at most, if each function grows no faster than its argument."""
    degrees: dict[int, int] = {}
    for node in nodes(expression):
        below = [degrees[id(child)] for child in children(node)]
        match node:
            case Operation("*"):
                degrees[id(node)] = sum(below)
            case Operation("^", (_, Number(exponent))):
                degrees[id(node)] = below[0] * int(exponent)
            case _:
                degrees[id(node)] = max(below, default=int(isinstance(node, Sample)))
    return degrees[id(expression)]


def children(node: Expression) -> tuple[Expression, ...]:
    match node:
        case Operation():
            return node.operands
        case Named():
            return (node.body,)
        case Carried():
            return (node.start,)
        case Loop():
            return (*node.carried, *node.updates)
        case After():
            return (node.loop,)
    return ()


def _with_children(node: Expression, others: tuple[Any, ...]) -> Expression:
    if all(map(operator.is_, children(node), others)):
        return node
    match node:
        case Operation():
            return Operation(node.name, others)
        case Named():
            return replace(node, body=others[0])
        case Loop():
            return Loop(others[: len(node.carried)], others[len(node.carried) :], node.rounds)
        case After():
            return After(others[0], node.place)
    return Carried(others[0])


def _node(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else Number(float(value))


def _chained(sign: Operator, left: Expression | float, right: Expression | float) -> Expression:
    before = left.operands if isinstance(left, Operation) and left.name == sign else (_node(left),)
    return Operation(sign, (*before, _node(right)))
