"""A model as SymPy equations."""

from functools import partial
from typing import Any

from islands.core.errors import IslandsError
from islands.core.expressions import Sample, evaluate
from islands.families.model import Model


def to_sympy(model: Model[Any]) -> list[Any]:
    """A SymPy `Eq` for each of the model's equations.

    Signals are real functions of the integer `k`, as in `y(k - 1)`.
    """
    try:
        import sympy
    except ImportError:
        raise IslandsError("this needs SymPy; install the `sympy` extra") from None

    def sample(node: Sample) -> Any:
        return sympy.Function(node.signal, real=True)(sympy.Symbol("k", integer=True) - node.lag)

    def number(value: float) -> Any:
        return sympy.Float(value, 17) if value else sympy.Integer(0)

    # SymPy would spend minutes on trying to simplify a long sum under these.
    lazy = {"exp": sympy.exp, "max": sympy.Max, "min": sympy.Min}
    functions = {name: partial(function, evaluate=False) for name, function in lazy.items()}
    functions |= {name: getattr(sympy, name) for name in ("sign", "sqrt", "tanh", "log", "sin", "cos")} | {
        "abs": sympy.Abs
    }
    return [
        sympy.Eq(sample(Sample(each.output)), evaluate(model.limited(each), sample, functions, number), evaluate=False)
        for each in model.equations
    ]
