"""A model as LaTeX, with coefficients rounded as they are printed. It needs amsmath."""

import re
from typing import Any

from islands.core.expressions import Column, Expression, Named, Over, Sample, nodes
from islands.core.notation import ATOM, Notation
from islands.export.latex_text import escaped
from islands.families.model import Model

_SAMPLES_PER_LINE = 4
_OPERATORS = {name: rf"\operatorname{{{name}}}" for name in ("sign", "atan2")}
_OPERATORS |= {f"a{name}": rf"\arc{name}" for name in ("sin", "cos", "tan")}


class _Latex(Notation):
    times, space = r"\,", " "

    def __init__(self, is_continuous: bool) -> None:
        self._is_continuous = is_continuous

    def number(self, value: float) -> str:
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", f"{value:.15g}")

    def sample(self, node: Sample) -> str:
        return _symbol(node.signal) + str(Sample("", node.lag)) * bool(node.lag or not self._is_continuous)

    def name(self, node: Named | Column) -> str:
        return _symbol(node.name) + "[i]" * isinstance(node, Column)

    def group(self, text: str) -> str:
        return rf"\left({text}\right)"

    def function(self, name: str, arguments: list[str]) -> str:
        text = ", ".join(arguments)
        special = {"abs": rf"\left|{text}\right|", "sqrt": rf"\sqrt{{{text}}}"}
        special["pow"] = f"{self.group(arguments[0])}^{{{arguments[-1]}}}"
        return special.get(name) or _OPERATORS.get(name, f"\\{name}") + self.group(text)

    def quotient(self, above: Expression, below: Expression) -> str:
        return rf"\frac{{{self.spell(above)}}}{{{self.spell(below)}}}"

    def power(self, base: Expression, exponent: int) -> str:
        return f"{self.spell(base, ATOM)}^{{{exponent}}}"

    def over(self, node: Over) -> str:
        operator = r"\sum" if node.reduction == "+" else r"\min"
        return f"{operator}_{{i=1}}^{{{node.count}}} {self.group(self.spell(node.body))}"


def as_latex(model: Model[Any]) -> str:
    """The equations as an `align*` environment for amsmath, with coefficients rounded to six digits."""
    latex, lines, seen = _Latex(any(each.is_rate for each in model.equations)), [], set[Named]()
    for equation in model.equations:
        written, extent = equation.written, model.extents[model.all_signals.index(equation.output)]
        left = latex.sample(Sample(equation.output))
        lines += _lines(rf"\frac{{d\,{left}}}{{dt}}" if equation.is_rate else left, latex.pieces(written, extent))
        for part in (node for node in nodes(written) if isinstance(node, Named) and node not in seen):
            seen.add(part)
            lines += _lines(latex.name(part), latex.pieces(part if isinstance(part, Over) else part.body, extent))
    for name, (low, high) in model.limits.items():
        lines.append(rf"{_symbol(name)} &\text{{ is held within }} [{latex.number(low)}, {latex.number(high)}]")
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"


def _lines(left: str, pieces: list[str]) -> list[str]:
    lines = [f"{left} &="]
    for piece in pieces:
        if lines[-1].partition("&")[2].count("[k") >= _SAMPLES_PER_LINE:
            lines.append(r"&\quad")
        lines[-1] += f" {piece}"
    return lines


def _symbol(name: str) -> str:
    short = re.fullmatch(r"([A-Za-z])([0-9]*)", name)
    return short[1] + f"_{{{short[2]}}}" * bool(short[2]) if short else rf"\text{{{escaped(name)}}}"
