"""A NARX model: a sum of terms for each output and each hidden signal."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from islands.core.records import Record
from islands.core.training import Training
from islands.families.model import Model
from islands.families.narx.model.assembly import assemble, series_of
from islands.families.narx.model.equation import Equation
from islands.families.narx.model.limits import limits_for
from islands.families.narx.model.wiring import wiring_of
from islands.fitting.equations.program import Program, program_of


@dataclass(frozen=True)
class NarxModel(Model[Equation]):
    """A `Model` whose `equations` are `Equation`s, which are evaluated in order at each sample.

    `NarxModel(inputs, equations, ranges, sample_time)` raises `InputError` if they read a sample that isn't known yet,
    or if `ranges` lacks a signal's (lowest, highest) value.
    """

    equations: tuple[Equation, ...]
    method: ClassVar[str] = "narx"

    def program(self) -> Program:
        limits = np.array([self.limits.get(each.output, (-np.inf, np.inf)) for each in self.equations], np.float64)
        held = limits if self.limits.keys() & self.hidden else limits[:0]
        return program_of(*assemble(self.equations, self.all_signals), False, held)

    @cached_property
    def scratch_rows(self) -> int:
        return len(series_of(self.equations))

    @property
    def wiring(self) -> str:
        """Its equations' roles from the inputs to the outputs, such as 'filter, static curve, filter'."""
        return wiring_of(self.equations)

    def wiring_of(self, output: str) -> str:
        return wiring_of(self.equations_for([output]))

    def remarks(self, rounded: bool = True) -> list[str]:
        wiring = [f"Wiring: {self.wiring}"] if self.hidden else []
        return wiring + super().remarks(rounded)

    def refit(self, records: Sequence[Record]) -> Self:
        """The same terms, with coefficients, knots and widths fitted anew from their present values.

        They are fitted to the free run, or by likelihood if they were before. The start values of each record are
        fitted with them, and the ranges, the limits and any noise model follow the records.
        """
        from islands.families.narx.model.renewal import renewed  # running a model needs none of the fitting code

        return renewed(self, records)._with_limits_renewed()

    def nudged_to(self, records: Sequence[Record]) -> Self:
        from islands.families.narx.model.refit import Refit

        return Refit(self, Training.from_records(records, self.inputs, self.outputs)).nudged()

    def with_outputs_of(self, other: Self, outputs: Collection[str]) -> Self:
        joined = super().with_outputs_of(other, outputs)
        return joined if joined is other else joined._with_limits_renewed()

    def _with_limits_renewed(self) -> Self:
        """For new equations or ranges. An output that was held stays so, since it may be unstable."""
        limits = limits_for(self.equations, self.ranges, self.limits.keys() & self.outputs)
        return replace(self, limits={name: limit for name, limit in limits.items() if name in self.limits})
