"""The numbers in some equations that a fit can move."""

from collections.abc import Sequence

import numpy as np

from islands.core.arrays import Floats
from islands.families.narx.model.assembly import assemble, series_of
from islands.families.narx.model.equation import Equation, Factor, Series, Term


class Parameters:
    """The coefficients, the knots, then the widths of the tanh shapes. Equal series share their knot and width.

    The origin of a plain series and the width of any other shape only repeat a coefficient. A sign has no slope, and a
    difference bends where its signal turns.
    """

    def __init__(self, equations: Sequence[Equation], signals: Sequence[str]) -> None:
        self._equations, self._series = equations, series_of(equations)
        self.structure, coefficients = assemble(equations, signals)
        knots = [n for n, s in enumerate(self._series) if s.shape not in ("plain", "sign") and not s.difference]
        widths = [n for n, s in enumerate(self._series) if s.shape == "tanh"]
        self.knots, self.widths = np.array(knots, np.int64), np.array(widths, np.int64)
        shapes = [self._series[n].origin for n in knots] + [self._series[n].width for n in widths]
        self.values = np.append(coefficients, shapes)

    def admits(self, values: Floats) -> bool:
        return bool(np.isfinite(values).all() and (values[len(values) - len(self.widths) :] > 0).all())

    def equations(self, values: Floats) -> tuple[Equation, ...]:
        """With other values. Any further ones are passed over."""
        numbers, moved = values.tolist(), {}
        shapes = iter(numbers[self.structure.first_term[-1] :])
        for s in (self._series[n] for n in self.knots):
            moved[s] = Series(s.signal, s.shape, s.difference, next(shapes), s.width)
        for s in (self._series[n] for n in self.widths):
            moved[s] = Series(s.signal, s.shape, s.difference, moved.get(s, s).origin, next(shapes))
        coefficients = iter(numbers)

        def changed(term: Term) -> Term:
            factors = (
                f if f.series.shape == "plain" else Factor(moved.get(f.series, f.series), f.lag, f.power)
                for f in term.factors
            )
            return type(term)(next(coefficients), tuple(factors))

        return tuple(Equation(each.output, tuple(map(changed, each.terms)), each.hidden) for each in self._equations)
