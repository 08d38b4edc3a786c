"""Fills the HTML templates. Whatever isn't one of our own figures is escaped."""

import shlex
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from islands.core.atomic import write_text
from islands.core.errors import WriteError
from islands.io.names import REPORT_FILE


def write_page(folder: Path, template: str, **content: object) -> Path:
    templates = Environment(
        loader=PackageLoader("islands.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    try:
        write_text(folder / REPORT_FILE, templates.get_template(template).render(content))
    except WriteError as error:
        raise WriteError(f"{error}, then run `islands report {shlex.quote(str(folder))}`") from None
    return folder / REPORT_FILE
