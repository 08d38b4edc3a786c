"""The settings for lags."""

from typing import Annotated

from pydantic import Field

from islands.core.limits import MAX_LAG, MAX_ORDER
from islands.core.settings import Settings


class LagSettings(Settings):
    ny: Annotated[int, Field(ge=0, le=MAX_ORDER)] | None = None
    """Largest output lag. Default: 12 or less, by the method and the record's length."""
    nu: Annotated[int, Field(ge=0, le=MAX_LAG)] | None = None
    """Largest input lag, with the same default."""
    lags: str = ""
    """The lags of single signals, such as 'u1=0:3,u2=5:7+10,y=1:2'."""
