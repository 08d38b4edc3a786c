"""The settings of a fit of the user's own equations."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import field_validator, model_validator

from islands.families.settings import FitSettings
from islands.io.toml_file import read_text
from islands.runner.topology import GROUP

_LAYOUT = {"islands": GROUP, "population": 16, "max_generations": 100, "stagnation": 20, "migration_interval": 5}


class PhysicalSettings(FitSettings):
    method: str = "physical"
    equations: str = ""
    """A TOML file of your own equations, whose parameters are fitted. From Python, its text will do too."""
    add_terms: bool = False
    """Search for the terms that those equations lack."""

    implied_by: ClassVar[str | None] = "equations"
    files: ClassVar[tuple[str, ...]] = ("equations",)

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return dict(_LAYOUT)

    @property
    def objective(self) -> str:
        return "free-run RMSE"

    @field_validator("equations", mode="before")
    @classmethod
    def _read_file(cls, given: Any) -> Any:
        """The text is kept, so that neither a worker nor a resumed fit needs the file."""
        is_path = isinstance(given, PathLike) or (isinstance(given, str) and given and "\n" not in given)
        return read_text(Path(given)) + "\n" if is_path else given

    @model_validator(mode="after")
    def _check_preset(self) -> Self:
        if self.preset:
            raise ValueError("your own equations have no preset; leave it out")
        return self
