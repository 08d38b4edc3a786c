import json
from typing import get_args

import numpy as np
import pytest

from islands import DivergenceError, InputError, Record, Series
from islands.families.model_file import model_from_json, model_to_json
from islands.fitting.equations.series import Shape
from tests.narx import naive
from tests.narx.builders import model_of, term

COUPLED = model_of(
    ["u", "v"],
    a=[term(0.5, ("a", 1)), term(-0.2, ("b", 2), ("u", 0)), term(0.1), term(0.1, ("u", 1, 3), ("a", 2, 2))],
    b=[term(0.3, ("a", 1), ("v", 3, 2))]
    + [term(0.05, (Series("b", shape, True, 0.1, 2.0), 1)) for shape in get_args(Shape)],
)
LINEAR = model_of(y=[term(0.5, ("y", 1)), term(1.0, ("u", 2))])


def noise(rows=40, names="uvab"):
    generator = np.random.default_rng(0)
    return {name: generator.uniform(-1, 1, rows) for name in names}


@pytest.mark.parametrize("init", [None, 7])
def test_the_free_run_matches_a_plain_loop_and_reads_no_later_output(init):
    expected = naive.simulate(COUPLED.equations, noise(), 3, 40)
    signals = {name: np.array(values) for name, values in expected.items()}
    signals["a"][init or 3 :], signals["b"][init or 3 :] = np.nan, 1e9
    for name, simulated in COUPLED.simulate(Record(signals), init).items():
        np.testing.assert_allclose(simulated, expected[name], atol=1e-13)


@pytest.mark.parametrize("steps", [1, 2, 5, 37, 10**30])
def test_prediction_matches_a_plain_recursion(steps):
    expected = naive.predict(COUPLED.equations, noise(), 3, steps)
    for name, predicted in COUPLED.predict(Record(noise()), steps).items():
        np.testing.assert_allclose(predicted, expected[name], atol=1e-13)


def test_prediction_and_errors_start_afresh_after_a_gap():
    record = Record({"u": [1, 0, 0, np.nan, 2, 0, 0], "y": [0, 2, 5, 1, 0, 4, 8]})
    assert list(LINEAR.predict(record)["y"]) == [0, 2, 2, 1, 0, 4, 4]
    assert LINEAR.rmse([record]) == {"y": pytest.approx(12.5**0.5)}


def test_an_integer_input_is_simulated_in_floats():
    assert list(LINEAR.simulate(Record({"u": [1, 0, 0, 0, 0], "y": [0] * 5}))["y"]) == [0, 0, 1, 0.5, 0.25]


def test_a_static_model_needs_no_output_column():
    assert list(model_of(y=[term(2.0, ("u", 0, 2))]).simulate(Record({"u": [1, 3]}))["y"]) == [2, 18]


def test_a_finite_runaway_is_a_divergence_with_its_row():
    with pytest.raises(DivergenceError, match="data row 12 of"):
        model_of(y=[term(2.0, ("y", 1))]).simulate(Record({"u": np.zeros(30), "y": np.ones(30)}))


def test_a_large_input_is_not_a_divergence():
    assert LINEAR.simulate(Record({"u": np.full(99, 1e6), "y": np.zeros(99)}))["y"][-1] == pytest.approx(2e6)


@pytest.mark.parametrize(
    ("signals", "init", "message"),
    [
        ({"u": [1, 1, np.nan, 1], "y": [1] * 4}, None, "'u' is empty in data row 3"),
        ({"u": [1] * 4, "y": [1, np.nan, 1, 1]}, None, "'y' is empty in data row 2"),
        ({"u": [1] * 4, "y": [1] * 4}, 1, "largest lag is 2"),
        ({"u": [1] * 2, "y": [1] * 2}, None, "has 2 rows"),
        ({"y": [1] * 4}, None, "no column 'u'"),
    ],
)
def test_a_record_that_cannot_be_simulated_is_named(signals, init, message):
    with pytest.raises(InputError, match=message):
        LINEAR.simulate(Record(signals), init)


def test_terms_are_spelled_as_documented():
    terms = [term(-1.5, ("u", 1, 2), ("y", 2)), term(2.0, (Series("u", origin=4.9), 1)), term(-1e-9, ("u", 0)), term(3)]
    assert str(model_of(y=terms)) == "y[k] = -1.5*u[k-1]^2*y[k-2] + 2*(u[k-1]-4.9) - 1e-09*u[k] + 3"


def test_the_printed_equations_compute_what_the_model_does():
    signals, predicted = noise(), COUPLED.predict(Record(noise()))
    scope = signals | {"k": 20, "sign": np.sign, "sqrt": np.sqrt, "tanh": np.tanh}
    for equation in COUPLED.equations:
        value = eval(str(equation).partition("=")[2].replace("^", "**"), scope)
        assert value == pytest.approx(predicted[equation.output][20], abs=1e-14)


def test_a_model_survives_its_file():
    assert model_from_json(model_to_json(COUPLED), "m") == COUPLED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 3', '"version": 4', "upgrade islands"),
        ('"lag": 1', '"lag": 0', "impossible sample"),
        ('"lag": 2', '"lag": -2', "impossible sample"),
        ('"signal": "u"', '"signal": "w"', "impossible sample"),
        ('"power": 1', '"power": 11', "degree"),
        ("0.5", "NaN", "not a model file"),
        ("0.5", '"half"', "damaged at equations.0.terms.0.coefficient"),
        ('"output": "y"', '"output": "u"', "don't agree"),
        ("islands-model", "other", "not a model file"),
    ],
)
def test_a_damaged_file_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        model_from_json(json.dumps(json.loads(model_to_json(LINEAR))).replace(old, new), "m")
