"""Picks one kernel model from a front, and describes it beside the others."""

from dataclasses import dataclass, replace

import numpy as np

from islands.core.arrays import Floats
from islands.core.pareto import nondominated, thin
from islands.families.kernel.model import KernelEquation
from islands.families.kernel.plan import KernelPlan
from islands.families.kernel.trade_off import TradeOff

_LISTED = 12  # an archive has hundreds of members, and neighbours hardly differ


@dataclass(frozen=True)
class Listed:
    """Errors are one step ahead, by the fit's loss."""

    equation: KernelEquation
    measured_error: float
    simulated_error: float


@dataclass(frozen=True)
class KernelFront:
    members: list[Listed]
    """A spread of them, from the measured end to the simulated one."""
    chosen: int
    trade_off: list[tuple[float, float]]
    """The RMSE on the measured and on the simulated samples, also of the members that aren't listed."""
    baselines: dict[str, KernelEquation]
    """With a prior: the measured-only and the pooled equation."""
    left_out_errors: dict[str, float | None]
    """Of the chosen equation and those: the RMSE of each measured sample's prediction by weights fitted without it,
    where that has a closed form."""


def describe_front(plan: KernelPlan, genes: Floats) -> KernelFront:
    """`genes` has a row for each member."""
    problem = plan.problem
    trade_off = [(measured, prior) for measured, prior in replace(problem, loss="squared").losses(genes).tolist()]
    if plan.share is not None:
        genes = np.vstack([problem.solve(plan.share), genes])
    points = problem.objectives(genes)
    best = _choose(points, plan.share)
    others = np.flatnonzero(nondominated(points)) if problem.samples.from_prior.any() else np.array([best])
    listed = sorted({best, *others[thin(points[others], _LISTED)].tolist()}, key=lambda row: points[row, 0])
    members = [
        Listed(_equation(plan, problem, genes[row]), *errors)
        for row, errors in zip(listed, problem.losses(genes[listed]).tolist(), strict=True)
    ]
    baselines, left_out = {}, dict[str, float | None](chosen=None)
    if plan.share is not None and problem.loss == "squared":
        left_out["chosen"] = problem.left_out_error(plan.share)
    for label, each in plan.baselines.items():
        baselines[label] = _equation(plan, each.problem, each.problem.solve(each.share, each.ridge))
        left_out[label] = each.problem.left_out_error(each.share, each.ridge)
    return KernelFront(members, listed.index(best), trade_off, baselines, left_out)


def _choose(points: Floats, share: float | None) -> int:
    """The best at the simulated samples' share; without one, the nearest to the ideal point."""
    if share is None:
        spans = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
        points, share = (points - points.min(axis=0)) / spans, 0.5
    scores = (1 - share) * points[:, 0] ** 2 + share * points[:, 1] ** 2
    # The first row is the solved one, which rounding alone should not displace.
    return int(np.argmax(scores <= scores.min() * (1 + 1e-9)))


def _equation(plan: KernelPlan, problem: TradeOff, genes: Floats) -> KernelEquation:
    return KernelEquation.of(plan.output, plan.regressors, problem.basis, problem.weights(genes), plan.ranges)
