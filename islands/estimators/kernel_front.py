"""Picks one kernel model from a front, and describes it beside the others."""

from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Floats
from islands.core.pareto import nondominated, thin
from islands.kernel.model import KernelEquation
from islands.kernel.plan import Plan, Solution
from islands.kernel.trade_off import TradeOff

_LISTED = 12  # an archive has hundreds of members, and neighbours hardly differ


@dataclass(frozen=True)
class Member:
    """Errors are one step ahead, by the fit's loss."""

    equation: KernelEquation
    measured_error: float
    simulated_error: float


@dataclass(frozen=True)
class Comparison:
    equation: KernelEquation
    left_out_error: float | None
    """The RMSE of each measured sample's prediction by weights fitted without it, where that has a closed form."""


@dataclass(frozen=True)
class KernelFront:
    front: list[Member]
    """A spread of members, from the measured end to the simulated one."""
    chosen: int
    """Its place in the front."""
    comparisons: dict[str, Comparison]
    """The chosen model and, if there is a prior, the measured-only and the pooled one."""


def describe_front(plan: Plan, members: Floats) -> KernelFront:
    """`members` are rows of genes."""
    problem = plan.problem
    if plan.share is not None:
        members = np.vstack([problem.solve(plan.share), members])
    points = problem.objectives(members)
    best = _choose(points, plan.share)
    others = np.flatnonzero(nondominated(points)) if problem.samples.simulated.any() else np.array([best])
    listed = sorted({best, *others[thin(points[others], _LISTED)].tolist()}, key=lambda row: points[row, 0])
    front = [
        Member(_equation(plan, problem, members[row]), *errors)
        for row, errors in zip(listed, problem.losses(members[listed]).tolist(), strict=True)
    ]
    left_out = problem.left_out_error(plan.share) if plan.share is not None and problem.loss == "squared" else None
    comparisons = {"chosen": Comparison(front[listed.index(best)].equation, left_out)}
    comparisons |= {label: _compare(plan, solution) for label, solution in plan.baselines.items()}
    return KernelFront(front, listed.index(best), comparisons)


def _choose(points: Floats, share: float | None) -> int:
    """The best at the simulated samples' share; without one, the nearest to the ideal point."""
    if share is None:
        spans = np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1.0)
        points, share = (points - points.min(axis=0)) / spans, 0.5
    scores = (1 - share) * points[:, 0] ** 2 + share * points[:, 1] ** 2
    # The first row is the solved one, which rounding alone should not displace.
    return int(np.argmax(scores <= scores.min() * (1 + 1e-9)))


def _compare(plan: Plan, solution: Solution) -> Comparison:
    problem, weighing = solution.problem, (solution.share, solution.ridge)
    return Comparison(_equation(plan, problem, problem.solve(*weighing)), problem.left_out_error(*weighing))


def _equation(plan: Plan, problem: TradeOff, genes: Floats) -> KernelEquation:
    return KernelEquation.of(plan.output, plan.regressors, problem.basis, problem.weights(genes))
