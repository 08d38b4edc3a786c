"""From few measured samples and a rough simulator to a kernel model. Each output is fitted apart."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.training import Training
from islands.families.family import Searches
from islands.families.fit import Fit, GroupFit, Member
from islands.families.kernel.front import KernelFront, describe_front
from islands.families.kernel.model import KernelEquation, KernelModel
from islands.families.kernel.plan import KernelPlan, calibration_for, make_plan
from islands.families.kernel.searches import RidgeTrials, exact_front, from_ridge, from_trade_offs
from islands.families.kernel.settings import PAPER_RIDGES, KernelSettings
from islands.runner.loop import RunResult

_EXACT_MEMBERS = 101


def fit_weights(given: Training, settings: KernelSettings, searches: Searches) -> Fit:
    if settings.tuning == "paper" and not given.from_prior.any():
        raise InputError("the paper's tuning needs simulated samples; add --prior")
    # The number of threads would change LAPACK's rounding.
    with threadpool_limits(1):
        calibration = calibration_for(given, settings)
        training = calibration.training if any(calibration.most_worths.values()) else calibration.training.measured
        plans = [make_plan(given, calibration, output, settings) for output in training.outputs]
        runs = [_evolve(plan, settings, searches) if _needs_search(plan, settings) else None for plan in plans]
        fronts = [_front(plan, run) for plan, run in zip(plans, runs, strict=True)]
    chosen = [front.members[front.chosen].equation for front in fronts]
    baselines = {label: _model(training, [front.baselines[label] for front in fronts]) for label in fronts[0].baselines}
    left_out = [
        [label, output, "-" if error is None else f"{error:.4g}"]
        for output, front in zip(training.outputs, fronts, strict=True)
        for label, error in front.left_out_errors.items()
    ]
    return Fit(
        [
            _group(training, chosen, place, front, run)
            for place, (front, run) in enumerate(zip(fronts, runs, strict=True))
        ],
        settings,
        training,
        baselines=dict(baselines),
        tables={
            "RMSE on the measured samples, each left out of the fit in turn": [
                ["model", "output", "one-step"],
                *left_out,
            ]
        },
        prior_worths={plan.output: plan.worth for plan in plans if plan.worth},
    )


def _needs_search(plan: KernelPlan, settings: KernelSettings) -> bool:
    """Without a prior there is no trade-off, and the least squared error has a closed form."""
    return settings.front == "nsga2" and (bool(plan.problem.samples.from_prior.any()) or settings.loss != "squared")


def _model(training: Training, equations: Sequence[KernelEquation]) -> KernelModel:
    return KernelModel(training.inputs, tuple(equations), training.ranges, training.sample_time)


def _front(plan: KernelPlan, run: RunResult[Floats] | None) -> KernelFront:
    if run:
        genes = np.array([candidate.genome for candidate in run.archive])
    else:
        genes = exact_front(plan.problem, _EXACT_MEMBERS if plan.problem.samples.from_prior.any() else 1)
    return describe_front(plan, genes)


def _group(
    training: Training, chosen: list[KernelEquation], place: int, front: KernelFront, run: RunResult[Floats] | None
) -> GroupFit:
    members = [
        Member(
            _model(training, [*chosen[:place], each.equation, *chosen[place + 1 :]]),
            (training.outputs[place],),
            {"measured_error": each.measured_error, "simulated_error": each.simulated_error},
        )
        for each in front.members
    ]
    return GroupFit(members, front.chosen, front.trade_off, run)


def _evolve(plan: KernelPlan, settings: KernelSettings, searches: Searches) -> RunResult[Floats]:
    outputs, breeding = [plan.output], (settings.population, settings.variation)
    if plan.share is not None:
        return searches.run(outputs, from_trade_offs(plan.problem, plan.share, *breeding))
    trials = RidgeTrials([from_ridge(plan.problem, ridge, *breeding) for ridge in PAPER_RIDGES])
    apart = settings.model_copy(update={"islands": len(PAPER_RIDGES), "topology": "none", "edges": None})
    winner = trials.winner(searches.run(outputs, trials, "trials", apart).archive)
    # More generations may change the winner, so each has its own checkpoint.
    return searches.run(outputs, trials.searches[winner], winner)
