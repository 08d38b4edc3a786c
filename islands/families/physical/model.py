"""A model of the user's own equations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import listed
from islands.core.records import Record
from islands.families.model import Model
from islands.families.physical.assembly import assembled
from islands.families.physical.equation import Parameter, PhysicalEquation
from islands.families.physical.machine import Program
from islands.families.physical.system import System


@dataclass(frozen=True)
class PhysicalModel(Model[PhysicalEquation]):
    """A `Model` of equations that the user wrote, with their `parameters`. `values` has those by name.

    Derivatives are integrated in so many `substeps` for each sample. `inseparable` lists the groups of parameters
    that the data can't tell apart; a group of one has no effect on them.
    """

    equations: tuple[PhysicalEquation, ...]
    parameters: tuple[Parameter, ...] = ()
    substeps: int = 1
    inseparable: tuple[tuple[str, ...], ...] = ()
    method: ClassVar[str] = "physical"

    def __post_init__(self) -> None:
        system = self.system
        own = [len(each.added) for each in self.equations]
        own[0] += sum(not each.fixed for each in self.parameters)
        linked = (
            each.linked(system.written[each.output], system.expressions[each.output], count)
            for each, count in zip(self.equations, own, strict=True)
        )
        object.__setattr__(self, "equations", tuple(linked))
        super().__post_init__()

    @cached_property
    def system(self) -> System:
        return System(self.inputs, self.equations, self.parameters, self.sample_time, self.substeps)

    def program(self) -> Program:
        return assembled(self.system, self.all_signals)

    @property
    def values(self) -> dict[str, float]:
        return {each.name: each.value for each in self.parameters}

    @property
    def numbers(self) -> dict[str, Parameter]:
        """The parameters, and the added terms' coefficients as further ones."""
        added = (
            Parameter(f"{term.formula} in {each.left_side}", term.coefficient, standard_error=term.standard_error)
            for each in self.equations
            for term in each.added
        )
        return {each.name: each for each in (*self.parameters, *added)}

    @property
    def number_values(self) -> Floats:
        return np.array([each.value for each in self.numbers.values()], np.float64)

    def with_numbers(self, values: Sequence[float], errors: Sequence[float | None] = (), /, **changes: Any) -> Self:
        """With other values and standard errors, in the order of `numbers`."""
        given = iter(zip(values, errors or [None] * len(values), strict=True))

        def renewed(number: Any, name: str) -> Any:
            value, error = next(given)
            return replace(number, **{name: float(value)}, standard_error=error)

        parameters = tuple(renewed(each, "value") for each in self.parameters)
        equations = (replace(e, added=tuple(renewed(term, "coefficient") for term in e.added)) for e in self.equations)
        return replace(self, parameters=parameters, equations=tuple(equations), **changes)

    @cached_property
    def parts(self) -> list[Self]:
        """Its equations share their parameters, so they stay together."""
        return [self]

    def equations_for(self, outputs: Collection[str]) -> list[PhysicalEquation]:
        return list(self.equations)

    def coefficients(self) -> dict[str, float]:
        return {name: each.value for name, each in self.numbers.items() if not each.fixed}

    def remarks(self, rounded: bool = True) -> list[str]:
        form = ".6g" if rounded else ""
        lines = [f"{each.name} = {each.value:{form}}{_doubt(each)}" for each in self.parameters]
        for equation in self.equations:
            for term in equation.added:
                error = f" ± {term.standard_error:.2g}" if term.standard_error else ""
                lines.append(f"Added to {equation.left_side}: ({term.coefficient:{form}}{error})*{term.formula}")
            edges = {"above": equation.low, "below": equation.high}
            if held := [f"{word} {edge:{form}}" for word, edge in edges.items() if edge is not None]:
                lines.append(f"{equation.output} is held {' and '.join(held)}")
        for group in self.inseparable:
            lines.append(
                f"These data can't separate {listed(group)}: other values fit as well, so fix one if you know it"
                if group[1:]
                else f"These data say nothing of {listed(group)}"
            )
        return lines + super().remarks(rounded)

    def refit(self, records: Sequence[Record]) -> Self:
        """The same equations, with the parameters fitted from their present values, and new standard errors."""
        from islands.families.physical.finalists import refitted  # running a model needs none of the fitting code

        return refitted(self, records)

    def nudged_to(self, records: Sequence[Record]) -> Self:
        from islands.families.physical.finalists import nudged

        return nudged(self, records)

    def __str__(self) -> str:
        return "\n".join([*map(str, self.equations), *self.remarks(rounded=False)])


def _doubt(parameter: Parameter) -> str:
    if parameter.fixed:
        return ", fixed"
    error = f" ± {parameter.standard_error:.2g}" if parameter.standard_error else ""
    return error + ", at its bound" * (parameter.value in parameter.bounds)
