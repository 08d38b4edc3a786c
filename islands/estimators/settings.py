"""Everything that can be set for a fit."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from islands.core.errors import InputError
from islands.core.lags import LagSettings
from islands.kernel.settings import KernelSettings
from islands.narx.settings import NarxSettings
from islands.runner.settings import RunSettings

Method = Literal["narx", "kernel"]

_PAPER: dict[str, dict[str, Any]] = {
    "narx": {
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
    },
    "kernel": {"tuning": "paper", "variation": "genes", "centres": 2000},
}
_KERNEL_RUNS = {"islands": 10, "max_generations": 100}
# Runs that exchange nothing need not stop to report.
_APART = {"topology": "none", "migration_interval": 100}
_SHARED = {*LagSettings.model_fields, "population"}


class FitSettings(RunSettings, KernelSettings, NarxSettings):
    method: Method = "narx"
    """A readable equation, or a kernel model for few samples."""
    preset: Literal["paper"] | None = None
    """Start from the setting of the method's source paper. Other settings override it."""
    runs: Annotated[int, Field(ge=1, le=4096)] | None = None
    """Another name for `islands`. A kernel fit has 10 runs of 100 generations, with no migration, by default."""
    prior_worth: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    """How many measured samples the whole prior counts as. Default: found from the data."""

    def require_method(self, method: Method) -> Self:
        if self.method != method:
            raise InputError(f"fit_{method} needs FitSettings(method={method!r})")
        return self

    @model_validator(mode="before")
    @classmethod
    def _apply_defaults(cls, values: dict[str, Any]) -> dict[str, Any]:
        method, defaults = str(values.get("method", "narx")), {}
        if method == "kernel":
            defaults = _KERNEL_RUNS | ({} if {"topology", "edges"} & values.keys() else _APART)
        if values.get("preset") == "paper":
            defaults |= _PAPER.get(method, {})
        if values.get("runs") is not None:
            defaults["islands"] = values["runs"]
        return defaults | values

    @model_validator(mode="after")
    def _check_method(self) -> Self:
        other, fields = ("kernel", KernelSettings) if self.method == "narx" else ("narx", NarxSettings)
        for name, field in fields.model_fields.items():
            if name not in _SHARED and getattr(self, name) != field.default:
                raise ValueError(f"{name} is a setting of --method {other}; give that, or leave it out")
        if self.runs not in (None, self.islands):
            raise ValueError("runs is another name for islands; give only one")
        if self.tuning == "paper" and self.prior_worth is not None:
            raise ValueError("the paper's tuning has no prior_worth; leave one out")
        return self
