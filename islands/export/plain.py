"""A model as text or as a table. Coefficients are exact and in the user's units."""

from typing import Any

from islands.core.errors import InputError
from islands.core.notation import TEXT
from islands.families.model import Model
from islands.io.csv_writer import csv_text


def as_text(model: Model[Any]) -> str:
    """Each equation in full, and below it any parts and lists of numbers that it names."""
    lines = [line for equation in model.equations for line in equation.lines()]
    return "\n".join([*lines, *model.remarks(rounded=False), ""])


def as_csv(model: Model[Any]) -> str:
    if not all(equation.summands for equation in model.equations):
        raise InputError(f"a {model.method} model has no terms to list; use --to text")
    terms = [(each.output, TEXT.product(term), term.coefficient) for each in model.equations for term in each.summands]
    return csv_text([("output", "term", "coefficient"), *terms])
