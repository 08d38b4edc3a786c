"""A fit as rows and lines of text, for the terminal and the report."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table
from rich.text import Text

from islands.core.errors import DivergenceError, IslandsError
from islands.core.evaluation import evaluate
from islands.core.expressions import Sample
from islands.core.notation import DIGITS
from islands.core.records import Record
from islands.families.family import FrontLayout
from islands.families.model import Model
from islands.jobs.job import Job

_LINE_WIDTH = 100
_TABLE_KNOTS, _END_SHARE = 4, 0.02

Groups = list[tuple[str, list[Record]]]
"""Records to score on, each group with its label."""


def table(rows: Sequence[Sequence[str]], text_columns: int = 0) -> str:
    """The first `text_columns` are aligned left, and the rest right."""
    grid = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    for column in range(len(rows[0])):
        grid.add_column(justify="left" if column < text_columns else "right", no_wrap=True)
    for row in rows:
        grid.add_row(*map(Text, row))
    # As wide as it takes, and without colours, since the result may go to a file.
    Console(file=(text := io.StringIO()), width=10**6, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def front_rows(members: Sequence[Mapping[str, Any]], layout: FrontLayout) -> list[list[str]]:
    """From one front's rows of the front table. A cost that is zero throughout is left out."""
    keys = [key for key in layout.headings if key != layout.cost or any(member[key] for member in members)]

    def cell(value: float) -> str:
        return str(value) if isinstance(value, int) else f"{value:.4g}" if math.isfinite(value) else "diverges"

    rows = [["chosen" * member["chosen"], *(cell(member[key]) for key in ("member", *keys))] for member in members]
    return [["", "member", *(layout.headings[key] for key in keys)], *rows]


def groups_of(job: Job) -> Groups:
    groups = [("training", list(job.records)), *([("prior", list(job.priors))] if job.priors else [])]
    return groups + [(f"test {test.source}", [test]) for test in job.tests]


def error_rows(models: Mapping[str, Model[Any]], groups: Groups) -> tuple[list[list[str]], list[IslandsError]]:
    """Each model's RMSEs on each group, and the reasons for those of the first model that are missing.

    The others only stand beside it, so one of them that diverges is a finding and no failure.
    """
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
                    failures += [failure] * (name == next(iter(models)))
            rows += [[label, *[name] * named, *cells] for cells in zip(model.outputs, *columns, strict=True)]
    return rows, failures


def change_rows(old: Model[Any], new: Model[Any]) -> list[list[str]]:
    """Of two models with one structure. A term's name has its knots, so both are given where those have moved."""
    rows = [["", "before", "after", "change"]]
    for (was, before), (name, after) in zip(old.coefficients().items(), new.coefficients().items(), strict=False):
        change = f"{100 * (after - before) / abs(before):+.3g}%" if before else "-"
        rows.append([name if name == was else f"{was}, now {name}", f"{before:.6g}", f"{after:.6g}", change])
    return rows


def equation_parts(model: Model[Any]) -> list[list[str]]:
    """Each equation, rounded, in the pieces between which a line may break."""
    return [each.pieces(model.extents[model.all_signals.index(each.output)]) for each in model.equations]


def shown_equations(model: Model[Any]) -> list[tuple[list[str], list[list[str]]]]:
    """Each equation's pieces, and for a curve with many knots the rows of a table that stands in for its terms."""
    shown = []
    for equation, parts in zip(model.equations, equation_parts(model), strict=True):
        if len(knots := equation.knots) < _TABLE_KNOTS:
            shown.append((parts, list[list[str]]()))
            continue
        (source,) = equation.reads
        low, high = model.ranges[source.signal]
        margin = _END_SHARE * (high - low)
        points = np.array([min(low, knots[0] - margin), *knots, max(high, knots[-1] + margin)])
        values = evaluate(equation.expression, lambda _, points=points: points)  # type: ignore[misc]
        rows = [[f"{x:.{DIGITS}g}", f"{y:.{DIGITS}g}"] for x, y in zip(points, values, strict=True)]
        words = f"straight lines in {source} through these points, and on beyond the ends"
        shown.append(([parts[0], words], [[str(source), str(Sample(equation.output))], *rows]))
    return shown


def equations_text(model: Model[Any]) -> str:
    """Wrapped to a terminal's width."""
    lines = []
    for (first, *summands), points in shown_equations(model):
        lines.append(f"  {first}")
        for summand in summands:
            if len(lines[-1]) + len(summand) >= _LINE_WIDTH:
                lines.append("     ")
            lines[-1] += " " + summand
        lines += [f"    {line}" for line in table(points).splitlines()] if points else []
    return "\n".join(lines)
