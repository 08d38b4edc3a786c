"""What a formula means, against Python and SciPy, and what is refused."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from islands import InputError, PhysicalModel, Record, as_latex, fit_physical, linearise, load_model, save_model
from islands.families.physical.equations_file import read_physics
from tests.physical.plants import PENDULUM, TANK, integrated, steps, tank


def written(text, inputs, outputs, **fields):
    parameters, equations = read_physics(text, outputs)
    ranges = dict.fromkeys([*inputs, *(each.output for each in equations)], (-1.0, 1.0))
    ordered = tuple(sorted(equations, key=lambda each: not each.hidden))
    return PhysicalModel(tuple(inputs), ordered, ranges, parameters=parameters, **fields)


@pytest.mark.parametrize(
    ("formula", "oracle"),
    [
        ("-u^2 + 2^-1 - k*u**3", lambda u: -(u**2) + 0.5 - 3 * u**3),
        ("1 - u - 2 / 4 / u - (u - 1)", lambda u: 1 - u - 0.5 / u - (u - 1)),
        ("sqrt(u) + u^0.5 + u^two + u^-2", lambda u: 2 * math.sqrt(max(u, 0)) + u**2 + u**-2),
        ("lambda*µ + 1e-2*pi + .5", lambda u: 2 * 4 + 0.01 * math.pi + 0.5),
        ("min(u, 0.2, 1) + clip(u, -0.1, 0.1) + max(u, 0)", lambda u: min(u, 0.2) + np.clip(u, -0.1, 0.1) + max(u, 0)),
        (
            "log10(2 + u) + ln(3) + arctan(u) + atan2(u, -1)",
            lambda u: math.log10(2 + u) + math.log(3) + math.atan(u) + math.atan2(u, -1),
        ),
        (
            "(u >= 0.5) + 2*(u < -0.5) + 4*(0 < u <= 0.25) + 8*(u == 1)",
            lambda u: (u >= 0.5) + 2 * (u < -0.5) + 4 * (0 < u <= 0.25) + 8 * (u == 1),
        ),
        ("u if u > 0 and not u > 0.5 or u < -0.7 else 7", lambda u: u if (0 < u <= 0.5) or u < -0.7 else 7),
    ],
)
def test_a_formula_means_what_it_does_in_mathematics(formula, oracle):
    text = (
        f'[parameters]\nk = 3\nlambda = 2\n"µ" = 4\ntwo = {{ start = 2, fixed = true }}\n[equations]\ny = "{formula}"'
    )
    u = np.array([-1, -0.5, -0.25, 0.25, 0.5, 1])
    assert_allclose(
        written(text, ["u"], ["y"]).simulate(Record({"u": u}))["y"], list(map(oracle, u.tolist())), rtol=1e-12
    )


def test_the_step_converges_on_scipy_s_solution_at_the_fourth_order():
    torque = steps(60, -2, 2, 4, 0)
    exact = integrated(lambda x, v: [x[1], 1.3 * v - 7 * np.sin(x[0])], [0.4, 0.4], torque, 0.2)[0]
    record, misses = Record({"torque": np.append(torque[1:], 0)}), []
    for substeps in (2, 4):
        model = written(PENDULUM, ["torque"], ["angle"], sample_time=0.2, substeps=substeps)
        misses.append(
            np.abs(model.simulate_from(np.array([torque[0], 0.4, 0.4]), record)["angle"][:-1] - exact[1:]).max()
        )
    assert misses[0] < 0.01 and misses[0] / misses[1] == pytest.approx(16, rel=0.25)


def test_a_linearisation_in_continuous_time_has_the_equations_own_slopes():
    model = written(
        PENDULUM.replace('torque"', 'torque[k-2] - speed"'), ["torque"], ["angle"], sample_time=0.1, substeps=16
    )
    linear = linearise(model, 0.0, 0.0).to_continuous()
    assert linear.dead_times == {"torque": pytest.approx(0.2)} and linear.method == "zoh"
    assert np.poly(linear.a) == pytest.approx([1, 1, 7], rel=1e-5)
    assert r"\frac{d\,\text{angle}}{dt} &= \text{speed}" in as_latex(model)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sqrt(level)", "sqrt(levl)", "derivative of 'level', there is no .*'levl'; did you mean 'level'"),
        ('h = "level"', 'h = "a"\na = "b + level"\nb = "a*area"', "algebraic loop: '[ab]' needs '[ab]', "),
        ('h = "level"', 'h = "h + level"', "algebraic loop: 'h' needs 'h'"),
        ("sqrt(level)", "open('written', 'w')", "no function 'open'"),
        ("sqrt(level)", "__import__('os').getcwd()", "no function '__import__'"),
        ("sqrt(level)", "level.real", "'.' has no meaning"),
        ("sqrt(level)", "(lambda: 1)", "no input, signal or parameter 'lambda'"),
        ("sqrt(level)", "[level for level in q]", "has no meaning"),
        ("sqrt(level)", "level[k+1]", "no past sample"),
        ("sqrt(level)", "area[k-1]", "has no past"),
        ("sqrt(level)", "sqrt(level, 2)", "takes 1 argument"),
        ("outflow*", "outflow ", "is no formula"),
        ("outflow*sqrt(level)", "outflow(level)", "for a product"),
        ("sqrt(level)", "(" * 300 + "level" + ")" * 300, "no formula|too deeply"),
        ("sqrt(level)", "-" * 400 + "level", "too deeply"),
        ("sqrt(level)", "1e999", "too large"),
        ("area = 7", "area = 7\nspare = 1", "no formula has the parameter 'spare'"),
        ("area = 7", "area = 7\nq = 1", "'q' is defined twice"),
        ("area = 7", 'area = "7"', "parameter 'area', start = '7' is impossible"),
        ("area = 7", "area = nan", "parameter 'area'"),
        ("area = 7", "area = { low = 0 }", "needs a start"),
        ("area = 7", "area = { start = 1, low = 2 }", "outside its bounds"),
        ("area = 7", "area = { strat = 1 }", "did you mean 'start'"),
        ("[derivatives]", "[derivative]", "did you mean 'derivatives'"),
        ('h = "level"', "h = level", "stands in quotes"),
        ('h = "level"', 'y = "level"', "output 'h' has no equation"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_refused_in_one_line_and_nothing_is_run(old, new, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    record = Record({"q": np.arange(20) % 3, "h": np.arange(20)}, sample_time=5)
    with pytest.raises(InputError, match=cause) as caught:
        fit_physical([record], ["q"], ["h"], TANK.replace(old, new), workers=1)
    assert "\n" not in str(caught.value) and not list(tmp_path.iterdir())


def test_derivatives_need_a_sample_time():
    with pytest.raises(InputError, match="give --sample-time"):
        fit_physical([Record(tank(20).signals)], ["q"], ["h"], TANK)


def test_a_model_file_s_formulas_are_parsed_as_strictly(tmp_path):
    save_model(written(TANK, ["q"], ["h"], sample_time=5), path := tmp_path / "model.json")
    path.write_text(path.read_text().replace("sqrt(level)", "exec('1')"))
    with pytest.raises(InputError, match=r"damaged.*no function 'exec'"):
        load_model(path)
