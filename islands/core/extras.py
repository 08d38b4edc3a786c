"""The libraries that only some users install."""

from importlib import import_module
from typing import Any

from islands.core.errors import IslandsError


def optional(package: str, title: str) -> Any:
    """The module, whose extra has the same name."""
    try:
        return import_module(package)
    except ImportError:
        raise IslandsError(f"this needs {title}; install the `{package}` extra") from None
