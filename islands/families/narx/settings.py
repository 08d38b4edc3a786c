"""The settings of a NARX search."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from islands.core.lags import LagSettings
from islands.core.limits import MAX_DEGREE, MAX_HIDDEN, MAX_TERMS
from islands.families.settings import FitSettings
from islands.runner.topology import GROUP

FACTOR_KINDS = ("abs", "sign", "sqrt", "hinge", "tanh", "difference")

_DEFAULT_HIDDEN = 24
_WHOLE_ISLANDS = 4  # up to so many have a whole population and effort each. Twice as many, or more, have half.
_PAPER = {
    "islands": 1,
    "population": 75,
    "max_generations": 100,
    "ny": 4,
    "nu": 5,
    "origin": "zero",
    "factors": "none",
    "refine": False,
    "survey": False,
    "mutation": "exponents",
    "choice": "accurate",
}


class NarxSettings(FitSettings, LagSettings):
    method: str = "narx"
    degree: int = Field(default=3, ge=1, le=MAX_DEGREE)
    """Most factors in a term, counting powers. 1 gives a linear model, unless `factors` is given."""
    max_terms: Annotated[int, Field(ge=1, le=MAX_TERMS)] | None = None
    """Most terms in an equation. Default: as many as the rows support, up to 64."""
    hidden: Annotated[int, Field(ge=0, le=MAX_HIDDEN)] | None = None
    """Most hidden signals for an output; 0 gives plain NARX. Default: up to 24, where they pay."""
    factors: str | None = None
    """The factors allowed besides powers: none, or some of abs,sign,sqrt,hinge,tanh,difference. Default: all."""
    require: str = ""
    """Terms that the equation must hold, such as 'y[k-1],u[k-2]^2'. 'y2: 1' is for the output y2 alone."""
    forbid: str = ""
    """Terms that it must not hold, written the same way."""
    origin: Literal["auto", "zero", "mean"] = "auto"
    """Write terms about zero, about the signals' means, or try both."""
    refine: bool = True
    """Improve the elites by local moves, and fit them to the free-run error."""
    effort: float = Field(default=1.0, ge=0.01, le=1000)
    """Scales the work that each island's generation spends on that. With fewer islands, the default rises to 1."""
    search_rows: int = Field(default=6000, ge=100, le=1_000_000)
    """Longer data are searched on windows of this many rows in all."""
    complexity: Literal["refined", "terms"] = "refined"
    """Count factors and small coefficients as well as terms, or terms alone."""
    niching: Literal["adaptive", "fixed", "none"] = "adaptive"
    """Give each wiring a niche, and share the elites' fitness within their mean distance or `niche_radius`."""
    niche_radius: float = Field(default=0.1, gt=0)
    """The fixed radius, where the front spans 1 in each objective."""
    clustering: bool = True
    """Send the work and the migrants to the part of the front from which the model will be chosen."""
    crossover: Literal["protected", "plain"] = "protected"
    """Never cut a term that both parents hold, or cut anywhere."""
    mutation: Literal["full", "exponents", "terminals"] = "full"
    """Change terminals only; also exponents; or also add and drop terms and factors."""
    choice: Literal["parsimonious", "accurate"] = "parsimonious"
    """Take the simplest stable model that simulates as well as the best, or the elite of least one-step error."""

    before_they_existed: ClassVar[dict[str, Any]] = FitSettings.before_they_existed | {"hidden": 0}

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        if given.get("preset") == "paper":
            return dict(_PAPER)
        islands = given.get("islands") or given.get("runs") or GROUP
        share = min(max(_WHOLE_ISLANDS / islands, 0.5), 1.0) if isinstance(islands, int) else 1.0
        layout = {"islands": GROUP, "population": round(100 * share), "effort": share, "migrants": 4}
        return layout | ({} if given.get("edges") else {"topology": "groups"})

    @classmethod
    def former_defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        former = {
            "islands": given.get("runs") or 4,
            "population": 100,
            "effort": 1.0,
            "migrants": 2,
            "topology": "ring",
        }
        return {} if given.get("preset") == "paper" else former

    @property
    def objective(self) -> str:
        return "held-out free-run RMSE" if self.refine else "one-step RMSE"

    @property
    def fitted_steps(self) -> int | None:
        return None if self.refine else 1

    @property
    def factor_kinds(self) -> set[str]:
        if self.factors is None:
            return set(FACTOR_KINDS) if self.degree > 1 else set()
        return _kinds_in(self.factors)

    @property
    def is_nonlinear(self) -> bool:
        return self.degree > 1 or bool(self.factor_kinds)

    @property
    def most_hidden(self) -> int:
        return _DEFAULT_HIDDEN * self._may_hide if self.hidden is None else self.hidden

    @property
    def _may_hide(self) -> bool:
        """Listed terms are those of one equation, and a one-step regression has no place for a hidden signal."""
        return self.refine and self.choice == "parsimonious" and not (self.require or self.forbid)

    @model_validator(mode="after")
    def _check_hidden(self) -> Self:
        if self.hidden and not self._may_hide:
            raise ValueError(
                "hidden signals don't go with require, forbid, --no-refine, choice accurate or the paper's preset; "
                "leave out one or the other"
            )
        return self

    @field_validator("factors")
    @classmethod
    def _check_factors(cls, text: str | None) -> str | None:
        if not _kinds_in(text or "") <= set(FACTOR_KINDS):
            raise ValueError(f"give none, or some of {','.join(FACTOR_KINDS)}")
        return text


def _kinds_in(text: str) -> set[str]:
    return {kind.strip() for kind in text.split(",")} - {"", "none"}
