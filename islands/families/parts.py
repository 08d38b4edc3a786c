"""Takes a model apart by its outputs, and joins the parts of two."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from islands.core.equation import AnyEquation
from islands.families.ensemble import Ensemble

if TYPE_CHECKING:
    from islands.families.model import Model

AnyModel = TypeVar("AnyModel", bound="Model[Any]")


def restricted(model: AnyModel, equations: Sequence[AnyEquation]) -> AnyModel:
    """To some of its equations. Any other output that they read becomes an input."""
    own, read = {each.output for each in equations}, {name for each in equations for name in each.signals}
    inputs = model.inputs + tuple(name for name in model.outputs if name in read - own)
    kept: dict[str, Any] = {
        field: {name: value for name, value in getattr(model, field).items() if name in own or name in also}
        for field, also in (("ranges", inputs), ("limits", inputs), ("seen_states", ()), ("errors", ()), ("noise", ()))
    }
    return replace(model, inputs=inputs, equations=tuple(equations), ensemble=Ensemble(), **kept)


def unconnected_parts(model: AnyModel) -> list[AnyModel]:
    groups: list[set[str]] = []
    for equation in model.equations:
        own = {equation.output, *equation.signals} - set(model.inputs)
        groups = [each for each in groups if not each & own] + [own.union(*(g for g in groups if g & own))]
    with_outputs = (group for group in groups if group & set(model.outputs))
    return [restricted(model, [each for each in model.equations if each.output in group]) for group in with_outputs]


def joined(model: AnyModel, other: AnyModel, outputs: Collection[str]) -> AnyModel:
    """With the `other` one's equations for some outputs, and the model's own for the rest."""
    taken = other.equations_for(outputs)
    equations = [*model.equations_for(set(model.outputs) - set(outputs)), *taken]
    equations.sort(key=lambda equation: -1 if equation.hidden else model.outputs.index(equation.output))
    ranges = model.ranges | {each.output: other.ranges[each.output] for each in taken}
    kept = {*model.inputs, *(equation.output for equation in equations)}
    sources = {name: other if name in outputs else model for name in model.outputs}
    owners = {each.output: model for each in equations} | {each.output: other for each in taken}
    return replace(
        model,
        equations=tuple(equations),
        ensemble=Ensemble(),
        ranges={name: ranges[name] for name in ranges if name in kept},
        limits={name: limit for name, limit in (model.limits | other.limits).items() if name in kept},
        seen_states={name: s.seen_states[name] for name, s in owners.items() if name in s.seen_states},
        errors={name: source.errors[name] for name, source in sources.items() if name in source.errors},
        noise={name: source.noise[name] for name, source in sources.items() if name in source.noise},
        fitted_by_likelihood=tuple(name for name, source in sources.items() if name in source.fitted_by_likelihood),
    )
