import numpy as np
import pytest

from islands import Record
from islands.core.training import Training
from islands.families.narx.refinement.fitter import Fitter
from islands.fitting.choice.stability import StressTest
from tests.narx import naive
from tests.narx.builders import model_of, space_of, term, terms_named


def judged_on_its_own_response(*terms, rows=300):
    model = model_of(y=terms)
    u = np.repeat(np.random.default_rng(0).uniform(-1, 1, rows // 30), 30)
    record = Record(naive.simulate(model.equations, {"u": u / np.abs(u).max(), "y": np.zeros(rows)}, 2, rows))
    stress = StressTest(Training.from_records([record], ["u"], ["y"]).with_history(2), ["y"])
    return stress.stability(model), stress.passes(model)


@pytest.mark.parametrize(("pole", "sound"), [(0.5, True), (-0.99, True), (1.0, True), (1.005, False), (-1.01, False)])
def test_an_integrator_passes_and_slow_growth_does_not(pole, sound):
    verdict = judged_on_its_own_response(term(pole, ("y", 1)), term(1.0, ("u", 1)))
    assert verdict == ("stable" if sound else "unstable", sound)


@pytest.mark.parametrize(("gain", "passes"), [(0.2, True), (0.35, False)])
def test_a_model_must_have_room_for_larger_inputs(gain, passes):
    """y = y^3 + c has a stable solution only up to c = 0.385."""
    assert judged_on_its_own_response(term(1.0, ("y", 1, 3)), term(gain, ("u", 1))) == ("stable", passes)


def test_a_pole_just_outside_the_unit_circle_is_moved_onto_it():
    u = np.random.default_rng(0).uniform(-1, 1, 600)
    growing = model_of(y=[term(1.502, ("y", 1)), term(-0.501, ("y", 2)), term(1.0, ("u", 1))]).equations
    space = space_of(Record(naive.simulate(growing, {"u": u, "y": np.zeros(600)}, 2, 600)))
    fitter = Fitter(space, 0, space.sample)
    free = fitter.start_from_least_squares(terms_named(space, "u[k-1], y[k-1], y[k-2]"), 10)
    vetted = fitter.vet(free, StressTest(space.sample, ["y"]))
    assert free.coefficients[1:].sum() == pytest.approx(1.001)
    for fitted in (vetted, fitter.fit(vetted.terms, vetted.coefficients, 30)):
        assert fitted.coefficients[1:].sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(("outlier", "least", "most"), [(0.0, 0, 0), (0.2, 0.0002, 0.02), (0.7, np.inf, np.inf)])
def test_a_start_on_an_outlier_like_those_in_the_data_has_a_cost(outlier, least, most):
    model = model_of(y=[term(1.0, ("y", 1, 3)), term(0.2, ("u", 1))])
    u = np.random.default_rng(0).uniform(-1, 1, 300)
    signals = naive.simulate(model.equations, {"u": u, "y": np.zeros(300)}, 1, 300)
    signals["y"][100] += outlier
    training = Training.from_records([Record(signals)], ["u"], ["y"]).with_history(2)
    assert least <= StressTest(training, ["y"]).spike_cost(model) <= most


def test_a_stable_model_that_amplifies_the_noise_in_its_start_fails():
    generator = np.random.default_rng(0)
    training = Training.from_records([Record(dict(zip("uy", generator.normal(size=(2, 400)), strict=True)))], "u", "y")
    stress = StressTest(training.with_history(4), ["y"])
    for pole, passes in ((0.3, True), (0.93, False)):
        feedback = [term(-c, ("y", lag)) for lag, c in enumerate(np.poly([pole] * 4)) if lag]
        assert stress.passes(model_of(y=feedback)) == passes
