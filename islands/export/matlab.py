"""A model as a MATLAB function, which Octave runs too."""

from typing import Any

from islands.core.equation import AnyEquation
from islands.core.errors import InputError
from islands.core.expressions import FUNCTIONS, Sample
from islands.core.records import Record
from islands.export.filling import filled, require_identifier
from islands.export.start import start_of
from islands.export.statements import Statements
from islands.families.model import Model

_KEYWORDS = "break case catch classdef continue else elseif end for function global if otherwise parfor persistent"
_USED = "return spmd switch try while advance all any error isempty isfinite nargin numel power zeros Inf"
_TAKEN = {*_KEYWORDS.split(), *_USED.split(), *FUNCTIONS}


class _Matlab(Statements):
    """`u` has the inputs, `x` the state, `y` the outputs and `h` the hidden signals."""

    def target(self, equation: AnyEquation) -> str:
        return self.sample(Sample(equation.output))

    def entry(self, table: str) -> str:
        return f"{table}(i)"

    def sample(self, node: Sample) -> str:
        model = self.model
        if node.lag:
            return f"x({model.states.index(node) + 1})"
        groups = {"u": model.inputs, "y": model.outputs, "h": model.hidden}
        return next(
            f"{letter}({names.index(node.signal) + 1})" for letter, names in groups.items() if node.signal in names
        )

    def function(self, name: str, arguments: list[str]) -> str:
        return f"{'power' if name == 'pow' else name}({', '.join(arguments)})"


def as_matlab(model: Model[Any], name: str = "model", start: Record | None = None) -> str:
    """The text of the file `name`.m, whose function `[y, x] = name(u, x)` takes one sample. x is its state.

    With an empty x it begins at rest, or after the last row of `start`, from which the state is estimated.
    """
    require_identifier(name, "MATLAB")
    if name in _TAKEN:
        raise InputError(f"the name {name!r} means something else in MATLAB; give another with --name")
    code, blocks = _Matlab(model), []
    for first, sample in enumerate(model.states, 1):
        if sample.lag == 1:
            last = first + sum(each.signal == sample.signal for each in model.states) - 1
            blocks.append(
                {"signal": sample.signal, "first": first, "last": last, "now": code.sample(Sample(sample.signal))}
            )
    extents = model.extents[model.places(model.states)[0]].tolist()
    return filled(
        "model.m.jinja", model, code=code, name=name, start=start_of(model, start), blocks=blocks, extents=extents
    )
