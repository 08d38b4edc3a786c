"""A model as LaTeX, with coefficients rounded as they are printed. It needs amsmath."""

import re
from typing import Any

from islands.core.model import Model
from islands.export.latex_text import escaped
from islands.export.plain import DIGITS
from islands.kernel.model import KernelEquation
from islands.narx.equation import Equation, Factor

_FACTORS_PER_LINE = 4
_SHAPES = {
    "abs": r"\left|{}\right|",
    "sign": r"\operatorname{{sign}}\left({}\right)",
    "sqrt": r"\sqrt{{\max\left({}, 0\right)}}",
    "max": r"\max\left({}, 0\right)",
    "min": r"\min\left({}, 0\right)",
    "tanh": r"\tanh\left({}\right)",
}


def as_latex(model: Model[Any]) -> str:
    lines = []
    for equation, extent in zip(model.equations, model.output_extents, strict=True):
        first, *rest = _sum(equation, extent) if isinstance(equation, Equation) else _kernel(equation)
        lines += [f"{_sample(equation.output, 0)} &= {first}", *(rf"&\quad {line}" for line in rest)]
    return "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"


def _sum(equation: Equation, extent: float) -> list[str]:
    lines, load = [""], 0
    for summand, term in zip(equation.summands(DIGITS, extent), equation.terms, strict=False):
        if load >= _FACTORS_PER_LINE:
            lines, load = [*lines, ""], 0
        lines[-1] += " " + r"\,".join([_number(summand.partition("*")[0]), *map(_factor, term.factors)])
        load += len(term.factors) + sum(factor.series.difference for factor in term.factors)
    return [line.strip() or "0" for line in lines]


def _kernel(equation: KernelEquation) -> list[str]:
    point, count = ", ".join(_sample(each.signal, each.lag) for each in equation.regressors), len(equation.centres)
    bandwidth = _number(f"{equation.bandwidth:.{DIGITS}g}")
    return [
        rf"\frac{{\sum_{{i=1}}^{{{count}}} w_i s_i}}{{\sum_{{i=1}}^{{{count}}} s_i}},",
        rf"s_i = \exp\left(-\lVert (x - c_i) M \rVert^2 / {bandwidth}\right), \quad x = ({point})",
    ]


def _factor(factor: Factor) -> str:
    series = factor.series
    text = _sample(series.signal, factor.lag) + f" - {_sample(series.signal, factor.lag + 1)}" * series.difference
    if series.origin:
        text += f" {'-' if series.origin > 0 else '+'} {_number(f'{abs(series.origin):.15g}')}"
    if series.width != 1:
        text = rf"\frac{{{text}}}{{{_number(f'{series.width:.15g}')}}}"
    compound = series.difference or series.origin or series.width != 1
    text = _SHAPES.get(series.shape, r"\left({}\right)" if compound else "{}").format(text)
    return text if factor.power == 1 else f"{text}^{{{factor.power}}}"


def _sample(signal: str, lag: int) -> str:
    short = re.fullmatch(r"([A-Za-z])([0-9]*)", signal)
    name = short[1] + f"_{{{short[2]}}}" * bool(short[2]) if short else rf"\text{{{escaped(signal)}}}"
    return f"{name}[k-{lag}]" if lag else f"{name}[k]"


def _number(text: str) -> str:
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", text)
