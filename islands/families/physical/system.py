"""Turns the user's equations into one step from sample to sample.

Derivatives are integrated by the classic Runge-Kutta method in equal substeps, with the inputs held at their last
samples. An equation without a memory follows the states within a step. One with a memory is held like an input.
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from islands.core.errors import InputError, listed, prefixed
from islands.core.expressions import (
    After,
    Carried,
    Expression,
    Loop,
    Named,
    Number,
    Sample,
    call,
    children,
    nodes,
    substituted,
)
from islands.core.limits import MAX_SUBSTEPS
from islands.families.physical.equation import Parameter, PhysicalEquation
from islands.families.physical.formulas import Formulas

MAX_EQUATIONS = 200
_DEEPEST = 150  # nodes; whatever reads an expression needs a few calls for each


class System:
    """`numbers` are the nodes of all that a fit may move: each parameter, and then each added term's coefficient."""

    def __init__(
        self,
        inputs: Sequence[str],
        equations: Sequence[PhysicalEquation],
        parameters: Sequence[Parameter],
        sample_time: float | None,
        substeps: int,
    ) -> None:
        _require_sound(inputs, equations, parameters, sample_time, substeps)
        self._inputs, self._equations = inputs, {each.output: each for each in equations}
        named = {each.name: Named(each.name, Number(each.value)) for each in parameters}
        known = {"pi": Named("pi", Number(math.pi))} | ({"dt": Named("dt", Number(sample_time))} if sample_time else {})
        self._formulas = Formulas(
            [*inputs, *self._equations], known | named, [each.name for each in parameters if each.fixed]
        )
        self.numbers, self._substeps = list(named.values()), substeps
        self.substep = Named("substep", Number((sample_time or 1.0) / substeps))
        self.written = {each.output: self._read(each) for each in equations}
        self._reads = {name: [n for n in nodes(each) if isinstance(n, Sample)] for name, each in self.written.items()}
        self.states = [each.output for each in equations if each.derivative]
        self.order = self.states + self._in_order()
        try:
            self._present = cache(self._present_value)
            self.expressions = {name: self._present(name) for name in self.order}
            is_shallow = _depth(list(self.expressions.values())) <= _DEEPEST
        except RecursionError:
            is_shallow = False
        if not is_shallow:
            raise InputError("the equations are nested too deeply; shorten the chains in which each reads the last")

    def copies(self) -> dict[str, Sample]:
        """The equations and derivatives that are only one sample of a signal."""
        return {name: each for name, each in self.written.items() if isinstance(each, Sample)}

    def _read(self, equation: PhysicalEquation) -> Expression:
        with prefixed(f"in the {'derivative' if equation.derivative else 'equation'} of {equation.output!r},"):
            written = self._formulas.read(equation.formula)
            for term in equation.added:
                self.numbers.append(Named(f"c{len(self.numbers) + 1}", Number(term.coefficient)))
                written += self.numbers[-1] * self._formulas.read(term.formula)
        return written

    def _in_order(self) -> list[str]:
        """The equations that aren't derivatives, each after those whose present values it needs."""
        plain = [name for name in self._equations if name not in self.states]
        needs = {name: [s.signal for s in self._reads[name] if not s.lag and s.signal in plain] for name in plain}
        try:
            return list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            loop = error.args[1][::-1]
            steps = ", ".join(f"{first!r} needs {second!r}" for first, second in pairwise(loop))
            raise InputError(
                f"the equations have an algebraic loop: {steps}; solve it, or read a past sample such as {loop[0]}[k-1]"
            ) from None

    def _present_value(self, name: str) -> Expression:
        if name in self.states:
            return After(self._loop, self.states.index(name))

        def value(sample: Sample) -> Expression:
            """A step can't read an output's present sample, so it computes that again."""
            is_output = sample.signal in self._equations and not self._equations[sample.signal].hidden
            return self._present(sample.signal) if is_output and not sample.lag else sample

        expression = self._held(name, substituted(self.written[name], value))
        return expression if self._equations[name].hidden else Named(name, expression)

    @cached_property
    def _loop(self) -> Loop:
        carried = tuple(Carried(Sample(name, 1)) for name in self.states)

        def moved(rates: Sequence[Expression], step: Expression) -> list[Expression]:
            triples = zip(self.states, carried, rates, strict=True)
            return [Named(name, self._held(name, value + step * rate)) for name, value, rate in triples]

        half, sixth = Named("half", self.substep / 2), Named("sixth", self.substep / 6)
        first = self._rates(carried)
        second = self._rates(moved(first, half))
        third = self._rates(moved(second, half))
        fourth = self._rates(moved(third, self.substep))
        sums = [a + 2 * (b + c) + d for a, b, c, d in zip(first, second, third, fourth, strict=True)]
        return Loop(carried, tuple(moved(sums, sixth)), self._substeps)

    def _rates(self, values: Sequence[Expression]) -> list[Expression]:
        """At one moment between two samples, at which the states have these values."""
        moment: dict[str, Expression] = dict(zip(self.states, values, strict=True))

        def value(sample: Sample) -> Expression:
            name = sample.signal
            if sample.lag or name in self._inputs or (name not in self.states and self.has_memory(name)):
                return Sample(name, sample.lag + 1)
            if name not in moment:
                moment[name] = Named(name, self._held(name, substituted(self.written[name], value)))
            return moment[name]

        return [Named("rate", substituted(self.written[name], value)) for name in self.states]

    def has_memory(self, name: str) -> bool:
        return any(sample.lag and sample.signal not in self._inputs for sample in self._reads[name])

    def _held(self, name: str, value: Expression) -> Expression:
        equation = self._equations[name]
        for function, bound in (("max", equation.low), ("min", equation.high)):
            value = value if bound is None else call(function, value, bound)
        return value


def _depth(expressions: Sequence[Expression]) -> int:
    depths: dict[int, int] = {}
    for node in nodes(*expressions):
        depths[id(node)] = 1 + max((depths[id(child)] for child in children(node)), default=0)
    return max(depths.values(), default=0)


def _require_sound(
    inputs: Sequence[str],
    equations: Sequence[PhysicalEquation],
    parameters: Sequence[Parameter],
    sample_time: float | None,
    substeps: int,
) -> None:
    if max(len(equations), len(parameters)) > MAX_EQUATIONS:
        raise InputError(f"there may be at most {MAX_EQUATIONS} equations, and as many parameters")
    names = [*inputs, *(each.output for each in equations), *(each.name for each in parameters)]
    if twice := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"{listed(twice)} is defined twice; each name is one input, parameter, derivative or equation")
    for each in parameters:
        if not each.bounds[0] <= each.value <= each.bounds[1]:
            raise InputError(f"the parameter {each.name!r} starts at {each.value:g}, outside its bounds; move either")
    for equation in equations:
        if equation.low is not None and equation.high is not None and not equation.low < equation.high:
            raise InputError(f"the low of {equation.output!r} must be below its high")
    if sample_time is None and any(each.derivative for each in equations):
        raise InputError("derivatives need the sample time, and the data have none; give --sample-time")
    if not 1 <= substeps <= MAX_SUBSTEPS:
        raise InputError(f"substeps must be from 1 to {MAX_SUBSTEPS}")
