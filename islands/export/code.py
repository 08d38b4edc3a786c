"""A model as standalone Python or C99."""

import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from islands.core.errors import InputError
from islands.core.model import Model
from islands.export.arithmetic import harmless, kernel_tables, sums
from islands.kernel.model import KernelModel


def as_python(model: Model[Any]) -> str:
    """A module that needs only the standard library."""
    return _filled("model.py.jinja", model)


def as_c(model: Model[Any], name: str = "model") -> str:
    """One file, in which every public identifier starts with `name`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,40}", name):
        raise InputError(f"the name {name!r} is no C identifier; use letters, digits and underscores")
    return _filled("model.c.jinja", model, name=name)


def _filled(template: str, model: Model[Any], **content: object) -> str:
    names = model.signal_names
    if isinstance(model, KernelModel):
        limits = [[float(limit) for limit in model.limits[name]] for name in names]
        content |= {"kernels": [kernel_tables(each, names) for each in model.equations], "limits": limits, "sums": []}
    else:
        content |= {"kernels": [], "sums": [sums(each, names) for each in model.equations]}
    # Nothing is escaped for HTML here. Names reach the code only through `literal` and `harmless`.
    templates = Environment(
        loader=PackageLoader("islands.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"harmless": harmless, "literal": ascii, "braces": _braces}
    return templates.get_template(template).render(
        content, model=model, calls=set(re.findall(r"(\w+)\(", str(content["sums"])))
    )


def _braces(values: list[Any]) -> str:
    return str(values).replace("], ", "],\n    ").replace("[", "{").replace("]", "}")
