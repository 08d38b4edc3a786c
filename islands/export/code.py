"""A model as standalone Python or C99."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from islands.core.dynamics import REST_SAMPLES, REST_TOLERANCE
from islands.core.errors import InputError
from islands.export.statements import Statements
from islands.families.model import Model


def as_python(model: Model[Any]) -> str:
    """The text of a Python module with `simulate(data)` and `step(x)`. It needs only the standard library."""
    return _filled("model.py.jinja", model, Statements(model))


def as_c(model: Model[Any], name: str = "model") -> str:
    """The text of one C99 file that steps the model. Every public identifier in it starts with `name`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,40}", name):
        raise InputError(f"the name {name!r} is no C identifier; use letters, digits and underscores")
    return _filled("model.c.jinja", model, Statements(model, f"{name}_"), name=name)


def _filled(template: str, model: Model[Any], code: Statements, **content: object) -> str:
    # Nothing is escaped for HTML here. Names reach the code only through `literal` and `harmless`.
    templates = Environment(
        loader=PackageLoader("islands.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"harmless": _harmless, "literal": ascii, "numbers": _numbers}
    middles, extents = (values[len(model.signal_names) :].tolist() for values in (model.middles, model.extents))
    rest = {"middles": middles, "extents": extents, "samples": REST_SAMPLES, "tolerance": REST_TOLERANCE}
    return templates.get_template(template).render(content, model=model, code=code, rest=rest)


def _harmless(name: str) -> str:
    """For a comment, which no character of a name may end."""
    return re.sub(r"[^A-Za-z0-9 _.,()\[\]+-]", "_", name)


def _numbers(values: list[float]) -> str:
    rows = (", ".join(repr(float(value)) for value in values[first : first + 4]) for first in range(0, len(values), 4))
    return ",\n    ".join(rows)
