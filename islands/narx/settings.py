"""The settings of a NARX search."""

from typing import Annotated, Literal

from pydantic import Field

from islands.core.settings import Settings

MAX_DEGREE = 10
MAX_LAG = 500
MAX_TERMS = 64


class NarxSettings(Settings):
    ny: Annotated[int, Field(ge=0, le=MAX_LAG)] | None = None
    """Largest output lag. Default: 12, or less on a short record."""
    nu: Annotated[int, Field(ge=0, le=MAX_LAG)] | None = None
    """Largest input lag. Default: 12, or less on a short record."""
    degree: int = Field(default=3, ge=1, le=MAX_DEGREE)
    """Most factors in a term, counting powers."""
    max_terms: Annotated[int, Field(ge=1, le=MAX_TERMS)] | None = None
    """Most terms in an equation. Default: as many as the rows support."""
    origin: Literal["auto", "zero", "mean"] = "auto"
    """Write terms about zero, about the signals' means, or try both."""
    population: int = Field(default=100, ge=2, le=100_000)
    """Candidates on each island."""
    search_rows: int = Field(default=10_000, ge=100, le=1_000_000)
    """Longer data are searched on windows of this many rows in all; the finalists are fitted on every row."""
    complexity: Literal["refined", "terms"] = "refined"
    """Count factors and small coefficients as well as terms, or terms alone."""
    niching: Literal["adaptive", "fixed"] = "adaptive"
    """Share the elites' fitness within their mean distance, or within `niche_radius`."""
    niche_radius: float = Field(default=0.1, gt=0)
    """The fixed radius, where the front spans 1 in each objective."""
    clustering: bool = True
    """Favour the elites that are better than their centroid in both objectives."""
    crossover: Literal["protected", "plain"] = "protected"
    """Never cut a term that both parents hold, or cut anywhere."""
    mutation: Literal["full", "exponents", "terminals"] = "full"
    """Change terminals only; also exponents; or also add and drop terms and factors."""
    choice: Literal["parsimonious", "accurate"] = "parsimonious"
    """Take the simplest model that is as good as the best within the noise, or the most accurate elite."""
