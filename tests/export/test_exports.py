import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

from islands import InputError, Series, as_c, as_latex, as_python, save_model, to_sympy
from tests.cli.test_commands import islands
from tests.export.models import MODELS, record_for
from tests.export.running import run_c, run_python
from tests.narx.builders import model_of, term


@pytest.fixture(params=MODELS)
def model(request, tmp_path):
    model = MODELS[request.param]()
    save_model(model, tmp_path / "model.json")
    return model


@pytest.mark.parametrize("run", [run_c, run_python])
def test_the_code_needs_no_package_and_simulates_alike(model, run, tmp_path):
    record = record_for(model)
    simulated = model.simulate(record, init=model.largest_lag)
    assert_allclose(run(model, record, tmp_path), list(simulated.values()), rtol=0, atol=1e-12)


def test_the_command_writes_the_code(model, tmp_path):
    for flags, expected in ((["c", "--name", "tank"], as_c(model, "tank")), (["python"], as_python(model))):
        assert islands("export", tmp_path / "model.json", "--to", *flags, "--out", tmp_path / "code") == 0
        assert (tmp_path / "code").read_text() == expected


def test_sympy_gives_derivatives_by_time():
    t, (rate, *_) = sympy.Symbol("t", real=True), to_sympy(MODELS["physical"]())
    values = {sympy.Function(name, real=True)(t): 0.0 for name in ("x", "y", "kept")}
    assert rate.lhs == sympy.Function("x", real=True)(t).diff(t)
    assert float(rate.rhs.xreplace(values | {sympy.Function("drive", real=True)(t): 0.3})) == pytest.approx(
        np.tanh(0.3)
    )


@pytest.mark.parametrize("name", [each for each in MODELS if each != "physical"])
def test_sympy_predicts_alike(name):
    model = MODELS[name]()
    window, k = record_for(model, 5).stack(model.signal_names), sympy.Symbol("k", integer=True)
    window = np.vstack([window, window[: len(model.hidden)]])
    values = {
        sympy.Function(name, real=True)(k - lag): signal[-1 - lag]
        for name, signal in zip(model.all_signals, window, strict=True)
        for lag in range(5)
    }
    for equation in to_sympy(model):
        values[equation.lhs] = float(equation.rhs.xreplace(values))
    found = [values[sympy.Function(name, real=True)(k)] for name in model.outputs + model.hidden]
    assert found == pytest.approx(model.next_samples(window[None, :, -model.largest_lag - 1 :])[0], rel=1e-8)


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
