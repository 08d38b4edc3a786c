"""Drift, coloured noise and feedback don't bias the plant."""

import numpy as np
import pytest
from scipy.signal import lfilter

from islands import FitSettings, Noise, Record, Stepper, fit_narx, load_model, save_model
from islands.core.noise import forecast
from islands.fitting.noise import fit_noise
from tests.logs.plants import drifting, fit, held, lag, lags_read, pi_loop, step_response

pytestmark = pytest.mark.filterwarnings("ignore::islands.ExtrapolationWarning")


@pytest.fixture(scope="module")
def drifted():
    generator = np.random.default_rng(0)
    u = held(generator, 1500, 25)
    y = lag(u, 0.8, 2.0, 2) + drifting(generator, 1500, 0.05, 0.05)
    return fit(u, y).model, Record({"u": u, "y": y})


@pytest.mark.parametrize("noise", [Noise(), Noise(0.9), Noise(1.2, -0.5), Noise(1.0, 0.0, -0.7)])
def test_a_noise_model_is_recovered(noise):
    white = np.random.default_rng(1).normal(size=6000)
    residual = lfilter([1, noise.smoothing], [1, -noise.first, -noise.second], white)
    found, squares = fit_noise(residual, np.ones(6000), np.array([[0, 6000]]))
    assert found == pytest.approx(noise, abs=0.03)
    assert squares == pytest.approx(white @ white, rel=0.005)


@pytest.mark.parametrize("steps", [1, 2, 7])
def test_a_forecast_misses_only_the_shocks_that_are_yet_to_come(steps):
    white, filter_ = np.random.default_rng(2).normal(size=200), ([1, 0.4], [1, -1.2, 0.5])
    residual, impulse = lfilter(*filter_, white), lfilter(*filter_, np.eye(steps)[0])
    np.testing.assert_allclose(residual - forecast(Noise(1.2, -0.5, 0.4), residual, steps), lfilter(impulse, 1, white))


def test_a_drift_goes_to_the_noise_model(drifted):
    model, record = drifted
    assert lags_read(model) == {("y", 1), ("u", 2)}
    np.testing.assert_allclose(step_response(model, 40)[0], lag(np.ones(40), 0.8, 2.0, 2), atol=0.06)
    # The steady Kalman filter's error for equal deviations of step and sensor.
    assert model.rmse([record], 1)["y"] == pytest.approx(0.05 * (1 + 5**0.5) / 2, rel=0.05)
    assert model.rmse([record])["y"] > 0.3


def test_the_noise_model_is_saved_and_the_stepper_predicts_with_it(drifted, tmp_path):
    model, record = drifted
    save_model(model, tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").noise == model.noise != {}
    first, u, y = model.start_rows, record.signals["u"], record.signals["y"]
    stepper = Stepper(model, Record({"u": u[:first], "y": y[:first]}))
    stepped = [stepper.step(u[k], y[k])[0] for k in range(first, 300)]
    np.testing.assert_allclose(stepped, model.predict(record)["y"][first:300], atol=1e-10)


@pytest.mark.parametrize("size", [1.0, 0.3])
def test_a_closed_loop_gives_the_plant_and_not_the_controller(size):
    generator = np.random.default_rng(3)
    result = fit(*pi_loop(size * held(generator, 2500, 100), drifting(generator, 2500, 0.02, 0.02)))
    assert lags_read(result.model) == {("y", 1), ("u", 4)}
    np.testing.assert_allclose(step_response(result.model, 60)[0], lag(np.ones(60), 0.85, 1.5, 4), atol=0.15)
    assert "'u' reacts to 'y'" in result.notes[0]
    assert result.warnings == []


def test_a_smooth_set_point_excites_the_loop_and_is_not_read():
    set_point = np.sin(np.arange(2000) / 20) + np.sin(np.arange(2000) / 6.1) / 2
    u, y = pi_loop(set_point, drifting(np.random.default_rng(6), 2000, 0.02, 0.02))
    record, settings = Record({"r": set_point, "u": u, "y": y}), FitSettings(generations=10, islands=2)
    result = fit_narx([record], ["r", "u"], ["y"], settings)
    assert lags_read(result.model) == {("y", 1), ("u", 4)}
    assert not any("'r' reacts" in note for note in result.notes)
    assert not any("can't identify" in warning for warning in result.warnings)


def test_terms_that_feedback_bars_may_still_be_forbidden():
    generator = np.random.default_rng(3)
    result = fit(*pi_loop(held(generator, 1000, 100), drifting(generator, 1000, 0.02, 0.02)), forbid="u[k]")
    assert lags_read(result.model) == {("y", 1), ("u", 4)}


def test_a_thermostat_is_feedback():
    disturbance, u, y, x = drifting(np.random.default_rng(7), 2000, 0.003, 0.005), np.zeros(2000), np.zeros(2000), 0.0
    for k in range(2000):
        x = 0.97 * x + 0.06 * u[k - 6]
        y[k] = x + disturbance[k]
        u[k] = y[k] < (1.1 if u[k - 1] else 0.9)
    result = fit(u, y)
    assert lags_read(result.model) == {("y", 1), ("u", 6)}
    assert "'u' reacts to 'y'" in result.notes[0]


def test_an_on_off_input_that_acts_at_once_is_no_thermostat():
    generator = np.random.default_rng(9)
    u = 1.0 * (held(generator, 600, 3) > 0)
    assert lags_read(fit(u, lag(u, 0.2, 2.0, 0) + generator.normal(0, 0.01, 600)).model) == {("y", 1), ("u", 0)}


def test_a_proportional_controller_s_law_is_doubted():
    y = drifting(np.random.default_rng(8), 500, 0.02, 0.02)
    assert "'u' and 'y' are proportional in every sample" in fit(3 - 0.8 * y, y).warnings[0]


def test_a_loop_with_a_fixed_set_point_is_called_undetermined():
    result = fit(*pi_loop(np.zeros(1500), drifting(np.random.default_rng(4), 1500, 0.02, 0.02)))
    assert "can't identify the plant; change the set point" in result.warnings[0]
    assert ("u", 0) not in lags_read(result.model)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_reply_that_a_rough_set_point_drowns_stays_out_of_the_model(seed):
    generator = np.random.default_rng(seed)
    set_point, noise = lag(generator.normal(0, 2.5, 2000), 0.8, 1.0, 0), generator.normal(0, 0.08, 2000)
    u, y = pi_loop(set_point, noise, delay=40, caution=20)
    model = fit(u, y).model
    assert ("u", 0) not in lags_read(model)
    response = step_response(model, 100, size=0.02)[0]
    np.testing.assert_allclose(response[:35], 0, atol=0.01)
    assert response[-1] == pytest.approx(1.5, rel=0.15)


@pytest.mark.parametrize("hold", [1, 60])
def test_a_plant_may_oppose_its_gain_at_once_and_follow_it_after_a_dead_time(hold):
    generator = np.random.default_rng(hold)
    u = held(generator, 1500, hold)
    model = fit(u, lag(u, 0.7, 2.0, 6) - 0.2 * u + generator.normal(0, 0.05, 1500), generations=20).model
    np.testing.assert_allclose(step_response(model, 30)[0], lag(np.ones(30), 0.7, 2.0, 6) - 0.2, atol=0.05)


def test_a_plant_that_answers_in_the_same_sample_is_no_loop():
    generator = np.random.default_rng(5)
    u = lag(generator.normal(size=1000), 0.7, 2.0, 0)
    result = fit(u, lag(u, 0.5, -2.0, 0) + generator.normal(0, 0.02, 1000))
    assert lags_read(result.model) == {("y", 1), ("u", 0)}
    assert not any("controller" in line for line in result.notes + result.warnings)


@pytest.mark.parametrize("seed", [0, 1, 9, 11, 12])
def test_a_slight_drift_gets_the_smoothing_of_its_kalman_filter(seed):
    """The first step of these fits overshoots the bound of the smoothing."""
    generator, wander = np.random.default_rng(seed), 0.02
    residual = generator.normal(0, 1, 2000) + np.cumsum(generator.normal(0, wander, 2000))
    noise, _ = fit_noise(residual - residual[:50].mean(), np.ones(2000), np.array([[0, 2000]]))
    gain = wander * np.sqrt(1 + wander**2 / 4) - wander**2 / 2
    assert noise == pytest.approx((1, 0, gain - 1), abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_smooth_drift_gets_its_second_pole(seed):
    """A first-order model of it ends on the bound of an integrator, and the fit must move on from there."""
    white = np.random.default_rng(seed).normal(size=2000)
    noise, squares = fit_noise(lfilter([1], np.poly([1, 0.9]), white), np.ones(2000), np.array([[0, 2000]]))
    assert noise == pytest.approx((1.9, -0.9, 0), abs=0.06)
    assert squares == pytest.approx(white @ white, rel=0.01)
