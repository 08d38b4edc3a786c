"""How much each term of an equation matters, and how well the data pin its coefficient down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from islands.analysis.spans import residuals, spans_of
from islands.core.arrays import Floats
from islands.core.equation import AnyEquation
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
    """How far the free run moves if the term is held at its mean, over the output's deviation.

    It is infinite if the run then diverges, and NaN if the family can't tell or the model has no free run.
    """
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
    lag = model.largest_lag
    plain = _free_runs(model, tables, lag)
    for place, (equation, own_columns) in enumerate(zip(model.equations, columns, strict=True)):
        own_errors = errors.get(equation.output, [math.nan] * len(own_columns))
        means = (term.coefficient * column.mean() for term, column in zip(equation.summands, own_columns, strict=True))
        held = (equation.with_summand_held(number, float(mean)) for number, mean in enumerate(means))
        shares = (_share(plain, each and _with(model, place, each), tables, lag) for each in held)
        found[equation.output] = [
            Contribution(NamedTerm(TEXT.product(term), term.coefficient), share, error)
            for term, share, error in zip(equation.summands, shares, own_errors, strict=True)
        ]
    return found


def _with(model: Model[Any], place: int, equation: AnyEquation) -> Model[Any]:
    return replace(model, equations=(*model.equations[:place], equation, *model.equations[place + 1 :]))


def _share(plain: Floats | None, changed: Model[Any] | None, tables: list[Floats], lag: int) -> float:
    """Of the output that moves most."""
    if plain is None or changed is None:
        return math.nan
    if (runs := _free_runs(changed, tables, lag)) is None:
        return math.inf
    deviations = plain.std(axis=1)
    return float(np.max(np.sqrt(np.mean((runs - plain) ** 2, axis=1)) / np.where(deviations > 0, deviations, np.inf)))


def _free_runs(model: Model[Any], tables: list[Floats], lag: int) -> Floats | None:
    """The outputs after so many first columns of each table, end to end. None if one diverges."""
    runs, bounds = [], model.bounds(model.middles[:, None])
    for table in (model.table(each[: len(model.all_signals)]) for each in tables):
        if model.run(table, np.array([[lag, table.shape[1]]]), bounds)[0] < table.shape[1]:
            return None
        runs.append(table[model.output_rows, lag:])
    return np.hstack(runs)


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
            nudged = _with(model, place, equation.with_coefficients(coefficients + nudge))
            changes.append(errors[output] - np.hstack(residuals(nudged, pieces, ahead))[output])
        found[equation.output] = (nudges * jackknife(np.column_stack([*changes, errors[output]]))).tolist()
    return found
