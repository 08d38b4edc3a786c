"""How much each term of an equation matters, and how well the data pin its coefficient down."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, InputError
from islands.core.records import Record
from islands.diagnostics.spans import residuals, spans_of
from islands.narx.equation import Equation, Term
from islands.narx.model import NarxModel

_ROWS, _BLOCKS = 20_000, 16
_NUDGE = 1e-7  # of the output's range


@dataclass(frozen=True)
class Contribution:
    term: Term
    share: float
    """The term's standard deviation over the output's. Terms that cancel can each exceed 1."""
    standard_error: float
    """Of the coefficient, taking the choice of terms as given. It is NaN if the free run diverges."""


def contributions(
    model: NarxModel, records: Sequence[Record], steps: int | None = None
) -> dict[str, list[Contribution]]:
    """On the training records. `steps` is 1 for coefficients that were fitted one step ahead."""
    if not isinstance(model, NarxModel):
        raise InputError("a kernel model has no terms to weigh")
    pieces, found = spans_of(model, records, _ROWS), {}
    for place, equation in enumerate(model.equations):
        columns = [_column(model, equation.output, term, pieces) for term in equation.terms]
        deviation = np.concatenate([each.signals[equation.output] for each in pieces]).std() or 1.0
        try:
            errors = _standard_errors(model, place, columns, pieces, steps)
        except DivergenceError:
            errors = np.full(len(columns), math.nan)
        found[equation.output] = [
            Contribution(term, float(abs(term.coefficient) * column.std() / deviation), float(error))
            for term, column, error in zip(equation.terms, columns, errors, strict=True)
        ]
    return found


def _column(model: NarxModel, output: str, term: Term, pieces: Sequence[Record]) -> Floats:
    alone = model.with_equation(Equation(output, (replace(term, coefficient=1.0),)))
    place, names = model.outputs.index(output), model.signal_names
    return np.concatenate([alone.one_step(each.stack(names))[place, model.largest_lag :] for each in pieces])


def _standard_errors(
    model: NarxModel, place: int, columns: list[Floats], pieces: Sequence[Record], steps: int | None
) -> Floats:
    """By the jackknife over blocks of rows on the linearised fit, which allows for a correlated residual."""
    equation, error = model.equations[place], np.hstack(residuals(model, pieces, steps))[place]
    nudges = np.array([_NUDGE * model.output_extents[place] / (np.abs(each).max() or 1.0) for each in columns])
    changes = np.empty((len(error), len(columns)))
    for number, (term, nudge) in enumerate(zip(equation.terms, nudges, strict=True)):
        terms = [
            *equation.terms[:number],
            replace(term, coefficient=term.coefficient + nudge),
            *equation.terms[number + 1 :],
        ]
        nudged = model.with_equation(replace(equation, terms=tuple(terms)))
        changes[:, number] = error - np.hstack(residuals(nudged, pieces, steps))[place]
    # Each block's triangular factor stands for its rows.
    blocks = [
        np.linalg.qr(part, mode="r")
        for part in np.array_split(np.column_stack([changes, error]), min(_BLOCKS, len(error)))
    ]
    if len(blocks) < 2:
        return np.full(len(columns), math.nan)
    rests = (np.vstack(blocks[:left_out] + blocks[left_out + 1 :]) for left_out in range(len(blocks)))
    moves = np.array([np.linalg.lstsq(rest[:, :-1], rest[:, -1])[0] for rest in rests])
    return np.asarray(nudges * moves.std(axis=0) * math.sqrt(len(blocks) - 1))
