"""Everything about one output's kernel model that is settled before its front is sought."""

from dataclasses import dataclass

import numpy as np

from islands.core.training import Training
from islands.kernel.basis import paper_basis
from islands.kernel.evidence import tune
from islands.kernel.samples import Regressor, Samples, read_regressors
from islands.kernel.searches import PAPER_RIDGES
from islands.kernel.selection import choose_regressors
from islands.kernel.settings import KernelSettings
from islands.kernel.trade_off import TradeOff


@dataclass(frozen=True)
class Solution:
    """A ridge solution, as `TradeOff.solve` takes it."""

    problem: TradeOff
    share: float
    ridge: float = 0.0


@dataclass(frozen=True)
class Plan:
    output: str
    regressors: list[Regressor]
    problem: TradeOff
    worth: float | None
    """How many measured samples the simulated ones count as. The paper's tuning has no such figure."""
    baselines: dict[str, Solution]

    @property
    def share(self) -> float | None:
        """The simulated samples' part of the weight."""
        measured = int(np.count_nonzero(~self.problem.samples.simulated))
        return None if self.worth is None else self.worth / (self.worth + measured)


def make_plan(training: Training, output: str, settings: KernelSettings, worth: float | None) -> Plan:
    if settings.regressors:
        regressors = read_regressors(settings.regressors, training)
    else:
        regressors = choose_regressors(training, output, settings, worth)
    samples, baselines = Samples.of(training, output, regressors), {}
    if samples.simulated.any():
        parts = {"measured only": samples.as_measured(~samples.simulated), "pooled": samples}
        baselines = {label: _pooled(part, settings) for label, part in parts.items()}
    if settings.tuning == "paper":
        problem = TradeOff.as_in_paper(samples, paper_basis(samples, settings.centres), settings.loss)
        return Plan(output, regressors, problem, None, baselines)
    tuning = tune(samples, settings.centres, worth)
    return Plan(output, regressors, TradeOff.tuned(samples, tuning, settings.loss), tuning.worth, baselines)


def _pooled(samples: Samples, settings: KernelSettings) -> Solution:
    """Every sample counts the same."""
    share = float(samples.simulated.mean())
    if settings.tuning == "paper":
        problem = TradeOff.as_in_paper(samples, paper_basis(samples, settings.centres), "squared")
        return Solution(problem, share, PAPER_RIDGES[0])
    tuning = tune(samples, settings.centres, worth=float(samples.simulated.sum()))
    return Solution(TradeOff.tuned(samples, tuning, "squared"), share)
