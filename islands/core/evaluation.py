"""The value of an expression, in numbers, arrays or another library's symbols."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from islands.core.expressions import (
    FUNCTIONS,
    After,
    Column,
    Expression,
    Loop,
    Named,
    Number,
    Operation,
    Over,
    Sample,
)

Functions = Mapping[str, Callable[..., Any]]

_ARITHMETIC: Functions = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": lambda base, exponent: base ** int(exponent),
}


def functions_of(library: object, **other_names: str) -> Functions:
    """Each of the tree's functions from a module, which may know some of them by other names."""
    return {name: getattr(library, other_names.get(name, name)) for name in FUNCTIONS}


_NUMPY = functions_of(np, max="maximum", min="minimum")


class Evaluation:
    """Given the value of each `sample`: a number, an array of rows, or a symbol with `functions` to match.

    A part that several expressions share is computed once.
    """

    def __init__(
        self,
        sample: Callable[[Sample], Any],
        functions: Functions = _NUMPY,
        number: Callable[[float], Any] = np.float64,
    ) -> None:
        self._sample, self._operations, self._number = sample, {**_ARITHMETIC, **functions}, number
        self._known: dict[Expression, Any] = {}

    def of(self, node: Expression, entry: int = 0) -> Any:
        """`entry` is the place that columns have reached."""
        match node:
            case Number():
                return self._number(node.value)
            case Sample():
                return self._sample(node)
            case Column():
                return self._number(node.values[entry])
            case After():
                return self.of(node.loop)[node.place]
            case Operation():
                operands, operation = [self.of(each, entry) for each in node.operands], self._operations[node.name]
                return reduce(operation, operands) if node.name in _ARITHMETIC else operation(*operands)
        if node not in self._known:
            self._known[node] = self._of_shared(node)
        return self._known[node]

    def _of_shared(self, node: Expression) -> Any:
        if isinstance(node, Over):
            return reduce(self._operations[node.reduction], (self.of(node.body, entry) for entry in range(node.count)))
        if isinstance(node, Named):
            return self.of(node.body)
        assert isinstance(node, Loop)
        values = [self.of(each.start) for each in node.carried]
        for _ in range(node.rounds):
            for part in (each for each in node.inner if isinstance(each, Named)):
                self._known.pop(part, None)
            self._known.update(zip(node.carried, values, strict=True))
            values = [self.of(update) for update in node.updates]
        return values


def evaluate(expression: Expression, sample: Callable[[Sample], Any]) -> Any:
    """In numbers, or in arrays of rows."""
    return Evaluation(sample).of(expression)
