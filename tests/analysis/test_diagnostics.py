import numpy as np
import pytest
from scipy.signal import lfilter

from islands import PLANTS, FitSettings, InputError, Record, contributions, fit_narx, free_run_band, residual_tests
from tests.narx.builders import model_of, term


def true_model(name):
    terms = PLANTS[name].terms
    return model_of(y=[term(c, *(("u", n) for n in u), *(("y", n) for n in y)) for c, u, y in terms])


@pytest.fixture(scope="module", params="BF")
def fits(request):
    """With the true terms, on fresh noise. B has noise in its recursion, and F on its output."""
    plant = PLANTS[request.param]
    terms = ",".join(plant.coefficients)
    settings = FitSettings(
        ny=2, nu=2, require=terms, max_terms=len(plant.terms), islands=1, generations=1, factors="none"
    )
    records = [plant.record(400, seed) for seed in range(40)]
    return plant, [(fit_narx([record], ["u"], ["y"], settings).model, record) for record in records]


def test_the_band_holds_nine_in_ten_new_measurements(fits):
    plant, inside = fits[0], []
    for seed, (model, record) in enumerate(fits[1]):
        test = plant.record(400, 100 + seed)
        inside.append(
            np.mean(np.abs(model.simulate(test)["y"] - test.signals["y"]) <= free_run_band(model, [record])["y"])
        )
    assert 0.88 < np.mean(inside) < 0.92


def test_standard_errors_match_the_spread_of_the_coefficients(fits):
    found = [contributions(model, [record])["y"] for model, record in fits[1]]
    spread = np.std([[each.term.coefficient for each in terms] for terms in found], axis=0)
    assert np.median([[each.standard_error for each in terms] for terms in found], axis=0) == pytest.approx(
        spread, rel=0.35
    )


def test_a_contribution_is_how_far_the_free_run_moves_without_the_term_s_changes():
    u = np.random.default_rng(0).uniform(-1, 1, 3000)
    parts = [lfilter([0, gain], [1, -0.99], each - each[:-1].mean()) for gain, each in ((0.01, u), (0.002, u**2))]
    record = Record({"u": u, "y": lfilter([0, 1], [1, -0.99], 0.01 * u + 0.002 * u**2)})
    model = model_of(y=[term(0.99, ("y", 1)), term(0.01, ("u", 1)), term(0.002, ("u", 1, 2))])
    expected = [np.sqrt(np.mean(each[1:] ** 2)) / record.signals["y"][1:].std() for each in parts]
    assert [each.share for each in contributions(model, [record])["y"][1:]] == pytest.approx(expected)
    assert expected[0] > 0.8


@pytest.mark.parametrize("known", [True, False])
def test_the_residual_is_tested_beyond_a_long_dead_time(known):
    u, noise = np.random.default_rng(0).normal(size=(2, 2000))
    y = np.roll(u, 5) + known * np.roll(u, 250) + 0.2 * np.roll(u, 260 if known else 120) + 0.1 * noise
    model = model_of(y=[term(1.0, ("u", 5)), *[term(1.0, ("u", 250))] * known])
    assert residual_tests(model, [Record({"u": u, "y": y})])["y"].brief == "follows an input"


@pytest.mark.parametrize(
    ("name", "residual"), [("B", "one-step"), ("D", "one-step"), ("E", "free-run"), ("F", "free-run")]
)
def test_a_true_model_passes_nineteen_times_in_twenty(name, residual):
    results = [residual_tests(true_model(name), [PLANTS[name].record(500, seed)])["y"] for seed in range(60)]
    assert {each.residual for each in results} == {residual}
    assert sum("nothing more" in each.verdict for each in results) >= 53


def test_each_flaw_gets_its_verdict():
    own, linear, square, cube = true_model("B").equations[0].terms

    def verdict(*terms):
        return residual_tests(model_of(y=terms), [PLANTS["B"].record(500, 0)])["y"].verdict

    assert "misses some dynamics" in verdict(own, square, cube)
    assert "nonlinear" in verdict(own, linear, cube, term(0.4 / 3))
    assert "exactly" in residual_tests(true_model("paper"), [PLANTS["paper"].record(99, 0)])["y"].verdict
    with pytest.raises(InputError, match="100 measured samples"):
        free_run_band(true_model("B"), [PLANTS["B"].record(30, 0)])
