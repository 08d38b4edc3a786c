"""A fit as rows and lines of text, for the terminal and the report."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from islands.core.errors import DivergenceError, IslandsError
from islands.core.model import Model
from islands.core.records import Record
from islands.estimators.job import Job
from islands.export.plain import DIGITS
from islands.narx.model import NarxModel

_LINE_WIDTH = 100
_FRONT_HEADINGS = {"member": "member", "terms": "terms", "complexity": "complexity"} | {
    "one_step_rmse": "one-step",
    "free_run_rmse": "free run",
    "held_out_rmse": "held out",
    "measured_error": "measured",
    "simulated_error": "simulated",
}

Groups = list[tuple[str, list[Record]]]
"""Records to score on, each group with its label."""


def table(rows: Sequence[Sequence[str]], text_columns: int = 0) -> str:
    """The first `text_columns` are aligned left, and the rest right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = ["<"] * text_columns + [">"] * (len(widths) - text_columns)
    return "\n".join(
        "  " + "  ".join(f"{cell:{a}{w}}" for cell, a, w in zip(row, aligns, widths, strict=True)).rstrip()
        for row in rows
    )


def front_rows(members: Sequence[Mapping[str, Any]]) -> list[list[str]]:
    """From one output's rows of the front table. Without a prior, there is no simulated error."""
    keys = [key for key in _FRONT_HEADINGS if key in members[0]]
    keys = [key for key in keys if key != "simulated_error" or any(member[key] for member in members)]

    def cell(key: str, value: float) -> str:
        return f"{value:.2f}" if key == "complexity" else f"{value:.4g}" if math.isfinite(value) else "diverges"

    rows = [["chosen" * member["chosen"], *(cell(key, member[key]) for key in keys)] for member in members]
    return [["", *(_FRONT_HEADINGS[key] for key in keys)], *rows]


def groups_of(job: Job) -> Groups:
    groups = [("training", list(job.records)), *([("prior", list(job.priors))] if job.priors else [])]
    return groups + [(f"test {test.source}", [test]) for test in job.tests]


def error_rows(models: Mapping[str, Model[Any]], groups: Groups) -> tuple[list[list[str]], list[IslandsError]]:
    """Each model's RMSEs on each group, and the reasons for those that are missing."""
    named = len(models) > 1
    rows, failures = [["data", *["model"] * named, "output", "one-step", "free run"]], []
    for label, records in groups:
        for name, model in models.items():
            columns = []
            for steps in (1, None):
                try:
                    columns.append([f"{error:.4g}" for error in model.rmse(records, steps).values()])
                except IslandsError as failure:
                    columns.append(["diverges" if isinstance(failure, DivergenceError) else "-"] * len(model.outputs))
                    failures.append(failure)
            rows += [[label, *[name] * named, *cells] for cells in zip(model.outputs, *columns, strict=True)]
    return rows, failures


def equation_parts(model: Model[Any]) -> list[list[str]]:
    """Each equation, rounded, in the pieces between which a line may break."""
    if not isinstance(model, NarxModel):
        return [[str(equation)] for equation in model.equations]
    extents = model.output_extents
    return [
        [f"{each.output}[k] =", *each.summands(DIGITS, extent)]
        for each, extent in zip(model.equations, extents, strict=True)
    ]


def equations_text(model: Model[Any]) -> str:
    """Wrapped to a terminal's width."""
    lines = []
    for first, *summands in equation_parts(model):
        lines.append(f"  {first}")
        for summand in summands:
            if len(lines[-1]) + len(summand) >= _LINE_WIDTH:
                lines.append("     ")
            lines[-1] += " " + summand
    return "\n".join(lines)
