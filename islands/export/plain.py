"""A model as text or as a table. Coefficients are exact and in the user's units."""

from typing import Any

from islands.core.errors import InputError
from islands.core.model import Model
from islands.io.csv_writer import csv_text
from islands.kernel.model import KernelEquation, KernelModel
from islands.narx.model import NarxModel

DIGITS = 6  # wherever an equation is rounded for reading


def as_text(model: Model[Any]) -> str:
    if isinstance(model, KernelModel):
        limits = (f"  {name}: {low!r} to {high!r}" for name, (low, high) in model.limits.items())
        return "\n".join([*map(_kernel_text, model.equations), "Each signal is clipped:", *limits, ""])
    return f"{model}\n"


def _kernel_text(equation: KernelEquation) -> str:
    return "\n".join(
        [
            f"{equation.output}[k] = sum(w * s) / sum(s) over the centres c, with s = exp(-|(x - c) M|^2 / h)",
            f"x = ({', '.join(map(str, equation.regressors))})",
            f"h = {equation.bandwidth!r}",
            "M, by rows:",
            *(f"  {list(row)}" for row in equation.metric),
            "c: w",
            *(f"  {list(c)}: {w!r}" for c, w in zip(equation.centres, equation.weights, strict=True)),
        ]
    )


def as_csv(model: Model[Any]) -> str:
    if not isinstance(model, NarxModel):
        raise InputError("a kernel model has no terms to list; use --to text")
    terms = [(each.output, term.name, term.coefficient) for each in model.equations for term in each.terms]
    return csv_text([("output", "term", "coefficient"), *terms])
