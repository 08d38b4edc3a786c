"""The right side of an equation as a tree. Every export prints it, and compiled steps are checked against it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import numpy as np

Function = Literal["abs", "sign", "sqrt", "tanh", "exp", "log", "sin", "cos", "max", "min"]
Operator = Literal["+", "-", "*", "/", "^"]

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: a / b,
    "^": lambda a, b: a ** int(b),
}
_NUMPY: dict[str, Callable[..., Any]] = {
    "abs": np.abs,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "max": np.maximum,
    "min": np.minimum,
}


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
    """An operator joins its operands from left to right. `max` and `min` take two, and other functions one."""

    name: Operator | Function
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


@dataclass(frozen=True)
class Summand:
    """A coefficient times a product. No factors make a constant."""

    coefficient: float
    factors: tuple[Expression, ...]

    @property
    def product(self) -> Expression:
        return Operation("*", self.factors) if self.factors else Number(1.0)


def call(function: Function, *arguments: Expression | float) -> Expression:
    """The expression for a function of its arguments: abs, sign, sqrt, tanh, exp, log, sin, cos, max or min."""
    if function not in _NUMPY or len(arguments) != 1 + (function in ("max", "min")):
        raise ValueError(f"there is no function {function!r} of {len(arguments)} argument(s)")
    return Operation(function, tuple(map(_node, arguments)))


def clipped(value: Expression, low: float, high: float) -> Expression:
    return call("min", call("max", value, low), high)


def substituted(expression: Expression, replacement: Callable[[Sample], Expression]) -> Expression:
    """With another expression in the place of each sample."""
    parts: dict[Named, Named] = {}

    def visit(node: Expression) -> Expression:
        if isinstance(node, Named) and node not in parts:
            parts[node] = replace(node, body=visit(node.body))
        if isinstance(node, Operation):
            return Operation(node.name, tuple(map(visit, node.operands)))
        return replacement(node) if isinstance(node, Sample) else parts[node] if isinstance(node, Named) else node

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


def nodes(expression: Expression) -> Iterator[Expression]:
    """Each node after those below it. A named part or a column comes only once."""
    seen: set[Expression] = set()

    def visit(node: Expression) -> Iterator[Expression]:
        if isinstance(node, Named | Column):
            if node in seen:
                return
            seen.add(node)
        for child in _children(node):
            yield from visit(child)
        yield node

    return visit(expression)


def evaluate(
    expression: Expression,
    sample: Callable[[Sample], Any],
    functions: Mapping[str, Callable[..., Any]] = _NUMPY,
    number: Callable[[float], Any] = np.float64,
) -> Any:
    """Its value, given that of each sample: a number, an array of rows, or a symbol with functions to match."""
    operations, known = {**_ARITHMETIC, **functions}, dict[Named, Any]()

    def value(node: Expression, entry: int = 0) -> Any:
        match node:
            case Number():
                return number(node.value)
            case Sample():
                return sample(node)
            case Column():
                return number(node.values[entry])
            case Named():
                if node not in known:
                    known[node] = named_value(node)
                return known[node]
        assert isinstance(node, Operation)
        operands = [value(operand, entry) for operand in node.operands]
        if node.name in _ARITHMETIC:
            return reduce(operations[node.name], operands)
        return operations[node.name](*operands)

    def named_value(node: Named) -> Any:
        if isinstance(node, Over):
            return reduce(operations[node.reduction], (value(node.body, entry) for entry in range(node.count)))
        return value(node.body)

    return value(expression)


def degree(expression: Expression) -> int:
    """The power of the signals with which it grows at most, if each function grows no faster than its argument."""
    match expression:
        case Sample():
            return 1
        case Operation("*", operands):
            return sum(map(degree, operands))
        case Operation("^", (base, Number(exponent))):
            return degree(base) * int(exponent)
    return max(map(degree, _children(expression)), default=0)


def _children(node: Expression) -> tuple[Expression, ...]:
    return node.operands if isinstance(node, Operation) else (node.body,) if isinstance(node, Named) else ()


def _node(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else Number(float(value))


def _chained(operator: Operator, left: Expression | float, right: Expression | float) -> Expression:
    before = left.operands if isinstance(left, Operation) and left.name == operator else (_node(left),)
    return Operation(operator, (*before, _node(right)))
