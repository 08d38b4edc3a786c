"""A model's equations as statements whose right sides are valid in both Python and C.

`x[i][n]` is signal i, n samples ago. No name that a user or a family chose reaches the code.
"""

from dataclasses import dataclass, field
from typing import Any

from islands.core.dynamics import Dynamics
from islands.core.expressions import Column, Expression, Named, Over, Sample, nodes
from islands.core.notation import POWER, Notation

_FUNCTIONS = {"abs": "fabs", "sign": "sign_of", "max": "larger", "min": "smaller"}


@dataclass(frozen=True)
class Statement:
    variable: str
    pieces: list[str]
    """The right side, cut where a line may break."""
    reduction: str | None = None
    """+ or min, if the right side is to be taken for each i below `count`."""
    count: int = 0
    signal: str | None = None
    """The one that it computes, unless it is only a part."""


@dataclass
class Statements(Notation):
    """`prefix` goes before the names of tables and helpers, which a C file shares with any file that includes it."""

    model: Dynamics[Any]
    prefix: str = ""
    lines: list[Statement] = field(default_factory=list)
    tables: dict[str, tuple[float, ...]] = field(default_factory=dict)
    calls: set[str] = field(default_factory=set)
    _variables: dict[Expression, str] = field(default_factory=dict)

    times, space = " * ", " "

    def __post_init__(self) -> None:
        for equation in self.model.equations:
            expression = self.model.limited(equation)
            for node in nodes(expression):
                if isinstance(node, Column):
                    self.tables[name := f"{self.prefix}table{len(self.tables)}"] = node.values
                    self._variables[node] = f"{name}[i]"
                elif isinstance(node, Named):
                    self._variables[node] = name = f"part{len(self.lines)}"
                    loop = (node.reduction, node.count) if isinstance(node, Over) else ()
                    self.lines.append(Statement(name, self.pieces(node.body), *loop))
            if equation.hidden:
                variable = self.sample(Sample(equation.output))
            else:
                variable = f"outputs[{self.model.outputs.index(equation.output)}]"

            self.lines.append(Statement(variable, self.pieces(expression), signal=equation.output))

    def number(self, value: float) -> str:
        return repr(float(value))

    def sample(self, node: Sample) -> str:
        return f"x[{self.model.all_signals.index(node.signal)}][{node.lag}]"

    def name(self, node: Named | Column) -> str:
        return self._variables[node]

    def function(self, name: str, arguments: list[str]) -> str:
        self.calls.add(function := _FUNCTIONS.get(name, name))
        return f"{self.prefix * (name in ('sign', 'max', 'min'))}{function}({', '.join(arguments)})"

    def over(self, node: Over) -> str:
        return self.name(node)

    def power(self, base: Expression, exponent: int) -> str:
        return self.group(self.times.join([self.spell(base, POWER)] * exponent))
