"""Where fitted equations are held, so that they stay tame far from their data."""

from collections.abc import Collection, Sequence

from islands.families.narx.model.equation import Equation
from islands.fitting.choice.rules import REACH, ROOM

_BOUNDED_SHAPES = ("sign", "tanh")


def limits_for(
    equations: Sequence[Equation], ranges: dict[str, tuple[float, float]], unstable: Collection[str] = ()
) -> dict[str, tuple[float, float]]:
    """A linear term may extrapolate freely, and a product may not.

    So a signal whose level enters a product is held near its range. An output that could still run away, through a
    product of changes or by being `unstable`, is held far out.
    """
    outputs, reaches = {equation.output for equation in equations}, dict.fromkeys(unstable, ROOM)
    products = [(e.output, f.series) for e in equations for term in e.terms if term.degree > 1 for f in term.factors]
    growing = [(output, series) for output, series in products if series.shape not in _BOUNDED_SHAPES]
    reaches |= {output: ROOM for output, series in growing if series.signal in outputs}
    reaches |= {series.signal: REACH for _, series in growing if not series.difference}
    return {
        name: (low - reaches[name] * (high - low), high + reaches[name] * (high - low))
        for name, (low, high) in ranges.items()
        if name in reaches
    }
