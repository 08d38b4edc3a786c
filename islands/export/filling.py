"""Fills the templates of exported code. A user's names reach it only through the filters `literal` and `harmless`."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from islands.core.dynamics import REST_SAMPLES, REST_TOLERANCE
from islands.core.errors import InputError
from islands.families.model import Model

_NAME = r"[A-Za-z][A-Za-z0-9_]{0,40}"


def filled(template: str, model: Model[Any], **content: object) -> str:
    templates = Environment(
        loader=PackageLoader("islands.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"harmless": _harmless, "literal": ascii, "numbers": _numbers}
    middles, extents = (values[len(model.signal_names) :].tolist() for values in (model.middles, model.extents))
    rest = {"middles": middles, "extents": extents, "samples": REST_SAMPLES, "tolerance": REST_TOLERANCE}
    depths = [sum(sample.signal == name for sample in model.states) for name in model.all_signals]
    return templates.get_template(template).render(content, model=model, rest=rest, depths=depths)


def is_identifier(name: str) -> bool:
    return bool(re.fullmatch(_NAME, name))


def require_identifier(name: str, language: str) -> None:
    if not is_identifier(name):
        raise InputError(f"the name {name!r} is no {language} identifier; use letters, digits and underscores")


def _harmless(name: str) -> str:
    """For a comment, which no character of a name may end."""
    return re.sub(r"[^A-Za-z0-9 _.,()\[\]+-]", "_", name)


def _numbers(values: list[float], line_break: str = "\n    ") -> str:
    rows = (", ".join(repr(float(value)) for value in values[first : first + 4]) for first in range(0, len(values), 4))
    return f",{line_break}".join(rows)
