"""True laws are kept whatever they do beyond the data, and limits keep them tame there."""

from dataclasses import replace

import numpy as np
import pytest

from islands import ExtrapolationWarning, Record
from tests.logs.plants import fit, held, lag
from tests.narx.builders import model_of, term


def coefficients(model):
    return {term.name: term.coefficient for term in model.equations[0].terms}


@pytest.fixture(scope="module")
def fragile():
    """Its steady state vanishes for inputs above 0.31."""
    generator = np.random.default_rng(0)
    u, y = 0.3 * held(generator, 1000, 8), np.zeros(1000)
    for k in range(1, 1000):
        y[k] = 0.5 * y[k - 1] + 0.2 * y[k - 1] ** 2 + u[k - 1]
    return fit(u, y + generator.normal(0, 0.003, 1000), generations=30).model


def test_a_law_that_larger_inputs_would_break_is_kept(fragile):
    assert coefficients(fragile) == pytest.approx({"y[k-1]": 0.5, "y[k-1]^2": 0.2, "u[k-1]": 1.0}, abs=0.01)


def test_far_outside_its_data_it_stays_tame_and_says_where_it_is(fragile):
    with pytest.warns(ExtrapolationWarning) as caught:
        y = fragile.simulate(Record({"u": np.full(300, 3.0), "y": np.zeros(300)}))["y"]
    assert y.max() == fragile.limits["y"][1] < 4
    assert any("the simulated 'y' leaves the range" in str(each.message) for each in caught)


def test_a_refit_to_wider_records_widens_the_limits(fragile):
    u, y = 3 * held(np.random.default_rng(1), 400, 8), np.zeros(400)
    for k in range(1, 400):
        y[k] = 0.5 * y[k - 1] + 0.02 * y[k - 1] ** 2 + u[k - 1]
    tamer = replace(
        fragile, equations=(fragile.equations[0].with_coefficients([0.3 * c for c in coefficients(fragile).values()]),)
    )
    record = Record({"u": u, "y": y})
    assert y.max() > fragile.limits["y"][1]
    assert tamer.refit([record]).rmse([record])["y"] < 1e-6


def test_a_linear_model_has_no_limits():
    u = held(np.random.default_rng(0), 300, 5)
    assert fit(u, lag(u, 0.8, 1.0, 1)).model.limits == {}


def test_an_unstable_plant_under_control_gets_its_equation_and_a_label():
    generator = np.random.default_rng(0)
    push, u, y = held(generator, 1200, 20), np.zeros(1200), np.zeros(1200)
    for k in range(1, 1200):
        y[k] = 1.2 * y[k - 1] + 0.4 * u[k - 1] + generator.normal(0, 0.02)
        u[k] = push[k] - 1.5 * y[k]
    result = fit(u, y)
    assert coefficients(result.model) == pytest.approx({"y[k-1]": 1.2, "u[k-1]": 0.4}, abs=0.01)
    assert "'y' is unstable on its own" in result.warnings[0]
    errors = [float(each) for each in result.warnings[0].split("steps ahead is ")[1].split(",")]
    assert errors == pytest.approx([0.02 * np.sqrt(np.sum(1.44 ** np.arange(steps))) for steps in (1, 3, 10)], rel=0.15)


def test_a_chaotic_plant_gets_its_equation_and_a_label():
    u, y = np.random.default_rng(0).uniform(-0.02, 0.02, 800), np.zeros(800)
    for k in range(2, 800):
        y[k] = 1 - 1.3 * y[k - 1] ** 2 + 0.3 * y[k - 2] + u[k - 1]
    result = fit(u, y, generations=30)
    assert coefficients(result.model) == pytest.approx({"1": 1, "y[k-1]^2": -1.3, "y[k-2]": 0.3, "u[k-1]": 1})
    assert "'y' is chaotic" in result.warnings[0]


def test_joined_equations_keep_only_the_limits_that_they_need():
    linear = model_of(a=[term(1.0, ("u", 1))], b=[term(2.0, ("u", 1))])
    curved = replace(model_of(a=[term(1.0, ("u", 1, 2))], b=[term(2.0, ("u", 1))]), limits={"u": (-3.0, 3.0)})
    assert curved.with_outputs_of(linear, ["a"]).limits == {}
    assert linear.with_outputs_of(curved, ["a"]).limits == curved.limits
