"""Dead times, step tests, and what a log can't tell."""

import numpy as np
import pytest
from scipy.signal import lfilter

from islands import FitSettings, Record, fit_narx
from islands.core.training import Training
from islands.fitting.survey.sketch import sketch
from tests.logs.plants import fit, held, lag, lags_read, step_response

pytestmark = pytest.mark.filterwarnings("ignore::islands.ExtrapolationWarning")


@pytest.mark.parametrize(("delay", "rows"), [(17, 1000), (1500, 5000)])
def test_a_dead_time_costs_no_terms(delay, rows):
    generator = np.random.default_rng(delay)
    u = held(generator, rows, 7)
    model = fit(u, lag(u, 0.9, 3.0, delay) + generator.normal(0, 0.05, rows)).model
    assert lags_read(model) == {("y", 1), ("u", delay)}
    assert len(model.equations[0].terms) == 2


@pytest.mark.parametrize("seed", range(4))
def test_a_log_may_begin_while_earlier_inputs_are_still_under_way(seed):
    generator = np.random.default_rng(seed)
    u = held(generator, 2200, 90)
    y = lag(u, 0.95, -2.0, 280) + generator.normal(0, 0.01, 2200)
    response = step_response(fit(u[700:], y[700:]).model, 500)[0]
    np.testing.assert_allclose(response, lag(np.ones(500), 0.95, -2.0, 280), atol=0.02)


def test_an_input_that_acts_through_its_square_has_its_dead_time_found():
    generator = np.random.default_rng(0)
    u = held(generator, 1500, 20)
    assert lags_read(fit(u, lag(u**2, 0.8, 5, 33) + generator.normal(0, 0.05, 1500)).model) == {("y", 1), ("u", 33)}


def test_an_integrator_has_its_dead_time_found():
    generator = np.random.default_rng(0)
    u = held(generator, 2000, 30)
    model = fit(u, lfilter([0] * 40 + [0.02], [1, -1], u) + generator.normal(0, 0.02, 2000)).model
    rest, pushed = (model.simulate_from(np.zeros(2), Record({"u": np.full(200, level)}))["y"] for level in (0.0, 1.0))
    np.testing.assert_allclose(pushed - rest, 0.02 * np.maximum(np.arange(200) - 39, 0), atol=0.03)


def test_each_input_has_its_own_dead_time():
    generator = np.random.default_rng(0)
    a, b = held(generator, 1500, 5), held(generator, 1500, 9)
    record = Record({"a": a, "b": b, "y": lag(a, 0.8, 1, 40) + lag(b, 0.8, -2, 95) + generator.normal(0, 0.03, 1500)})
    model = fit_narx([record], ["a", "b"], ["y"], FitSettings(generations=10, islands=2)).model
    assert lags_read(model) == {("y", 1), ("a", 40), ("b", 95)}


@pytest.mark.parametrize("limit", [{"nu": 5}, {"lags": "u=1:5"}])
def test_given_lags_stay_limits(limit):
    u = held(np.random.default_rng(0), 600, 30)
    assert max(lag for name, lag in lags_read(fit(u, lag(u, 0.9, 1, 20), **limit).model) if name == "u") <= 5


@pytest.mark.parametrize(("before", "delay"), [(1, 1), (3, 25), (80, 300)])
def test_one_step_gives_the_rest_the_gain_and_the_delay(before, delay):
    step = 5.0 * (np.arange(700) >= before)
    result = fit(30 + step, 60 + lag(step, 0.95, -1.5, delay) + np.random.default_rng(before).normal(0, 0.03, 700))
    response, rest = step_response(result.model, 500, 30.0, 5.0)
    np.testing.assert_allclose(response, lag(np.ones(500), 0.95, -1.5, delay), atol=0.03)
    assert rest == pytest.approx(60, abs=0.1)
    assert step_response(result.model, 500, 30.0, 2.0)[0] == pytest.approx(response), "no curve between two levels"
    assert result.warnings == []


def test_a_slow_oversampled_plant_gets_a_short_model():
    generator = np.random.default_rng(0)
    u, truth = held(generator, 6000, 900), lambda u: lag(lag(u, 0.996, 2.0, 60), 0.98, 1.0, 0)
    model = fit(u, truth(u) + generator.normal(0, 0.02, 6000)).model
    assert len(model.equations[0].terms) <= 5
    np.testing.assert_allclose(step_response(model, 2000)[0], truth(np.ones(2000)), atol=0.06)


def test_an_input_that_never_moves_is_named():
    y = 20 + lag(np.ones(300), 0.96, 15, 1) + np.random.default_rng(0).normal(0, 0.02, 300)
    (warning,) = fit(np.full(300, 40.0), y).warnings
    assert "'u' never changes, so its effect can't be learnt" in warning


def test_inputs_that_move_together_are_named():
    generator = np.random.default_rng(0)
    a, c = held(generator, 400, 5), held(generator, 400, 7)
    record = Record({"a": a, "c": c, "b": 3 - 2 * a, "y": lag(a + c, 0.8, 1, 1) + generator.normal(0, 0.02, 400)})
    warnings = fit_narx([record], ["a", "c", "b"], ["y"], FitSettings(generations=5, islands=1)).warnings
    assert "'b' moves together with 'a', so" in warnings[0]


def test_a_step_that_ends_too_soon_leaves_the_gain_in_doubt():
    u = 1.0 * (np.arange(300) >= 100)
    y = lag(u, 0.9995, 20.0, 1) + np.random.default_rng(0).normal(0, 0.05, 300)
    assert "don't determine how far 'y' moves in the end" in fit(u, y).warnings[0]


def test_an_input_that_repeats_itself_gives_no_dead_time_of_one_period():
    generator = np.random.default_rng(0)
    u = np.tile(generator.normal(size=400), 5) + generator.normal(0, 0.3, 2000)
    y = u + np.cumsum(0.002 * u) + generator.normal(0, 0.01, 2000)
    fit = fit_narx([Record({"u": u, "y": y})], ["u"], ["y"], FitSettings(workers=1, generations=5, hidden=0))
    assert max(member.model.largest_lag for member in fit.groups[0].front) <= 12


def test_a_sketch_of_either_order_finds_a_short_dead_time():
    """The second order's first step overshoots the least dead time."""
    generator = np.random.default_rng(0)
    u = lag(generator.normal(size=2000), 0.9, 1.0, 0)
    record = Record({"u": u, "y": lag(u, 0.98, 1.0, 2) + generator.normal(0, 0.005, 2000)})
    lags = sketch(Training.from_records([record], ["u"], ["y"]), "y", {"u": 12}, {"u": 12}).lags["u"]
    assert [each.delay for each in lags] == pytest.approx([2, 2], abs=0.2)
