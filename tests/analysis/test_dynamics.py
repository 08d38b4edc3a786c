import copy
from dataclasses import replace

import control
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

from islands import DivergenceError, InputError, Record, Series, Stepper, equilibria, linearise
from tests.export.models import MODELS, record_for
from tests.narx.builders import model_of, term

# At rest, y^3 = 0.25 y + 2 u.
BISTABLE = model_of(y=[term(1.125, ("y", 1)), term(-0.5, ("y", 1, 3)), term(1.0, ("u", 1))])


def test_equilibria_are_the_roots_of_the_static_law():
    assert [(each.outputs["y"], each.stable) for each in equilibria(BISTABLE, 0)] == [
        (pytest.approx(y, abs=1e-9), stable) for y, stable in ((-0.5, True), (0, False), (0.5, True))
    ]
    (only,) = equilibria(BISTABLE, {"u": 0.375})
    assert only.outputs == {"y": pytest.approx(1)}
    with pytest.raises(InputError, match="2 equilibria"):
        linearise(BISTABLE, 0)


def test_a_slow_plant_rests_far_beyond_its_training_range():
    slow = replace(model_of(y=[term(0.98, ("y", 1)), term(0.02, ("u", 1))]), ranges={"u": (-1, 1), "y": (-0.05, 0.05)})
    assert Stepper(slow, pd.Series({"other": 3, "u": 0.8})).step(0.8) == pytest.approx(0.8)


def test_an_integrator_has_no_isolated_equilibrium_and_a_jump_no_slope():
    integrator = model_of(y=[term(1.0, ("y", 1)), term(0.1, ("u", 1))])
    assert equilibria(integrator, 0) == equilibria(integrator, 1) == []
    assert_allclose(sorted(np.linalg.eigvals(linearise(integrator, 0, outputs=0.3).a)), [0, 1], atol=1e-9)
    friction = model_of(y=[term(0.5, ("y", 1)), term(-0.1, (Series("y", "sign", True), 1)), term(1.0, ("u", 0))])
    assert [(each.outputs["y"], each.stable) for each in equilibria(friction, 0.2)] == [(pytest.approx(0.4), None)]
    with pytest.raises(InputError, match="jumps with 'y'"):
        linearise(friction, 0.2)


def test_the_transfer_function_is_the_one_derived_by_hand():
    terms = [term(0.5, ("y", 1)), term(-0.2, ("y", 2), ("u", 1)), term(1.0, ("u", 0, 2))]
    linear = linearise(replace(model_of(y=terms), sample_time=0.1), 0.5)
    rest, z = 0.25 / 0.6, np.exp(0.7j)
    assert linear.outputs == {"y": pytest.approx(rest)} and linear.to_scipy().dt == linear.to_control().dt == 0.1
    expected = (1 - 0.2 * rest / z) / (1 - 0.5 / z + 0.1 / z**2)
    assert control.evalfr(linear.to_control(), z) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("name", MODELS)
def test_the_linearisation_follows_small_inputs(name):
    model = MODELS[name]()
    point = [0.4] * len(model.inputs)
    linear, stepper = linearise(model, point), Stepper(model, point)
    moves = 1e-6 * np.random.default_rng(0).normal(size=(40, len(point)))
    moved = np.array([stepper.step(point + move) for move in moves]) - list(linear.outputs.values())
    assert_allclose(moved, signal.dlsim(linear.to_scipy(), moves)[1], atol=1e-10)


@pytest.mark.parametrize("name", MODELS)
def test_stepping_in_pieces_equals_one_run_and_with_measurements_one_step_prediction(name):
    model = MODELS[name]()
    record, lag = record_for(model, 40), model.start_rows
    inputs, measured = record.stack(model.inputs).T[lag:], record.stack(model.outputs).T[lag:]
    stepper = Stepper(model, Record({name: values[:lag] for name, values in record.signals.items()}))
    corrected, first = copy.deepcopy(stepper), [stepper.step(row) for row in inputs[:9]]
    fork = copy.deepcopy(stepper)
    stepper.step(inputs[0])
    assert_array_equal(
        first + [fork.step(row) for row in inputs[9:]], np.transpose(list(model.simulate(record).values()))[lag:]
    )
    assert_array_equal(
        list(map(corrected.step, inputs, measured)), np.transpose(list(model.predict(record).values()))[lag:]
    )


def test_a_stepper_refuses_bad_input_and_tells_a_runaway_from_a_large_input():
    stepper = Stepper(model_of(y=[term(0.5, ("y", 1)), term(1.0, ("u", 0))]), 0.25)
    for bad in (np.nan, [1, 2], {"v": 1}):
        with pytest.raises(InputError, match="one finite number"):
            stepper.step(bad)
    assert stepper.step(1e6) == pytest.approx(1e6 + 0.25)
    stepper = Stepper(model_of(y=[term(2.0, ("y", 1))]), Record({"u": [0], "y": [1]}))
    with pytest.raises(DivergenceError):
        for _ in range(20):
            stepper.step(0)
