"""From few measured samples and a rough simulator to a kernel model."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.records import Record
from islands.core.training import Training
from islands.estimators.kernel_front import KernelFront, describe_front
from islands.estimators.prior import Prior, training_with
from islands.estimators.runs import OnEpoch, backend_for, unwatched
from islands.estimators.settings import FitSettings
from islands.estimators.work import kernel_work
from islands.kernel.model import KernelModel
from islands.kernel.plan import Plan, make_plan
from islands.kernel.searches import PAPER_RIDGES, RidgeTrials, exact_front, from_ridge, from_trade_offs
from islands.nsga.search import Nsga2
from islands.runner.checkpoint import Checkpoint
from islands.runner.loop import Progress, RunResult, run_search
from islands.runner.tasks import Backend

_EXACT_MEMBERS = 101


@dataclass(frozen=True)
class KernelOutputFit(KernelFront):
    plan: Plan
    run: RunResult[Floats] | None
    """Its archive holds genes of the plan's problem. A front that was solved for has no run."""


@dataclass(frozen=True)
class KernelFit:
    model: KernelModel
    outputs: dict[str, KernelOutputFit]
    settings: FitSettings
    training: Training

    @property
    def compared(self) -> dict[str, KernelModel]:
        """The chosen model and, with a prior, the measured-only and the pooled one."""
        results = list(self.outputs.values())
        return {
            label: replace(self.model, equations=tuple(result.comparisons[label].equation for result in results))
            for label in results[0].comparisons
        }


def fit_kernel(
    records: Sequence[Record],
    inputs: Sequence[str],
    outputs: Sequence[str],
    settings: FitSettings | None = None,
    on_epoch: OnEpoch = unwatched,
    prior: Prior = None,
    checkpoint: Checkpoint | None = None,
) -> KernelFit:
    """Fit each output apart. The prior is a rough simulator's records, or the simulator as a function."""
    settings = (settings or FitSettings(method="kernel")).require_method("kernel")
    training = training_with(records, inputs, outputs, prior, settings)
    if settings.tuning == "paper" and not training.simulated.any():
        raise InputError("the paper's tuning needs simulated samples; add --prior")
    # Without a prior there is no trade-off, and the least squared error has a closed form.
    evolving = settings.front == "nsga2" and (training.simulated.any() or settings.loss != "squared")
    fits = {}
    # The number of threads would change LAPACK's rounding.
    with threadpool_limits(1), ExitStack() as stack:
        plans = [make_plan(training, output, settings, settings.prior_worth) for output in outputs]
        if evolving:
            work = sum(kernel_work(settings, plan.problem.products) for plan in plans)
            backend = stack.enter_context(backend_for(settings, settings.islands, work))
        for number, plan in enumerate(plans, 1):
            if not evolving:
                run, members = None, exact_front(plan.problem, _EXACT_MEMBERS if training.simulated.any() else 1)
            else:
                run = _evolve(
                    plan, settings, backend, partial(on_epoch, plan.output), checkpoint and checkpoint.part(number)
                )
                members = np.array([candidate.genome for candidate in run.archive])
            fits[plan.output] = KernelOutputFit(**vars(describe_front(plan, members)), plan=plan, run=run)
    equations = tuple(fit.front[fit.chosen].equation for fit in fits.values())
    return KernelFit(
        KernelModel(training.inputs, equations, training.ranges, training.sample_time), fits, settings, training
    )


def _search(plan: Plan, settings: FitSettings, ridge: float = PAPER_RIDGES[0]) -> Nsga2:
    if plan.share is None:
        return from_ridge(plan.problem, ridge, settings.population, settings.variation)
    return from_trade_offs(plan.problem, plan.share, settings.population, settings.variation)


def _evolve(
    plan: Plan,
    settings: FitSettings,
    backend: Backend,
    on_epoch: Callable[[Progress[Any]], None],
    checkpoint: Checkpoint | None,
) -> RunResult[Floats]:
    if settings.tuning == "evidence":
        return run_search(_search(plan, settings), settings, backend, on_epoch, checkpoint)
    trials = RidgeTrials([_search(plan, settings, ridge) for ridge in PAPER_RIDGES])
    apart = settings.model_copy(update={"islands": len(PAPER_RIDGES), "topology": "none", "edges": None})
    winner = trials.winner(run_search(trials, apart, backend, None, checkpoint and checkpoint.part("trials")).archive)
    # More generations may change the winner, so each has its own checkpoint.
    return run_search(trials.searches[winner], settings, backend, on_epoch, checkpoint and checkpoint.part(winner))
