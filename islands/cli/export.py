"""`islands export`."""

from pathlib import Path
from typing import Literal

from islands.cli.destination import check_destination


def export(model: Path, /, *, to: Literal["text", "csv"] = "text", out: Path | None = None) -> None:
    """Print a model with exact coefficients, in your units.

    Parameters
    ----------
    model
        A model.json, or the folder of a fit.
    to
        The equations as text, or a table of terms.
    out
        A file to write in place of standard output.
    """
    from islands.core.atomic import write_text
    from islands.estimators.storage import load_model
    from islands.report.export import as_csv, as_text

    text = {"text": as_text, "csv": as_csv}[to](load_model(model))
    if out is None:
        print(text, end="")
    else:
        check_destination(out, model)
        write_text(out, text)
