"""Fits of written equations to plants that SciPy has integrated."""

import numpy as np
import pytest
from scipy.signal import lfilter

from islands import FitSettings, InputError, Record, check_model, check_search, fit_physical, load_model, write_csv
from islands.core.training import Training
from islands.families.physical.finalists import history_for
from islands.families.physical.moves import Space
from islands.families.physical.search import ParameterSearch
from tests.cli.test_commands import islands
from tests.physical.plants import PENDULUM, TANK, integrated, noisy, pendulum, steps, tank

QUICK = {"workers": 1, "islands": 2, "generations": 10}


def fitted(record, equations, **settings):
    (*inputs, output) = record.signals
    return fit_physical([record], inputs, [output], equations, **QUICK | settings)


@pytest.fixture(scope="module")
def tank_model():
    return fitted(tank(), TANK).model


def test_a_tank_s_constants_come_from_starts_that_are_off_and_the_model_keeps_its_contract(tank_model):
    assert tank_model.values == pytest.approx({"outflow": 0.5, "area": 10}, rel=0.01)
    assert tank_model.rmse([tank(300, 0.0, 1)])["h"] < 0.005 and tank_model.inseparable == ()
    check_model(tank_model)


def test_standard_errors_match_the_spread_of_refits(tank_model):
    clean = tank(noise=0.0)
    records = (Record(clean.signals | {"h": noisy(clean.signals["h"], 0.01, seed)}) for seed in range(40))
    found = [tank_model.refit([record]).parameters for record in records]
    values, errors = (
        np.array([[getattr(p, name) for p in each] for each in found]) for name in ("value", "standard_error")
    )
    assert np.median(errors, axis=0) == pytest.approx(values.std(axis=0), rel=0.3)


@pytest.mark.parametrize(("outflow", "area"), [(50, 1000), (0.001, 0.01), (5, -3)])
def test_a_start_that_is_decades_off_or_of_the_wrong_sign_still_gives_the_constants(outflow, area):
    text = TANK.replace("0.65", str(outflow)).replace("area = 7", f"area = {area}")
    assert fitted(tank(), text, islands=4).model.values == pytest.approx({"outflow": 0.5, "area": 10}, rel=0.01)


def test_a_pendulum_whose_file_lacks_its_friction_gets_that_term_and_a_whole_file_gets_none():
    model = fitted(pendulum(), PENDULUM, add_terms=True).model
    assert {name: each.value for name, each in model.numbers.items()} == pytest.approx(
        {"gravity": 9.81, "gain": 1.0, "speed in d speed/dt": -0.3}, rel=0.01
    )
    assert any(line.startswith("Added to d speed/dt: (-0.") for line in model.remarks())
    assert fitted(tank(), TANK, add_terms=True).notes == ["No further term pays for itself."]


def test_from_no_physics_at_all_the_terms_of_the_tank_are_found_and_no_others():
    model = fitted(tank(), '[derivatives]\nh = "0"', add_terms=True, islands=4, generations=15).model
    assert model.coefficients() == pytest.approx({"q in d h/dt": 0.1, "sqrt(h) in d h/dt": -0.05}, rel=0.02)


def test_equations_that_miss_most_of_the_output_get_a_warning():
    assert "don't trust their parameters" in fitted(pendulum(), PENDULUM, generations=2).warnings[0]


def test_parameters_that_only_act_together_are_named_and_the_others_keep_their_errors():
    text = TANK.replace("outflow*", "valve*outflow*").replace("area = 7", "area = 7\nvalve = 1\nrim = 50")
    model = fitted(tank(), text.replace('"level"', '"min(level, rim)"')).model
    assert set(model.inseparable) == {("outflow", "valve"), ("rim",)}
    assert model.values["outflow"] * model.values["valve"] == pytest.approx(0.5, rel=0.01)
    assert [each.name for each in model.parameters if each.standard_error] == ["area"]


def test_a_hidden_state_s_scale_is_seen_to_be_open():
    text = '[parameters]\na = 0.3\nb = 1\nc = 1\n[equations]\nx = "a*x[k-1] + b*u[k-3]"\ny = "c*x"'
    u = steps(200, -1, 1, 5, 0)
    model = fitted(Record({"u": u, "y": noisy(lfilter([0, 0, 0, 0.4], [1, -0.8], u), 0.01, 0)}), text).model
    assert model.inseparable == (("b", "c"),) and model.values["a"] == pytest.approx(0.8, abs=0.005)


def test_bounds_and_fixed_values_hold():
    text = TANK.replace("low = 0 }", "low = 0.55 }").replace("area = 7", "area = { start = 9, fixed = true }")
    assert fitted(tank(), text).model.remarks()[:2] == ["outflow = 0.55, at its bound", "area = 9, fixed"]


STIFF = """
[parameters]
slow = {{ start = 3, low = 0 }}
fast = {{ start = {}, fixed = true }}
[derivatives]
current = "(u - current) / fast"
y = "(2*current - y) / slow"
"""


def test_a_stiff_system_is_fitted_and_one_beyond_the_integrator_is_refused():
    u = steps(60, -1, 1, 10, 0)
    _, y = integrated(lambda x, v: [(v - x[0]) / 0.004, (2 * x[0] - x[1]) / 5], [0, 0], u, 1, "LSODA")
    record = Record({"u": u, "y": noisy(y, 0.003, 0)}, sample_time=1)
    assert fitted(record, STIFF.format(0.004), generations=2).model.values["slow"] == pytest.approx(5, rel=0.01)
    with pytest.raises(InputError, match="far faster than a sample"):
        fitted(record, STIFF.format(1e-7), generations=2)


def test_under_feedback_with_a_drift_the_plant_is_found_through_gaps():
    random, u, x = np.random.default_rng(0), np.zeros(1500), np.zeros(1500)
    drift, goal, integral = np.cumsum(random.normal(0, 0.02, 1500)), steps(1500, -1, 1, 100, 1), 0.0
    for k in range(1, 1500):
        x[k] = 0.9 * x[k - 1] + 0.2 * u[k - 1]
        integral += 0.05 * (error := goal[k] - x[k] - drift[k])
        u[k] = 0.8 * error + integral
    y = x + drift
    y[700:705], u[1000:1010] = np.nan, np.nan
    text = (
        '[parameters]\ngain = 1\ntau = 5\nzero = 0\n[derivatives]\nx = "(gain*u - x)/tau"\n[equations]\ny = "x + zero"'
    )
    model = fitted(Record({"u": u, "y": y}, sample_time=1), text, generations=2).model
    assert (model.values["gain"], model.values["tau"]) == pytest.approx((2, -1 / np.log(0.9)), rel=0.1)


def test_two_outputs_with_unequal_noise_share_their_parameters():
    record = tank(noise=0.0)
    level = record.signals["h"]
    signals = {"q": record.signals["q"], "out": noisy(500 * np.sqrt(level), 0.5, 1), "h": noisy(level, 0.2, 2)}
    fit = fit_physical(
        [Record(signals, sample_time=5)], ["q"], ["out", "h"], TANK + 'out = "1000*outflow*sqrt(h)"', **QUICK
    )
    assert fit.model.outputs == ("out", "h")
    assert fit.model.values == pytest.approx({"outflow": 0.5, "area": 10}, rel=0.02)


def test_the_search_keeps_the_runner_s_contract(tank_model):
    training = history_for(tank_model, Training.from_records([tank(40)], ["q"], ["h"]))
    check_search(ParameterSearch(Space(tank_model, training, FitSettings(equations=TANK, add_terms=True))))


def test_the_command_prints_errors_and_a_resumed_fit_needs_no_file(tmp_path, capsys):
    write_csv(data := tmp_path / "log.csv", {"Flow, in": (signals := tank().signals)["q"], "h": signals["h"]})
    (file := tmp_path / "tank.toml").write_text(TANK.replace("(q", "('Flow, in'"), newline="\r\n")
    flags = [data, "--inputs=Flow, in", "--outputs=h", "--sample-time=5", "--equations", file, "--islands=2"]
    for name, generations in (("whole", 10), ("part", 5)):
        assert islands("fit", *flags, "--generations", generations, "--out", tmp_path / name) == 0
    assert "outflow = 0.5" in (printed := capsys.readouterr().out) and "±" in printed and "best linear" in printed
    file.unlink()
    assert islands("resume", tmp_path / "part", "--generations=10") == 0
    assert (tmp_path / "part/model.json").read_bytes() == (tmp_path / "whole/model.json").read_bytes()
    assert load_model(tmp_path / "part").values["area"] == pytest.approx(10, rel=0.01)


def test_a_fit_says_if_it_leaves_spans_out():
    random = np.random.default_rng(0)
    u = random.uniform(-1, 1, 2500)
    y = lfilter([0, 0.5], [1, -0.5], u) + random.normal(0, 0.01, 2500)
    u[::5] = np.nan
    text = '[parameters]\na = 0.3\nb = 1\n[equations]\ny = "a*y[k-1] + b*u[k-1]"'
    fit = fitted(Record({"u": u, "y": y}), text, keep_cells=True, islands=1, generations=1)
    assert "Of the 1,500 rows, 1,200 were fitted, and the standard errors are theirs." in fit.notes
    assert fit.model.values == pytest.approx({"a": 0.5, "b": 0.5}, abs=0.005)
