"""A model's arithmetic as text that is valid in both Python and C. `x[i][n]` is signal i, n samples ago.

Operations keep the order that they have in the package's own simulation, so the results agree to the last digits.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from islands.kernel.model import KernelEquation
from islands.narx.equation import Equation, Factor, Term

_SHAPES = {"plain": "{}", "abs": "fabs({})", "sign": "sign({})", "sqrt": "sqrt(positive({}))", "tanh": "tanh({})"} | {
    "max": "positive({})",
    "min": "negative({})",
}
_GROUPS = ("linear", "quadratic", "higher")


class KernelTables(NamedTuple):
    signals: list[int]
    lags: list[int]
    origins: list[float]
    metric: list[list[float]]
    centres: list[list[float]]
    weights: list[float]


def sums(equation: Equation, names: Sequence[str]) -> dict[str, list[str]]:
    """The summands of each group of terms. The output is the sum of the groups' sums."""
    groups: dict[str, list[str]] = {}
    for term in sorted(equation.terms, key=lambda term: term.degree):
        groups.setdefault(_GROUPS[min(max(term.degree, 1), 3) - 1], []).append(_product(term, names))
    return groups or {"linear": ["0.0"]}


def kernel_tables(equation: KernelEquation, names: Sequence[str]) -> KernelTables:
    origins, metric, centres = (each.tolist() for each in equation.placed)
    signals, lags = (
        [names.index(each.signal) for each in equation.regressors],
        [each.lag for each in equation.regressors],
    )
    return KernelTables(signals, lags, origins, metric, centres, list(equation.weights))


def harmless(name: str) -> str:
    """For a comment, which no character of a name may end."""
    return re.sub(r"[^A-Za-z0-9 _.,()\[\]+-]", "_", name)


def _product(term: Term, names: Sequence[str]) -> str:
    factors = [_factor(factor, names) for factor in term.factors for _ in range(factor.power)]
    if len(factors) == 3:
        factors = [factors[2], f"({factors[0]} * {factors[1]})"]
    return " * ".join([repr(float(term.coefficient)), *factors])


def _factor(factor: Factor, names: Sequence[str]) -> str:
    series, row = factor.series, f"x[{names.index(factor.series.signal)}]"
    text = f"{row}[{factor.lag}]" + f" - {row}[{factor.lag + 1}]" * series.difference
    if series.origin:
        text += f" {'-' if series.origin > 0 else '+'} {float(abs(series.origin))!r}"
    if series.width != 1:
        text = f"({text}) * {1 / series.width!r}"
    return f"({text})" if series.shape == "plain" and " " in text else _SHAPES[series.shape].format(text)
