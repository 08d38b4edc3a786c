import ctypes
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

from islands import InputError, Series, as_c, as_latex, save_model, to_sympy
from tests.cli.test_commands import islands
from tests.export.models import MODELS, record_for
from tests.narx.builders import model_of, term


@pytest.fixture(params=MODELS)
def model(request, tmp_path):
    model = MODELS[request.param]()
    save_model(model, tmp_path / "model.json")
    return model


def test_the_c_compiles_strictly_and_simulates_alike(model, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    assert islands("export", tmp_path / "model.json", "--to", "c", "--name", "tank", "--out", tmp_path / "m.c") == 0
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2"]
    subprocess.run(["cc", *strict, "-shared", "-fPIC", "m.c", "-o", "m.so", "-lm"], cwd=tmp_path, check=True)
    library, record, state = ctypes.CDLL(tmp_path / "m.so"), record_for(model), np.zeros(100)
    inputs, outputs = (record.stack(names).T.copy() for names in (model.inputs, model.outputs))
    for k in range(record.rows):
        pointers = [ctypes.c_void_p(array.ctypes.data) for array in (state, inputs[k], outputs[k])]
        if k < model.largest_lag:
            (library.tank_remember if k else library.tank_start)(*pointers)
        else:
            assert library.tank_step(*pointers) == 0
    assert_allclose(outputs.T, list(model.simulate(record).values()), rtol=0, atol=1e-12)


def test_the_python_needs_no_package_and_simulates_alike(model, tmp_path):
    assert islands("export", tmp_path / "model.json", "--to", "python", "--out", tmp_path / "plant.py") == 0
    record = record_for(model)
    data = json.dumps({name: signal.tolist() for name, signal in record.signals.items()})
    script = "import json, sys, plant; print(json.dumps(plant.simulate(json.load(sys.stdin))))"
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], input=data, text=True, cwd=tmp_path)
    for name, expected in model.simulate(record).items():
        assert_allclose(json.loads(printed)[name], expected, rtol=0, atol=1e-12)


def test_sympy_predicts_alike(model):
    record, k = record_for(model, 8), sympy.Symbol("k", integer=True)
    values = {
        sympy.Function(name, real=True)(k - lag): record.signals[name][7 - lag]
        for name in model.signal_names
        for lag in range(5)
    }
    for equation, (name, predicted) in zip(to_sympy(model), model.predict(record).items(), strict=True):
        assert equation.lhs.func.__name__ == name
        assert float(equation.rhs.xreplace(values)) == pytest.approx(predicted[7], rel=1e-8)


def test_latex():
    terms = [
        term(-1.5e-7, (Series("u1", origin=4.9), 1, 2)),
        term(2.0, (Series("a_%\\$", "tanh", True, 0, 0.5), 1)),
        term(3.0),
    ]
    name = r"\text{a\_\%\textbackslash{}\$}"
    assert as_latex(model_of(["u1", "a_%\\$"], y=terms)).splitlines()[1] == (
        r"y[k] &= -1.5 \cdot 10^{-7}\,\left(u_{1}[k-1] - 4.9\right)^{2} "
        rf"+ 2\,\tanh\left(\frac{{{name}[k-1] - {name}[k-2]}}{{0.5}}\right) + 3"
    )


def test_a_c_name_must_be_an_identifier():
    with pytest.raises(InputError, match="no C identifier"):
        as_c(MODELS["static"](), "a; int b")
