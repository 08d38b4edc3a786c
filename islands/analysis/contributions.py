"""How much each term of an equation matters, and how well the data pin its coefficient down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from islands.analysis.spans import residuals, spans_of
from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, InputError
from islands.core.evaluation import evaluate
from islands.core.expressions import Expression, Sample
from islands.core.notation import TEXT
from islands.core.records import Record
from islands.core.training import fill_holes
from islands.families.model import Model
from islands.fitting.jackknife import jackknife
from islands.fitting.start_values import estimate_past

_ROWS = 20_000
_NUDGE = 1e-7  # of the signal's range


class NamedTerm(NamedTuple):
    name: str
    coefficient: float


@dataclass(frozen=True)
class Contribution:
    term: NamedTerm
    share: float
    """The term's standard deviation over that of its equation's signal. Terms that cancel can each exceed 1."""
    standard_error: float
    """Of the coefficient, taking the choice of terms as given. It is NaN if the data or the family can't tell."""


def contributions(
    model: Model[Any], records: Sequence[Record], steps: int | None = None
) -> dict[str, list[Contribution]]:
    """For each equation's signal, each term's `term.name`, `term.coefficient`, `share` and `standard_error`.

    `records` are the training records. `steps` is 1 for coefficients from plain least squares.
    """
    if not all(equation.summands for equation in model.equations):
        raise InputError(f"a {model.method} model has no terms to weigh")
    pieces, found = spans_of(model, records, _ROWS), {}
    tables = [_corrected_run(model, piece) for piece in pieces]
    columns = [[_values(model, term.product, tables) for term in each.summands] for each in model.equations]
    try:
        errors = _standard_errors(model, columns, pieces, steps)
    except DivergenceError:
        errors = {}
    for equation, own_columns in zip(model.equations, columns, strict=True):
        deviation = _values(model, Sample(equation.output), tables).std() or 1.0
        own_errors = errors.get(equation.output, [math.nan] * len(own_columns))
        found[equation.output] = [
            Contribution(
                NamedTerm(TEXT.product(t), t.coefficient), float(abs(t.coefficient) * column.std() / deviation), error
            )
            for t, column, error in zip(equation.summands, own_columns, own_errors, strict=True)
        ]
    return found


def _corrected_run(model: Model[Any], piece: Record) -> Floats:
    """A table with the hidden signals filled in."""
    lag, first = model.largest_lag, model.start_rows
    signals = piece.stack(model.signal_names)
    for signal in signals:
        fill_holes(signal, np.isnan(signal))
    table = model.table(signals[:, first - lag :])
    table[: len(model.all_signals), :lag] = estimate_past(model, signals[:, :first])
    model.run_corrected(table, lag)
    return table


def _values(model: Model[Any], expression: Expression, tables: list[Floats]) -> Floats:
    def sample(node: Sample) -> Floats:
        row, first = model.all_signals.index(node.signal), model.largest_lag - node.lag
        return np.concatenate([table[row, first : table.shape[1] - node.lag] for table in tables])

    return np.broadcast_to(evaluate(expression, sample), sample(Sample(model.outputs[0])).shape)


def _standard_errors(
    model: Model[Any], columns: list[list[Floats]], pieces: Sequence[Record], steps: int | None
) -> dict[str, list[float]]:
    """Of the outputs' equations. A hidden signal's scale is arbitrary, so its coefficients have none."""
    found = {}
    for place, (equation, own_columns) in enumerate(zip(model.equations, columns, strict=True)):
        coefficients = np.array([term.coefficient for term in equation.summands])
        if equation.hidden or equation.with_coefficients(coefficients) is None:
            continue
        output, ahead = (
            model.outputs.index(equation.output),
            1 if equation.output in model.fitted_by_likelihood else steps,
        )
        errors = np.hstack(residuals(model, pieces, ahead))
        extent = model.extents[model.output_rows][output]
        nudges = np.array([_NUDGE * extent / (np.abs(each).max() or 1.0) for each in own_columns])
        changes = []
        for nudge in np.diag(nudges):
            equations = list(model.equations)
            equations[place] = equation.with_coefficients(coefficients + nudge)
            nudged = replace(model, equations=tuple(equations))
            changes.append(errors[output] - np.hstack(residuals(nudged, pieces, ahead))[output])
        found[equation.output] = (nudges * jackknife(np.column_stack([*changes, errors[output]]))).tolist()
    return found
