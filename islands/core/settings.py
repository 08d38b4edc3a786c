"""The base of every settings class."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from islands.core.errors import InputError

_LISTED = 30


class Settings(BaseModel):
    """Immutable and strict about names. One class feeds flags, TOML and Python, so each gets one error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    def __init__(self, **values: Any) -> None:
        require_known(values, type(self).model_fields, "setting")
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            place = ".".join(part for part in first["loc"] if isinstance(part, str))
            if first["type"] == "missing":
                reason = f"{place} is missing; add it"
            elif place:
                reason = f"{place} = {first['input']!r} is impossible: {reason[0].lower()}{reason[1:]}"
            raise InputError(reason) from None


def require_known(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            few = f"give one of {', '.join(islice(known, _LISTED))}" + ", ..." * (len(known) > _LISTED)
            raise InputError(f"there is no {kind} {name!r}; " + (f"did you mean {close[0]!r}?" if close else few))


def with_underscores(values: Mapping[str, Any]) -> dict[str, Any]:
    """A file may spell a key as its flag is spelled."""
    return {key.replace("-", "_"): value for key, value in values.items()}
