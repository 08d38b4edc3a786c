"""Every printer against Python's own arithmetic, on random trees."""

import math
import operator
from dataclasses import dataclass

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from islands import AnyEquation, Expression, Model, Sample, as_latex, as_python, call, to_sympy
from islands.core.evaluation import evaluate
from islands.core.expressions import Column, Named, Number, Over, degree, summands
from islands.core.notation import TEXT

SIGNALS = {"u": [0.3, -1.7, 0.9], "y": [-0.4, 1.3, 2.1]}  # by lag
FUNCTIONS = {"abs": abs, "tanh": math.tanh, "sin": math.sin, "cos": math.cos, "sign": lambda x: float(np.sign(x))}
PAIRS = {"max": max, "min": min}

# Each tree comes with its value, worked out as the tree is built.
leaves = st.one_of(
    st.sampled_from([-2.5, -1.0, -1e-7, 0.25, 1.0, 3.0]).map(lambda value: (Number(value), value)),
    st.tuples(st.sampled_from("uy"), st.integers(1, 2)).map(lambda at: (Sample(*at), SIGNALS[at[0]][at[1]])),
)


def branches(trees):
    operators = st.sampled_from([operator.add, operator.sub, operator.mul])
    divisors = trees.filter(lambda tree: abs(tree[1]) > 0.1)
    return st.one_of(
        st.builds(lambda apply, a, b: (apply(a[0], b[0]), apply(a[1], b[1])), operators, trees, trees),
        st.builds(lambda a, b: (a[0] / b[0], a[1] / b[1]), trees, divisors),
        st.builds(lambda a, power: (a[0] ** power, a[1] ** power), trees, st.integers(1, 3)),
        trees.map(lambda a: (-a[0], -a[1])),
        st.builds(
            lambda name, a: (call(name, a[0]), FUNCTIONS[name](a[1])), st.sampled_from(list(FUNCTIONS)), divisors
        ),
        st.builds(
            lambda name, a, b: (call(name, a[0], b[0]), PAIRS[name](a[1], b[1])),
            st.sampled_from(list(PAIRS)),
            trees,
            trees,
        ),
    )


trees = st.recursive(leaves, branches, max_leaves=8)


@dataclass(frozen=True)
class Given(AnyEquation):
    output: str
    right_side: Expression

    @property
    def expression(self):
        return self.right_side


class Printable(Model):
    def program(self):
        raise AssertionError("printing needs no compiled step")


def model_of(expression):
    return Printable(("u",), (Given("y", expression),), dict.fromkeys("uy", (-1, 1)))


def value_of(expression):
    return evaluate(expression, lambda sample: SIGNALS[sample.signal][sample.lag])


def by_exported_python(expression):
    exec(as_python(model_of(expression)), module := {})
    return module["step"](list(SIGNALS.values()))[0]


@given(trees)
def test_the_tree_its_summands_and_its_text_have_the_value(tree):
    expression, value = tree
    assume(abs(value) < 1e6)
    scope = FUNCTIONS | {"k": 2} | {name: values[::-1] for name, values in SIGNALS.items()}
    texts = [TEXT.spell(expression), " ".join(TEXT.pieces(expression))]
    found = [value_of(expression), sum(each.coefficient * value_of(each.product) for each in summands(expression))]
    found += [eval(text.replace("^", "**"), scope) for text in texts]
    assert found == pytest.approx([value] * 4, rel=1e-7, abs=1e-7)


@settings(max_examples=60)
@given(trees)
def test_the_exports_have_the_value_and_latex_is_balanced(tree):
    expression, value = tree
    assume(abs(value) < 1e6)
    k, latex = sympy.Symbol("k", integer=True), as_latex(model_of(expression))
    symbols = {sympy.Function(name, real=True)(k - lag): SIGNALS[name][lag] for name in SIGNALS for lag in range(3)}
    found = [by_exported_python(expression), float(to_sympy(model_of(expression))[0].rhs.xreplace(symbols))]
    assert found == pytest.approx([value] * 2, rel=1e-7, abs=1e-7)
    assert latex.count("{") == latex.count("}") and latex.count(r"\left") == latex.count(r"\right")


def test_named_parts_and_columns():
    shifted, weights = Named("s", Sample("u", 1) + 2), Column("w", (3.0, -1.0))
    expression = Over("all", weights * shifted, "+", 2) / Over("least", weights, "min", 2) - shifted
    assert [value_of(expression), by_exported_python(expression)] == pytest.approx([-0.9] * 2)
    assert as_python(model_of(expression)).count("x[0][1]") == 1


def test_the_degree_is_that_of_the_fastest_growing_part():
    u, y = Sample("u"), Sample("y", 1)
    assert [degree(each) for each in (Number(2), u + y, u**2 * call("abs", y) + y)] == [0, 1, 3]
