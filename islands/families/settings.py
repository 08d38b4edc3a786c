"""The settings that every fit has. Each family adds its own in a subclass."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, cast

from pydantic import Field, model_validator

from islands.core.errors import InputError
from islands.families.family import Family
from islands.families.registry import DEFAULT_METHOD, families, family_named
from islands.runner.settings import RunSettings


class FitSettings(RunSettings):
    """Everything that can be set for a fit, by the names of the flags of `islands fit`.

    `FitSettings(method="kernel", loss="worst")` gives an instance of that family's subclass. A mistake raises
    `InputError`.
    """

    method: str = DEFAULT_METHOD
    """The kind of model: narx for a readable equation, kernel for few samples, or physical for your own equations."""
    preset: Literal["paper"] | None = None
    """Start from the setting of the method's source paper. Other settings override it."""
    population: int = Field(default=100, ge=2, le=100_000)
    """Candidates on each island. With fewer islands, the default rises to 100."""
    runs: Annotated[int, Field(ge=1, le=4096)] | None = None
    """Another name for `islands`."""
    prior_worth: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    """How many measured samples the whole prior counts as. Default: found from the data."""
    keep_cells: bool = False
    """Fit to every cell as it is. Otherwise sentinels, spikes and frozen stretches are left out, and named."""
    survey: bool = True
    """Look for dead times, step tests and feedback before the search, and correct a prior by the measurements."""

    rivals: ClassVar[tuple[tuple[set[str], set[str]], ...]] = (({"runs"}, {"islands"}), ({"edges"}, {"topology"}))
    """Pairs of groups of settings that exclude each other."""
    before_they_existed: ClassVar[dict[str, Any]] = {"keep_cells": True, "survey": False}
    """A run that was stored without these settings goes on as it began."""

    implied_by: ClassVar[str | None] = None
    """A setting that chooses this family where no `method` is given."""
    files: ClassVar[tuple[str, ...]] = ()
    """The settings that may name a file."""

    def __new__(cls, **values: Any) -> Self:
        implied = (name for name, family in families().items() if values.get(family.settings.implied_by or ""))
        method = str(values.get("method", next(implied, DEFAULT_METHOD)))
        kind = family_named(method).settings if cls is FitSettings else cls
        return cast(Self, object.__new__(kind))

    def __init__(self, **values: Any) -> None:
        super().__init__(**{name: value for name, value in values.items() if not self._is_foreign(name, value)})

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> "FitSettings":
        """From a folder, which may list the other families' settings as well."""
        own = family_named(str(values.get("method", DEFAULT_METHOD))).settings
        every = {name for family in families().values() for name in family.settings.model_fields}
        foreign = every - own.model_fields.keys()
        return FitSettings(
            **own.before_they_existed | {name: value for name, value in values.items() if name not in foreign}
        )

    def continuing(self, stored: Mapping[str, Any]) -> Self:
        """For a run that was stored before some of them existed."""
        return self.model_copy(
            update={name: value for name, value in self.before_they_existed.items() if name not in stored}
        )

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that depend on other settings, such as a preset's."""
        return {}

    @classmethod
    def former_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those that have changed since version 2 of a study's journal. A study goes on as it began."""
        return {}

    @property
    def family(self) -> Family:
        return family_named(self.method)

    @property
    def objective(self) -> str:
        """The error that the search minimises, to which a target applies."""
        return f"error of the {self.method} search"

    @property
    def front_errors(self) -> str:
        """What the errors in the front's table are."""
        return "RMSE on the training data"

    @property
    def fitted_steps(self) -> int | None:
        """How many steps ahead the parameters are fitted; None for the free run."""
        return None

    @property
    def needs_prior(self) -> bool:
        return self.prior_worth is not None

    @property
    def corrects_prior(self) -> bool:
        """A user who says what the prior is worth means the prior as it is, and so does a paper."""
        return self.survey and self.preset != "paper" and not self.needs_prior

    @property
    def evaluations_per_generation(self) -> int:
        """The candidates that are bred."""
        return self.islands * self.population

    def require_method(self, method: str) -> Self:
        if self.method != method:
            raise InputError(f"fit_{method} needs FitSettings(method={method!r})")
        return self

    @classmethod
    def _is_foreign(cls, name: str, value: Any) -> bool:
        """Another family's setting is passed over at its default, and refused otherwise."""
        for family in families().values() if name not in cls.model_fields else ():
            if field := family.settings.model_fields.get(name):
                if value != field.default:
                    raise InputError(f"{name} is a setting of --method {family.name}; give that, or leave it out")
                return True
        return False

    @model_validator(mode="before")
    @classmethod
    def _apply_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        alias = {} if values.get("runs") is None else {"islands": values["runs"]}
        return cls.defaults_for(values) | alias | values

    @model_validator(mode="after")
    def _check_alias(self) -> Self:
        if self.runs not in (None, self.islands):
            raise ValueError("runs is another name for islands; give only one")
        return self


def beside(file: Path, values: Mapping[str, Any]) -> dict[str, Any]:
    """The settings from a file, with any other file that they name looked for beside it."""
    named = {name for family in families().values() for name in family.settings.files}
    paths = {
        name: each for name, each in values.items() if name in named and isinstance(each, str) and "\n" not in each
    }
    return dict(values) | {name: file.parent / each for name, each in paths.items() if each}
