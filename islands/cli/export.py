"""`islands export`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

from islands.cli.destination import check_destination


def export(
    model: Path,
    /,
    *,
    to: Literal["text", "csv", "latex", "python", "c"] = "text",
    name: str = "model",
    out: Path | None = None,
) -> None:
    """Print a model in your units.

    Parameters
    ----------
    model
        A model.json, or the folder of a fit.
    to
        The equations as text or LaTeX, a table of terms, or standalone code. Only LaTeX is rounded.
    name
        The prefix of the C code's identifiers.
    out
        A file to write in place of standard output.
    """
    from islands.core.atomic import write_text
    from islands.export.code import as_c, as_python
    from islands.export.latex import as_latex
    from islands.export.plain import as_csv, as_text
    from islands.families.model_file import load_model

    forms: dict[str, Callable[[Any], str]] = {
        "text": as_text,
        "csv": as_csv,
        "latex": as_latex,
        "python": as_python,
        "c": partial(as_c, name=name),
    }
    text = forms[to](load_model(model))
    if out is None:
        print(text, end="")
    else:
        check_destination(out, model)
        write_text(out, text, follow_link=True)
