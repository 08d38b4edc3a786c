"""The settings of a kernel fit."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from islands.core.lags import LagSettings
from islands.families.settings import FitSettings

PAPER_RIDGES = tuple(10.0**power for power in range(-6, 1))

Loss = Literal["squared", "absolute", "worst"]

_LOSS_NAMES = {"squared": "RMSE", "absolute": "mean absolute error", "worst": "worst error"}
_RUNS = {"islands": 10, "max_generations": 100}
# Runs that exchange nothing need not stop to report.
_APART = {"topology": "none", "migration_interval": 100}
_PAPER = {"tuning": "paper", "variation": "genes", "centres": 2000}


class KernelSettings(FitSettings, LagSettings):
    method: str = "kernel"
    regressors: str = ""
    """What a kernel model reads, such as 'y[k-1],y[k-2],u[k-3]'. Default: chosen from the data."""
    tuning: Literal["evidence", "paper"] = "evidence"
    """How the bandwidth, the ridge and the one model are chosen."""
    loss: Loss = "squared"
    """The error that both objectives measure: root mean squared, mean absolute, or worst-case."""
    front: Literal["nsga2", "exact"] = "nsga2"
    """Evolve the front, or solve for it. Only the squared loss has an exact front."""
    variation: Literal["vectors", "genes"] = "vectors"
    """NSGA-II moves whole weight vectors, or varies each weight apart."""
    centres: int = Field(default=400, ge=2, le=5000)
    """The most samples that serve as kernel centres."""

    rivals = (*FitSettings.rivals, ({"regressors"}, {"ny", "nu", "lags"}))

    @classmethod
    def defaults_for(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        apart = {} if {"topology", "edges"} & given.keys() else _APART
        return {**_RUNS, **apart, **(_PAPER if given.get("preset") == "paper" else {})}

    @property
    def objective(self) -> str:
        return f"{'penalised ' * (self.tuning == 'evidence')}{self.loss} error on the measured samples"

    @property
    def front_errors(self) -> str:
        return f"one-step {_LOSS_NAMES[self.loss]} on the training samples"

    @property
    def needs_prior(self) -> bool:
        return super().needs_prior or self.tuning == "paper"

    @property
    def evaluations_per_generation(self) -> int:
        return super().evaluations_per_generation + len(PAPER_RIDGES) * self.population * (self.tuning == "paper")

    @model_validator(mode="after")
    def _check_front(self) -> Self:
        if self.front == "exact" and (self.loss != "squared" or self.tuning == "paper"):
            raise ValueError("front = 'exact' needs loss = 'squared' and tuning = 'evidence'")
        if self.regressors and (self.lags or self.ny is not None or self.nu is not None):
            raise ValueError("regressors and ny, nu or lags exclude each other; give only one")
        if self.tuning == "paper" and self.prior_worth is not None:
            raise ValueError("the paper's tuning has no prior_worth; leave one out")
        return self
