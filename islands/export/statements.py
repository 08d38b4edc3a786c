"""A model's equations as statements, whose right sides are valid in both Python and C.

`x[i][n]` is signal i, n samples ago. No name that a user or a family chose reaches the code.
"""

from dataclasses import dataclass, field
from typing import Any

from islands.core.dynamics import Dynamics
from islands.core.equation import AnyEquation
from islands.core.expressions import After, Carried, Column, Expression, Loop, Named, Over, Sample, outer_nodes
from islands.core.notation import ATOM, POWER, Notation

_FUNCTIONS = {"abs": "fabs", "sign": "sign_of", "max": "larger", "min": "smaller"}


@dataclass(frozen=True)
class Statement:
    variable: str = ""
    pieces: list[str] = field(default_factory=list)
    """The right side, cut where a line may break."""
    reduction: str | None = None
    """+ or min, if the right side is to be taken for each i below `count`."""
    count: int = 0
    signal: str | None = None
    """The one that it computes, unless it is only a part."""
    body: list["Statement"] = field(default_factory=list)
    """If it has one, it does nothing but repeat that `count` times."""
    declaration: str = "const double "
    """What C needs before a part's variable."""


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
            for node in outer_nodes(expression):
                if isinstance(node, Column | Named | Loop) and node not in self._variables:
                    self.lines += self._statements_for(node)
            self.lines.append(Statement(self.target(equation), self.pieces(expression), signal=equation.output))

    def target(self, equation: AnyEquation) -> str:
        if equation.hidden:
            return self.sample(Sample(equation.output))
        return f"outputs[{self.model.outputs.index(equation.output)}]"

    def entry(self, table: str) -> str:
        return f"{table}[i]"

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

    def spell(self, node: Expression, binding: int = 0) -> str:
        if isinstance(node, Carried | After):
            return self._variables[node if isinstance(node, Carried) else node.loop.carried[node.place]]
        return super().spell(node, binding)

    def _statements_for(self, node: Column | Named | Loop) -> list[Statement]:
        if isinstance(node, Column):
            self.tables[name := f"{self.prefix}table{len(self.tables)}"] = node.values
            self._variables[node] = self.entry(name)
            return []
        if isinstance(node, Named):
            loop = (node.reduction, node.count) if isinstance(node, Over) else ()
            return [Statement(self._new_variable(node), self.pieces(node.body), *loop)]
        self._new_variable(node)
        starts = [
            Statement(self._new_variable(each), [self.spell(each.start)], declaration="double ")
            for each in node.carried
        ]
        # Each update is a part of its own, so that none sees another's result.
        updates = [Named("", each) if not isinstance(each, Named) else each for each in node.updates]
        parts = dict.fromkeys(each for each in (*node.inner, *updates) if isinstance(each, Named))
        body = [line for each in parts if each not in self._variables for line in self._statements_for(each)]
        pairs = zip(starts, updates, strict=True)
        body += [Statement(start.variable, [self.spell(update, ATOM)], declaration="") for start, update in pairs]
        return [*starts, Statement(count=node.rounds, body=body)]

    def _new_variable(self, node: Expression) -> str:
        return self._variables.setdefault(node, f"part{len(self._variables)}")
