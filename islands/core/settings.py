"""The base of every settings class."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from islands.core.errors import InputError


class Settings(BaseModel):
    """Immutable and strict about names. One class feeds flags, TOML and Python, so each gets one error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    def __init__(self, **values: Any) -> None:
        for name in values:
            if name not in type(self).model_fields:
                close = difflib.get_close_matches(name, type(self).model_fields, n=1)
                hint = f"did you mean {close[0]!r}?" if close else "see `islands fit --help`"
                raise InputError(f"there is no setting {name!r}; {hint}")
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            reason = first["msg"].removeprefix("Value error, ")
            if first["loc"]:
                reason = f"{first['loc'][0]} = {first['input']!r} is impossible: {reason[0].lower()}{reason[1:]}"
            raise InputError(reason) from None
