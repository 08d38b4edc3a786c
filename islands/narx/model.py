"""A NARX model: a sum of terms for each output."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from islands.core.arrays import Floats
from islands.core.model import Model
from islands.narx.equation import Equation
from islands.narx.series import compute_series
from islands.narx.settings import MAX_DEGREE
from islands.narx.simulation import Program, assemble, run_ahead

# An output this many times its extent away from its range has diverged, even while it is still finite.
DIVERGED_EXTENTS = 1000.0


@dataclass(frozen=True)
class NarxModel(Model[Equation]):
    equations: tuple[Equation, ...]

    def flaw(self) -> str | None:
        for equation in self.equations:
            if any(term.degree > MAX_DEGREE for term in equation.terms):
                return f"{equation.output!r} has a term past degree {MAX_DEGREE}"
            for factor in equation.factors:
                if not (self._can_read(factor.series.signal, factor.lag) and factor.power > 0 < factor.series.width):
                    return f"{equation.output!r} has the impossible factor {factor}"
        return None

    def bounds(self, given: Floats) -> Floats:
        """Unusually large inputs or start values widen them."""
        low, high = np.array([self.ranges[name] for name in self.signal_names]).T
        excess = (np.abs(given - low[:, None]) / self.extents[:, None]).max()
        degree = max((term.degree for equation in self.equations for term in equation.terms), default=0)
        margin = DIVERGED_EXTENTS * self.extents * np.clip(excess, 1.0, 1e15) ** degree
        return np.column_stack([low - margin, high + margin])[len(self.inputs) :]

    def _run(self, signals: Floats, steps: int, bounds: Floats, predicted: Floats) -> int:
        program, coefficients = self._program
        values, rows = compute_series(program.series, signals), (self.largest_lag, signals.shape[1])
        return run_ahead(program, coefficients, signals, values, *rows, steps, bounds, predicted)

    @cached_property
    def _program(self) -> tuple[Program, Floats]:
        return assemble(self.equations, self.signal_names)
