"""Models that use every kind of factor, with names that would be code if they weren't kept as text."""

from dataclasses import replace

import numpy as np

from islands import Noise, PhysicalModel, Record, Series
from islands.families.physical.equations_file import read_physics
from tests.kernel.builders import few_sample_fit
from tests.narx.builders import model_of, term
from tests.narx.hidden import wiener_hammerstein

U, Y = 'u */ #error "\\ ??/\n%$', "y'''\"\"\"_é{{x}}"


def shaped():
    first = [
        term(0.05, (Y, 1), (Series(U, origin=-0.3), 0, 2)),
        term(0.5, (Y, 1)),
        term(0.01, (U, 1, 4), ("z", 1)),
        term(-0.1, (Series(Y, "tanh", True, 0.1, 0.3), 1)),
        term(0.2, (Series(U, "sqrt", origin=-0.5), 2), (Series("v", "sign"), 0)),
        term(0.3, (Series("v", "max", origin=0.2), 1, 2)),
        term(-1e-7),
    ]
    second = [
        term(0.4, (Series(Y, "abs"), 1)),
        term(0.3, (Series("v", "min"), 3)),
        term(0.2, (Series("z", difference=True), 1)),
    ]
    return replace(model_of([U, "v"], **{Y: first, "z": second}), sample_time=0.1)


def physical():
    """With every function, a state that is an output, a held state, and equations with and without a memory."""
    text = """
    [parameters]
    a = 0.8
    n = 1.5
    [derivatives]
    x = "-a*x + tanh(drive) + 0.1*sin(y)*cos(x) - 0.05*abs(x)^n + 0.02*atan2(x, 2) + 0.1*kept"
    y = "x - y*exp(-0.1*y^2) - 0.2*y + 0.01*(tan(x/3) + asin(v/2) + acos(v/3) + atan(y) + sinh(x/2) - cosh(x/4))"
    [equations]
    drive = "2*v if v > 0.1 else sqrt(1 + v) + log(2 + v[k-2]) - 1"
    kept = "0.5*kept[k-1] + sign(v)"
    z = "y*x + 0.3*v"
    [signals]
    x = { low = -0.2, high = 0.6 }
    """
    parameters, equations = read_physics(text, ["y", "z"])
    ordered = sorted(equations, key=lambda each: not each.hidden)
    ranges = dict.fromkeys(["v", "x", "y", "z", "drive", "kept"], (-1.0, 1.0))
    return PhysicalModel(("v",), tuple(ordered), ranges, 0.5, parameters=parameters, substeps=3)


MODELS = {
    "physical": physical,
    "shaped": shaped,
    "limited": lambda: replace(shaped(), limits={U: (-0.6, 0.7), Y: (-0.05, 0.6)}, noise={Y: Noise(0.9, 0.0, -0.5)}),
    "hidden": lambda: wiener_hammerstein(shared=True),
    "static": lambda: model_of(y=[term(2.0, ("u", 0))]),
    "kernel": lambda: few_sample_fit(front="exact", centres=16).model,
}


def record_for(model, rows=300):
    generator = np.random.default_rng(0)
    return Record({name: generator.uniform(-1, 1, rows) for name in model.signal_names})
