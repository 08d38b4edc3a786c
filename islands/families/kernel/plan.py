"""Everything about one output's kernel model that is settled before its front is sought."""

import math
from dataclasses import dataclass

import numpy as np

from islands.core.expressions import Sample
from islands.core.training import Training
from islands.families.kernel.regressors import read_regressors
from islands.families.kernel.settings import PAPER_RIDGES, KernelSettings
from islands.families.kernel.trade_off import TradeOff
from islands.fitting.evidence.basis import paper_basis
from islands.fitting.evidence.calibration import Calibration, calibrate
from islands.fitting.evidence.samples import Samples
from islands.fitting.evidence.selection import candidate_regressors, choose_regressors
from islands.fitting.evidence.tuning import tune


@dataclass(frozen=True)
class RidgeSolution:
    """A ridge solution, as `TradeOff.solve` takes it."""

    problem: TradeOff
    share: float
    ridge: float = 0.0


@dataclass(frozen=True)
class KernelPlan:
    output: str
    regressors: list[Sample]
    ranges: dict[str, tuple[float, float]]
    problem: TradeOff
    worth: float | None
    """How many measured samples the simulated ones count as. The paper's tuning has no such figure."""
    baselines: dict[str, RidgeSolution]

    @property
    def share(self) -> float | None:
        """The simulated samples' part of the weight."""
        measured = int(np.count_nonzero(~self.problem.samples.from_prior))
        return None if self.worth is None else self.worth / (self.worth + measured)


def calibration_for(given: Training, settings: KernelSettings) -> Calibration:
    if not (given.from_prior.any() and settings.corrects_prior):
        return Calibration(given, dict.fromkeys(given.outputs, math.inf))
    if settings.regressors:
        return calibrate(given, dict.fromkeys(given.outputs, read_regressors(settings.regressors, given)), True)
    return calibrate(given, {output: candidate_regressors(given, output, settings) for output in given.outputs})


def make_plan(given: Training, calibration: Calibration, output: str, settings: KernelSettings) -> KernelPlan:
    """The baselines take the simulator as it was `given`."""
    worth, most_worth = settings.prior_worth, calibration.most_worths[output]
    training = calibration.training if most_worth else given.measured
    if settings.regressors:
        regressors = read_regressors(settings.regressors, training)
    else:
        regressors = choose_regressors(training, output, settings, worth)
    samples, baselines = Samples.of(training, output, regressors), {}
    if given.from_prior.any():
        pooled = Samples.of(given, output, regressors)
        parts = {"measured only": samples.as_measured(~samples.from_prior), "pooled": pooled}
        baselines = {label: _pooled(part, settings) for label, part in parts.items()}
    if settings.tuning == "paper":
        problem = TradeOff.as_in_paper(samples, paper_basis(samples, settings.centres), settings.loss)
        return KernelPlan(output, regressors, training.ranges, problem, None, baselines)
    tuning = tune(samples, settings.centres, worth)
    if tuning.worth > most_worth:
        tuning = tune(samples, settings.centres, most_worth)
    return KernelPlan(
        output, regressors, training.ranges, TradeOff.tuned(samples, tuning, settings.loss), tuning.worth, baselines
    )


def _pooled(samples: Samples, settings: KernelSettings) -> RidgeSolution:
    """Every sample counts the same."""
    share = float(samples.from_prior.mean())
    if settings.tuning == "paper":
        problem = TradeOff.as_in_paper(samples, paper_basis(samples, settings.centres), "squared")
        return RidgeSolution(problem, share, PAPER_RIDGES[0])
    tuning = tune(samples, settings.centres, worth=float(samples.from_prior.sum()))
    return RidgeSolution(TradeOff.tuned(samples, tuning, "squared"), share)
