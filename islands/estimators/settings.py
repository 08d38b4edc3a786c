"""Everything that can be set for a fit."""

from typing import Any, Literal

from pydantic import model_validator

from islands.narx.settings import NarxSettings
from islands.runner.settings import RunSettings

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {
        "islands": 1,
        "population": 75,
        "max_generations": 100,
        "ny": 4,
        "nu": 5,
        "origin": "zero",
        "factors": "none",
        "refine": False,
        "mutation": "exponents",
        "choice": "accurate",
    }
}


class FitSettings(RunSettings, NarxSettings):
    preset: Literal["paper"] | None = None
    """Start from the source paper's setting. Other settings override it."""

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        return PRESETS.get(str(values.get("preset")), {}) | values
