"""A model as standalone Python or C99."""

from typing import Any

from islands.core.records import Record
from islands.export.filling import filled, require_identifier
from islands.export.start import start_of
from islands.export.statements import Statements
from islands.families.model import Model


def as_python(model: Model[Any]) -> str:
    """The text of a Python module with `simulate(data)` and `step(x)`. It needs only the standard library."""
    return filled("model.py.jinja", model, code=Statements(model))


def as_c(model: Model[Any], name: str = "model", start: Record | None = None) -> str:
    """The text of one C99 file that steps the model. Every public identifier in it starts with `name`.

    Its function `reset` begins at rest, or after the last row of `start`, from which the state is estimated.
    """
    require_identifier(name, "C")
    return filled("model.c.jinja", model, code=Statements(model, f"{name}_"), name=name, start=start_of(model, start))
