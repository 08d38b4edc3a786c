"""Fills the HTML templates. All content is escaped, and the page may run only the two scripts that draw its figures."""

import base64
import hashlib
import shlex
from functools import cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from islands.core.atomic import write_text
from islands.core.errors import WriteError
from islands.io.names import REPORT_FILE

_SCRIPTS = (("plotly", "package_data/plotly.min.js"), ("islands.report", "templates/draw.js"))


def page(template: str, **content: object) -> str:
    return _templates().get_template(template).render(content)


def write_page(folder: Path, template: str, **content: object) -> Path:
    try:
        write_text(folder / REPORT_FILE, page(template, **content))
    except WriteError as error:
        raise WriteError(f"{error}, then run `islands report {shlex.quote(str(folder))}`") from None
    return folder / REPORT_FILE


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("islands.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    scripts = [files(package).joinpath(path).read_text("utf-8") for package, path in _SCRIPTS]
    digests = (base64.b64encode(hashlib.sha256(each.encode()).digest()).decode() for each in scripts)
    templates.globals |= {"scripts": list(map(Markup, scripts)), "allowed": " ".join(f"'sha256-{d}'" for d in digests)}
    return templates
