"""The estimator of each method. As scikit-learn requires, constructors only store."""

from typing import Any

from islands.api.base import Estimator


class NarxRegressor(Estimator):
    """Finds a short equation that simulates a plant.

    Parameters are the flags of `islands fit`; None leaves the default, and `settings` takes any of the others.
    `inputs` and `outputs` name columns of X, and `time` its time column. `sample_time` states the step, or resamples
    to it. After `fit` it has `model_`, `equation_`, `front_` and `band_`.
    """

    _method = "narx"

    def __init__(
        self,
        *,
        ny: int | None = None,
        nu: int | None = None,
        lags: str | None = None,
        degree: int | None = None,
        max_terms: int | None = None,
        factors: str | None = None,
        require: str | None = None,
        forbid: str | None = None,
        islands: int | None = None,
        population: int | None = None,
        generations: int | None = None,
        seed: int | None = None,
        preset: str | None = None,
        workers: int | None = None,
        address: str | None = None,
        settings: dict[str, Any] | None = None,
        inputs: list[str] | None = None,
        outputs: list[str] | None = None,
        time: str = "auto",
        sample_time: float | None = None,
    ) -> None:
        self.ny, self.nu, self.lags = ny, nu, lags
        self.degree, self.max_terms, self.factors = degree, max_terms, factors
        self.require, self.forbid, self.islands = require, forbid, islands
        self.population, self.generations, self.seed = population, generations, seed
        self.preset, self.workers, self.address = preset, workers, address
        self.settings, self.inputs, self.outputs = settings, inputs, outputs
        self.time, self.sample_time = time, sample_time


class KernelRegressor(Estimator):
    """Learns a plant from few samples, and from a rough simulator if there is one.

    Parameters are the flags of `islands fit`; None leaves the default, and `settings` takes any of the others.
    The remaining parameters and the results are those of `NarxRegressor`.
    """

    _method = "kernel"

    def __init__(
        self,
        *,
        ny: int | None = None,
        nu: int | None = None,
        lags: str | None = None,
        regressors: str | None = None,
        loss: str | None = None,
        prior_worth: float | None = None,
        runs: int | None = None,
        population: int | None = None,
        generations: int | None = None,
        seed: int | None = None,
        preset: str | None = None,
        workers: int | None = None,
        address: str | None = None,
        settings: dict[str, Any] | None = None,
        inputs: list[str] | None = None,
        outputs: list[str] | None = None,
        time: str = "auto",
        sample_time: float | None = None,
    ) -> None:
        self.ny, self.nu, self.lags = ny, nu, lags
        self.regressors, self.loss, self.prior_worth = regressors, loss, prior_worth
        self.runs, self.population, self.generations = runs, population, generations
        self.seed, self.preset, self.workers = seed, preset, workers
        self.address, self.settings, self.inputs = address, settings, inputs
        self.outputs, self.time, self.sample_time = outputs, time, sample_time
