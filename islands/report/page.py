"""Fills the HTML templates. Whatever isn't one of our own figures is escaped."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from islands.core.atomic import write_text
from islands.io.names import REPORT_FILE


def write_page(folder: Path, template: str, **content: object) -> Path:
    templates = Environment(
        loader=PackageLoader("islands.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    write_text(folder / REPORT_FILE, templates.get_template(template).render(content))
    return folder / REPORT_FILE
