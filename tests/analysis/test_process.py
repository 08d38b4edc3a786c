"""The process summary and the linearisation in continuous time, on models that SciPy has sampled."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from islands import Series, linearise, process_summary
from islands.analysis.state_space import response_at, zeros_of
from tests.narx.builders import model_of, term


def sampled(numerator, denominator, delay=0, step=1.0):
    (above,), below, _ = signal.cont2discrete((numerator, denominator), step)
    terms = [term(-each, ("y", lag)) for lag, each in enumerate(below) if lag]
    terms += [term(each, ("u", lag + delay)) for lag, each in enumerate(above) if each]
    return replace(model_of(y=terms), sample_time=step)


@pytest.mark.parametrize("seed", range(12))
def test_lags_with_a_dead_time_are_read_off(seed):
    random = np.random.default_rng(seed)
    step, gain, delay = 10 ** random.uniform(-3, 2), random.uniform(-5, 5), int(random.integers(60))
    lags = step * 10 ** random.uniform(0.5, 2.5) * np.array([1, random.uniform(0.15, 0.7)])[: 1 + seed % 2]
    (channel,) = process_summary(sampled([gain], np.prod(lags) * np.poly(-1 / lags), delay, step))
    assert (channel.gain, *channel.gain_range) == pytest.approx([gain] * 3, rel=2e-3)
    assert channel.dead_time == pytest.approx(delay * step, abs=0.1 * step)
    assert channel.time_constants == pytest.approx(lags, rel=0.01) and not channel.resonances


def test_resonances_an_inverse_response_an_integrator_and_a_pure_delay():
    modes = [np.array([1 / w**2, 2 * damping / w, 1]) for w, damping in ((0.1, 0.2), (0.6, 0.03))]
    (ringing,) = process_summary(sampled(np.polyadd(*modes), np.polymul(*modes), 4))
    assert_allclose(ringing.resonances, [(2 * np.pi / 0.1, 0.2), (2 * np.pi / 0.6, 0.03)], rtol=0.01)
    (inverse,) = process_summary(sampled([-20, 1], np.polymul([30, 1], [8, 1]), 5))
    assert (inverse.dead_time, *inverse.time_constants) == pytest.approx((5, 30, 8), rel=0.01)
    (level,) = process_summary(sampled([0.02], [6, 1, 0], 3, 0.5))
    assert level.integrates and (level.gain, level.dead_time, *level.time_constants) == pytest.approx(
        (0.02, 1.5, 6), rel=0.01
    )
    (belt,) = process_summary(model_of(y=[term(3.0, ("u", 7))]))
    assert (belt.gain, belt.dead_time, belt.time_constants) == (pytest.approx(3), 7, ())


def test_a_very_slow_lag_is_no_integrator():
    (channel,) = process_summary(sampled([2], [20_000, 1]))
    assert (channel.gain, *channel.time_constants) == pytest.approx((2, 20_000), rel=0.01)


def test_the_gain_s_range_and_an_unstable_plant_s_doubling():
    bent = [term(0.5, ("y", 1)), term(0.5, ("u", 1)), term(1.0, (Series("u", "max"), 1))]
    assert process_summary(model_of(y=bent))[0].gain_range == pytest.approx((1, 3), rel=1e-3)
    (channel,) = process_summary(model_of(y=[term(1.1, ("y", 1)), term(0.5, ("u", 3))]))
    assert (channel.gain, channel.dead_time, channel.doubling_time) == (None, 2, pytest.approx(np.log(2) / np.log(1.1)))


def test_each_input_and_output_has_a_channel_of_its_own():
    model = model_of(
        ["u", "v"], y=[term(0.5, ("y", 1)), term(1.0, ("u", 1))], z=[term(1.0, ("y", 1)), term(-4.0, ("v", 2))]
    )
    gains = {(each.input, each.output): each.gain for each in process_summary(model)}
    assert gains == pytest.approx({("u", "y"): 2, ("u", "z"): 2, ("v", "y"): 0, ("v", "z"): -4}, abs=1e-3)


@pytest.mark.parametrize("delay", [0, 3, 400])
def test_the_continuous_linearisation_is_the_plant_that_was_sampled(delay):
    above, below, frequencies = [3, 1.5], np.polymul([1, 0.4, 2], [5, 1]), np.geomspace(0.01, 5, 9)
    discrete = linearise(sampled(above, below, delay, 0.2), 0.0)
    linear = discrete.to_continuous()
    assert (len(linear.a), linear.method, linear.dead_times) == (3, "zoh", {"u": pytest.approx(0.2 * delay)})
    expected = signal.freqs(above, below, frequencies)[1]
    assert_allclose(linear.to_control(pade=0)(1j * frequencies), expected, rtol=1e-5)
    assert_allclose(linear.to_control()(0.01j), expected[0] * np.exp(-0.002j * delay), rtol=1e-5)
    (sampled_above,), _, _ = signal.cont2discrete((above, below), 0.2)
    assert_allclose(np.sort(zeros_of(discrete.without_delays()[0]).real), np.sort(np.roots(sampled_above)), rtol=1e-6)


def test_without_an_exact_twin_it_agrees_at_low_frequencies():
    discrete = linearise(model_of(y=[term(0.9, ("y", 1)), term(0.3, ("u", 2)), term(0.2, ("u", 4))]), 0.0)
    linear, s = discrete.to_continuous(), np.array([0.001j, 0.05j])
    exact = (0.3 * np.exp(-2 * s) + 0.2 * np.exp(-4 * s)) / (1 - 0.9 * np.exp(-s))
    found = response_at(linear, s)[:, 0, 0] * np.exp(-s * linear.dead_times["u"])
    assert linear.method == "tustin"
    assert_allclose(found, exact, rtol=1e-3)
