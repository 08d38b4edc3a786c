"""A model as SymPy equations."""

from typing import Any

from islands.core.errors import IslandsError
from islands.core.model import Model
from islands.kernel.model import KernelEquation, KernelModel
from islands.narx.equation import Equation, Factor


def to_sympy(model: Model[Any]) -> list[Any]:
    """An `Eq` for each output. Signals are real functions of the integer `k`, as in `y(k - 1)`."""
    try:
        import sympy
    except ImportError:
        raise IslandsError("this needs SymPy; install the `sympy` extra") from None

    def sample(signal: str, lag: int) -> Any:
        return sympy.Function(signal, real=True)(sympy.Symbol("k", integer=True) - lag)

    def factor(each: Factor) -> Any:
        series = each.series
        x = sample(series.signal, each.lag) - (sample(series.signal, each.lag + 1) if series.difference else 0)
        x = x - series.origin if series.origin else x
        x = x if series.width == 1 else x / series.width
        shapes = {"abs": sympy.Abs, "sign": sympy.sign, "tanh": sympy.tanh, "plain": sympy.Id} | {
            "max": lambda x: sympy.Max(x, 0),
            "min": lambda x: sympy.Min(x, 0),
            "sqrt": lambda x: sympy.sqrt(sympy.Max(x, 0)),
        }
        return shapes[series.shape](x) ** each.power

    def terms(equation: Equation) -> Any:
        return sympy.Add(*(sympy.Mul(sympy.Float(t.coefficient, 17), *map(factor, t.factors)) for t in equation.terms))

    def kernel(equation: KernelEquation) -> Any:
        """Without the clipping of far points."""
        origins, metric, centres = equation.placed
        place = ([sample(each.signal, each.lag) for each in equation.regressors] - origins) @ metric
        shares = [
            sympy.exp(-sum((p - c) ** 2 for p, c in zip(place, row, strict=True)), evaluate=False) for row in centres
        ]
        return sympy.Add(*(w * share for w, share in zip(equation.weights, shares, strict=True))) / sympy.Add(*shares)

    side: Any = kernel if isinstance(model, KernelModel) else terms
    return [sympy.Eq(sample(each.output, 0), side(each), evaluate=False) for each in model.equations]
