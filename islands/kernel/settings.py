"""The settings of a kernel fit."""

from typing import Literal, Self

from pydantic import Field, model_validator

from islands.core.lags import LagSettings

MAX_SAMPLES = 10_000
MAX_REGRESSORS = 50

Loss = Literal["squared", "absolute", "worst"]


class KernelSettings(LagSettings):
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

    @model_validator(mode="after")
    def _check_front(self) -> Self:
        if self.front == "exact" and (self.loss != "squared" or self.tuning == "paper"):
            raise ValueError("front = 'exact' needs loss = 'squared' and tuning = 'evidence'")
        if self.regressors and (self.lags or self.ny is not None or self.nu is not None):
            raise ValueError("regressors and ny, nu or lags exclude each other; give only one")
        return self
