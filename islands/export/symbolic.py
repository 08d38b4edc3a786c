"""A model in the symbols of SymPy or CasADi."""

from functools import partial
from typing import Any

from islands.core.evaluation import Evaluation, functions_of
from islands.core.expressions import Sample
from islands.core.extras import optional
from islands.families.model import Model


def to_sympy(model: Model[Any]) -> list[Any]:
    """A SymPy `Eq` for each of the model's equations.

    Signals are real functions of the integer `k`, as in `y(k - 1)`. With derivatives, they are of the time `t`.
    """
    sympy, is_continuous = optional("sympy", "SymPy"), any(each.is_rate for each in model.equations)
    now = sympy.Symbol("t", real=True) if is_continuous else sympy.Symbol("k", integer=True)

    def number(value: float) -> Any:
        return sympy.Float(value, 17) if value else sympy.Integer(0)

    def sample(node: Sample) -> Any:
        ago = number(node.lag * (model.sample_time or 1)) if is_continuous else node.lag
        return sympy.Function(node.signal, real=True)(now - ago)

    functions = dict(functions_of(sympy, abs="Abs", max="Max", min="Min", pow="Pow"))
    # SymPy would spend minutes on trying to simplify a long sum under these.
    functions |= {name: partial(functions[name], evaluate=False) for name in ("exp", "max", "min")}
    symbols, equations = Evaluation(sample, functions, number), []
    for each in model.equations:
        left, right = sample(Sample(each.output)), each.written if is_continuous else model.limited(each)
        equations.append(sympy.Eq(left.diff(now) if each.is_rate else left, symbols.of(right), evaluate=False))
    return equations


def to_casadi(model: Model[Any]) -> Any:
    """A CasADi `Function` for one sample: `x_next, y = step(x, u)`.

    x has the samples that `model.states` names, and `Stepper(model, start).state_vector` gives a first one.
    """
    casadi = optional("casadi", "CasADi")
    state, inputs = casadi.SX.sym("x", len(model.states)), casadi.SX.sym("u", len(model.inputs))
    known = {sample: state[place] for place, sample in enumerate(model.states)}
    known |= {Sample(name): inputs[place] for place, name in enumerate(model.inputs)}
    functions = functions_of(casadi, abs="fabs", max="fmax", min="fmin", pow="power")
    symbols = Evaluation(known.__getitem__, functions, casadi.SX)
    for equation in model.equations:
        known[Sample(equation.output)] = symbols.of(model.limited(equation))
    following = casadi.vertcat(casadi.SX(0, 1), *(known[Sample(each.signal, each.lag - 1)] for each in model.states))
    outputs = casadi.vertcat(*(known[Sample(name)] for name in model.outputs))
    return casadi.Function("step", [state, inputs], [following, outputs], ["x", "u"], ["x_next", "y"])
