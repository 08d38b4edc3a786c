"""The settings for lags, and their spelling."""

from typing import Annotated

from pydantic import Field

from islands.core.settings import Settings

MAX_LAG = 500


class LagSettings(Settings):
    ny: Annotated[int, Field(ge=0, le=MAX_LAG)] | None = None
    """Largest output lag. Default: 12 (6 for a kernel model), or less on a short record."""
    nu: Annotated[int, Field(ge=0, le=MAX_LAG)] | None = None
    """Largest input lag, with the same default."""
    lags: str = ""
    """The lags of single signals, such as 'u1=0:3,u2=5:7+10,y=1:2'."""


def spell_sample(signal: str, lag: int) -> str:
    return f"{signal}[k-{lag}]" if lag else f"{signal}[k]"
