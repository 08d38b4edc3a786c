"""Objects whose caches stay behind when they travel."""

from functools import cached_property
from typing import Any


class Caching:
    """It is pickled without its cached properties, so each process builds its own."""

    def __getstate__(self) -> dict[str, Any]:
        return without_caches(vars(self), type(self))


def without_caches(attributes: dict[str, Any], kind: type) -> dict[str, Any]:
    return {
        name: value for name, value in attributes.items() if not isinstance(getattr(kind, name, None), cached_property)
    }
