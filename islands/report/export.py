"""A model in forms that other programs read. Coefficients are exact and in the user's units."""

from islands.io.tables import csv_text
from islands.narx.model import NarxModel


def as_text(model: NarxModel) -> str:
    return f"{model}\n"


def as_csv(model: NarxModel) -> str:
    terms = [(each.output, term.name, term.coefficient) for each in model.equations for term in each.terms]
    return csv_text([("output", "term", "coefficient"), *terms])
