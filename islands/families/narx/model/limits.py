"""Where fitted equations are held, so that they stay tame far from their data."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from islands.core.evaluation import evaluate
from islands.core.expressions import total
from islands.families.narx.model.equation import Equation
from islands.fitting.choice.rules import REACH, ROOM

Ranges = dict[str, tuple[float, float]]

_BOUNDED_SHAPES, _BENT_SHAPES = ("sign", "tanh"), ("abs", "max", "min")
_STEEP = 4.0  # times a curve's mean slope


def limits_for(equations: Sequence[Equation], ranges: Ranges, unstable: Collection[str] = ()) -> Ranges:
    """A linear term may extrapolate freely, and a product may not.

    So a signal whose level enters a product is held near its range. An output that could still run away, through a
    product of changes or by being `unstable`, is held far out.
    """
    outputs, reaches = {equation.output for equation in equations}, dict.fromkeys(unstable, ROOM)
    products = [(e.output, f.series) for e in equations for term in e.terms if term.degree > 1 for f in term.factors]
    growing = [(output, series) for output, series in products if series.shape not in _BOUNDED_SHAPES]
    reaches |= {output: ROOM for output, series in growing if series.signal in outputs}
    reaches |= {series.signal: REACH for _, series in growing if not series.difference}
    limits = {
        name: (low - reaches[name] * (high - low), high + reaches[name] * (high - low))
        for name, (low, high) in ranges.items()
        if name in reaches
    }
    for equation in equations if any(each.hidden for each in equations) else ():
        for name, (low, high) in _steep_ends(equation, ranges):
            wider = limits.get(name, (low, high))
            limits[name] = max(low, wider[0]), min(high, wider[1])
    return limits


def _steep_ends(equation: Equation, ranges: Ranges) -> Iterator[tuple[str, tuple[float, float]]]:
    """A fitted knot may leave a curve a short, steep end. That is followed only for its own length again."""
    alone = [term for term in equation.terms if len(term.factors) == 1 and not term.factors[0].series.difference]
    for name in dict.fromkeys(
        t.factors[0].series.signal for t in alone if t.factors[0].series.signal != equation.output
    ):
        terms, (low, high) = [term for term in alone if term.factors[0].series.signal == name], ranges[name]
        shapes = (term.factors[0].series for term in terms)
        if not (knots := sorted(s.origin for s in shapes if s.shape in _BENT_SHAPES and low < s.origin < high)):
            continue
        points = np.array([low, *knots, high])
        values = evaluate(total([term.expression for term in terms]), lambda _, points=points: points)  # type: ignore[misc]
        is_steep = np.abs(np.diff(values)) > _STEEP * np.ptp(values) * np.diff(points) / (high - low)
        if is_steep[0] or is_steep[-1]:
            lower = low - (knots[0] - low if is_steep[0] else ROOM * (high - low))
            yield name, (lower, high + (high - knots[-1] if is_steep[-1] else ROOM * (high - low)))
