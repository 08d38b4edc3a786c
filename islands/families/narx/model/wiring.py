"""What each equation is, in an engineer's words, and how they are joined."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from islands.families.narx.model.equation import Equation, Term


def role_of(equation: Equation) -> str:
    """Such as 'filter' or 'static curve'."""
    own = [term for term in equation.terms if any(f.series.signal == equation.output for f in term.factors)]
    bent = [term for term in equation.terms if any(f.series.shape != "plain" for f in term.factors) or term.degree > 1]
    samples = {(f.series.signal, lag) for f in equation.factors for lag in (f.lag, f.reach)}
    if not own and len(samples) == len({signal for signal, _ in samples}):
        return "static curve" if bent else "sum"
    integrates = [(t.coefficient, t.factors[0].lag) for t in own if t.is_linear] == [(1.0, 1)]
    if integrates and any(_is_hysteresis(term, equation.output) for term in own):
        return "hysteresis"
    edges = sorted(
        (f.series.shape, f.series.signal) for term in equation.terms if term not in own for f in term.factors
    )
    if integrates and len(own) == 1 and [shape for shape, _ in edges] == ["max", "min"] and edges[0][1] == edges[1][1]:
        return "backlash"
    role = "integrator" if integrates else "filter"
    if feedback := [term for term in own if term in bent]:
        return f"{role} with {'friction' if any(map(_is_friction, feedback)) else 'nonlinear feedback'}"
    if not own and bent and len({lag for t in bent for f in t.factors for lag in (f.lag, f.reach)}) == 1:
        return "static curve and sum"
    return f"static curve, {role}" if bent else role


def wiring_of(equations: Sequence[Equation]) -> str:
    """The roles from the inputs to the outputs, such as 'filter, static curve, filter'."""
    depths: dict[str, int] = {}
    stages: dict[int, list[str]] = {}
    roles, is_loop = {each.output: each.role for each in equations}, False
    for equation in equations:
        sources = {f.series.signal for f in equation.factors} & roles.keys() - {equation.output}
        role, later = roles[equation.output], sources - depths.keys()
        depths[equation.output] = 1 + max((depths[name] for name in sources - later), default=0)
        if role == "sum" and later and all(roles[name] == "backlash" for name in later):
            continue  # the gap that a backlash takes up is a part of it
        is_loop |= bool(later)
        stages.setdefault(depths[equation.output], []).append(role)
    return ", ".join(_stage(stages[depth]) for depth in sorted(stages)) + ", in a loop" * is_loop


def _stage(roles: list[str]) -> str:
    counted = [(role, len(list(same))) for role, same in groupby(sorted(roles))]
    return " beside ".join(role if count == 1 else f"{count} x {role}" for role, count in counted)


def _is_hysteresis(term: Term, own: str) -> bool:
    """It forgets with the distance that another signal travels."""
    others = [factor.series for factor in term.factors if factor.series.signal != own]
    return len(others) == 1 and others[0].difference and others[0].shape == "abs"


def _is_friction(term: Term) -> bool:
    """It jumps, or nearly so, with the sign of a speed."""
    series = term.factors[0].series
    return term.degree == 1 and (series.shape == "sign" or (series.shape == "tanh" and series.difference))
