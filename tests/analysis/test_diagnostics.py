import numpy as np
import pytest

from islands import PLANTS, FitSettings, InputError, contributions, fit_narx, free_run_band, residual_tests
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


def test_a_contribution_is_the_term_s_share_of_the_output_s_deviation():
    record = PLANTS["B"].record(300, 0)
    u, y = record.signals.values()
    assert contributions(true_model("B"), [record])["y"][2].share == pytest.approx(
        0.4 * np.std(u[:-1] ** 2) / y[1:].std()
    )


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
