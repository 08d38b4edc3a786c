"""The terms that a search may add to the user's equations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from islands.core.expressions import Sample, nodes
from islands.families.physical.equation import AddedTerm, PhysicalEquation
from islands.families.physical.formulas import spelled
from islands.families.physical.model import PhysicalModel
from islands.fitting.choice.rules import SHAPE_COST, product_cost

_SOFT = 0.1  # of a signal's largest size: the width of a rounded sign


@dataclass(frozen=True, order=True)
class Addition:
    """A `formula` for the equation of a `signal`, with its complexity."""

    signal: str
    formula: str
    cost: float


def with_additions(model: PhysicalModel, additions: Sequence[Addition]) -> PhysicalModel:
    """They must be `in_order`, which is that of their coefficients among the model's numbers."""
    equations = (
        replace(e, added=tuple(AddedTerm(each.formula) for each in additions if each.signal == e.output))
        for e in model.equations
    )
    return replace(model, equations=tuple(equations))


def in_order(model: PhysicalModel, additions: Sequence[Addition]) -> tuple[Addition, ...]:
    places = {each.output: place for place, each in enumerate(model.equations)}
    return tuple(sorted(additions, key=lambda each: (places[each.signal], each)))


def possible_additions(model: PhysicalModel, ranges: Mapping[str, tuple[float, float]]) -> list[Addition]:
    """None reads a sample that would enlarge the state. A copy, such as d angle/dt = speed, is true by definition."""
    copies = model.system.copies()
    lacking = [each for each in model.equations if each.output not in copies] or list(model.equations)
    return [
        Addition(equation.output, formula, cost)
        for equation in lacking
        for formula, cost in _formulas(_readable(model, equation), ranges)
    ]


def _readable(model: PhysicalModel, equation: PhysicalEquation) -> list[Sample]:
    own = [node for node in nodes(equation.written) if isinstance(node, Sample)]
    if equation.derivative:
        others = [Sample(name) for name in (*model.system.states, *model.inputs)]
    elif model.system.has_memory(equation.output):
        others = model.states
    elif equation.hidden:  # its readers can take the term
        return []
    else:
        others = []
    return list(dict.fromkeys([*own, *others]))


def _formulas(samples: Sequence[Sample], ranges: Mapping[str, tuple[float, float]]) -> Iterator[tuple[str, float]]:
    names = [spelled(sample.signal) + f"[k-{sample.lag}]" * bool(sample.lag) for sample in samples]
    yield from [("1", 1.0)] * bool(samples)
    for name, sample in zip(names, samples, strict=True):
        low, high = ranges[sample.signal]
        yield from [(name, 1.0), (f"{name}^2", product_cost(2, 1)), (f"{name}^3", product_cost(3, 1))]
        if low < 0 < high:
            shapes = [f"{name}*abs({name})", f"sign({name})", f"tanh({name}/{_SOFT * max(-low, high):.1g})"]
        else:
            shapes = [f"sqrt({name})"] * (low >= 0)
        yield from ((shape, 1 + SHAPE_COST) for shape in shapes)
    yield from ((f"{first}*{second}", product_cost(2, 2)) for first, second in combinations(names, 2))
