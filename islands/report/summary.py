"""A fit as text for the terminal."""

import math
from collections.abc import Sequence

from islands.estimators.narx_fit import OutputFit
from islands.narx.model import NarxModel

_DIGITS = 6
_LINE_WIDTH = 100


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


def equations_text(model: NarxModel) -> str:
    """Rounded, and wrapped to a terminal's width."""
    lines = []
    for equation in model.equations:
        low, high = model.ranges[equation.output]
        lines.append(f"  {equation.output}[k] =")
        for summand in equation.summands(_DIGITS, high - low or math.inf):
            if len(lines[-1]) + len(summand) >= _LINE_WIDTH:
                lines.append("     ")
            lines[-1] += " " + summand
    return "\n".join(lines)
