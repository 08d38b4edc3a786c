"""A fit as text for the terminal."""

import math
from collections.abc import Sequence
from typing import Any

from islands.core.model import Model
from islands.estimators.kernel_fit import KernelOutputFit
from islands.estimators.narx_fit import OutputFit
from islands.narx.model import NarxModel

_DIGITS = 6
_LINE_WIDTH = 100
_LOSS_NAMES = {"squared": "RMSE", "absolute": "mean absolute error", "worst": "worst error"}


def table(rows: Sequence[Sequence[str]], text_columns: int = 0) -> str:
    """The first `text_columns` are aligned left, and the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = ["<"] * text_columns + [">"] * (len(widths) - text_columns)
    return "\n".join(
        "  " + "  ".join(f"{cell:{a}{w}}" for cell, a, w in zip(row, aligns, widths, strict=True)).rstrip()
        for row in rows
    )


def front_table(output: str, fit: OutputFit) -> str:
    rows = [["", "member", "terms", "complexity", "one-step", "free run", "held out"]]
    for place, member in enumerate(fit.front):
        mark = "chosen" if place == fit.chosen else ""
        errors = member.one_step_error, member.free_run_error, member.held_out_error
        sizes = str(place + 1), str(len(member.equation.terms)), f"{member.complexity:.2f}"
        rows.append([mark, *sizes, *(f"{error:.4g}" if math.isfinite(error) else "diverges" for error in errors)])
    return f"Front for {output} after {fit.run.generations} generations, RMSE on the training data\n{table(rows)}"


def kernel_front_table(output: str, fit: KernelOutputFit) -> str:
    rows = [["", "member", "measured", "simulated"]]
    for place, member in enumerate(fit.front):
        errors = f"{member.measured_error:.4g}", f"{member.simulated_error:.4g}"
        rows.append(["chosen" if place == fit.chosen else "", str(place + 1), *errors])
    if not fit.plan.problem.samples.simulated.any():
        rows = [row[:-1] for row in rows]
    return f"Front for {output}, one-step {_LOSS_NAMES[fit.plan.problem.loss]} on the training samples\n{table(rows)}"


def equations_text(model: Model[Any]) -> str:
    """Rounded, and wrapped to a terminal's width."""
    if not isinstance(model, NarxModel):
        return "\n".join(f"  {equation}" for equation in model.equations)
    lines = []
    for equation in model.equations:
        low, high = model.ranges[equation.output]
        lines.append(f"  {equation.output}[k] =")
        for summand in equation.summands(_DIGITS, high - low or math.inf):
            if len(lines[-1]) + len(summand) >= _LINE_WIDTH:
                lines.append("     ")
            lines[-1] += " " + summand
    return "\n".join(lines)
