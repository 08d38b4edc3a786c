import moocore
import numpy as np
import pytest
from scipy.signal import lfilter

from islands import FitSettings, InputError, Record, fit_narx
from tests.kernel.builders import PLANT, ROUGH, WRONG, few_sample_fit, few_sample_plan, kernel_fit

TEST = PLANT.record(300, 2)


def error(model, record=TEST, steps=1):
    return model.rmse([record], steps)["y"]


def test_a_rough_simulator_beats_both_ignoring_and_pooling_it():
    fit = kernel_fit([PLANT.record(12, 1)], [ROUGH.record(100, 3)])
    errors = {name: error(model) for name, model in fit.baselines.items()}
    assert list(map(str, fit.model.equations[0].regressors)) == ["y[k-1]", "u[k-1]"]
    assert error(fit.model) < 0.8 * min(errors["measured only"], errors["pooled"])


def test_a_wrong_simulator_is_set_aside():
    alone, misled = (kernel_fit([PLANT.record(80, 1)], prior, ny=2, nu=2) for prior in ([], [WRONG.record(80, 3)]))
    assert not misled.prior_worths and "set aside" in misled.training.prior_notes[0]
    assert error(misled.model) < 1.25 * error(alone.model) < 2 * PLANT.equation_noise


def test_the_archive_reaches_the_exact_front_and_both_choose_one_model():
    evolved, exact = few_sample_fit(), few_sample_fit(front="exact")
    problem = few_sample_plan().problem
    best = problem.objectives(np.array([problem.solve(share) for share in 1 / (1 + np.geomspace(1e-6, 1e6, 500))]))
    found = np.array([each.objectives for each in evolved.outputs["y"].run.archive])
    assert moocore.hypervolume(found, best.max(axis=0)) > 0.99 * moocore.hypervolume(best, best.max(axis=0))
    assert evolved.model == exact.model


@pytest.mark.parametrize(("loss", "size"), [("absolute", np.mean), ("worst", np.max)])
def test_another_loss_is_reported_truly_and_lowered(loss, size):
    train = PLANT.record(60, 1)
    fit, squared = few_sample_fit(60, loss=loss), few_sample_fit(60, front="exact")
    own, other = (size(np.abs(each.model.predict(train)["y"] - train.signals["y"])[1:]) for each in (fit, squared))
    assert fit.outputs["y"].front[fit.outputs["y"].chosen].figures["measured_error"] == pytest.approx(own, rel=1e-6)
    assert own < 0.99 * other


def test_units_and_origins_do_not_matter():
    def rescaled(record):
        return Record({"u": 1e-6 * record.signals["u"], "y": 1e4 * record.signals["y"] + 1e6})

    train, prior = PLANT.record(20, 1), ROUGH.record(40, 3)
    plain = kernel_fit([train], [prior], front="exact", ny=2, nu=2).model
    scaled = kernel_fit([rescaled(train)], [rescaled(prior)], front="exact", ny=2, nu=2).model
    assert error(scaled, rescaled(TEST)) == pytest.approx(1e4 * error(plain), rel=1e-3)


def test_static_regression_with_a_function_as_the_prior():
    x, grid = np.array([-2.0, -1.2, -0.1, 0.9, 1.4, 2.0]), np.linspace(-2, 2, 50)
    fit = kernel_fit(
        [Record({"x": x, "y": np.sin(2 * x)})], lambda u: {"y": 0.9 * np.sin(2 * u["x"])}, "x", regressors="x"
    )
    truth = Record({"x": grid, "y": np.sin(2 * grid)})
    alone = fit.baselines["measured only"]
    assert error(fit.model, truth, None) < min(0.08, 0.5 * error(alone, truth, None))


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize(
    ("x", "y"),
    [([0, 1, 2], [1, 2, 3]), ([0, 0, 0, 2, 2, 2], [1.1, 0.9, 1, 3, 3, 3])],
    ids=["three samples", "repeated samples"],
)
def test_thin_data_a_constant_regressor_and_far_points_give_sensible_results(x, y, preset):
    def table(x, y):
        return Record({"x": x, "c": np.full(len(x), 7.0), "y": y})

    prior = [table([0, 0.5, 1.5, 2], [1, 1.5, 2.5, 3])]
    for given in (prior, []) if preset is None else (prior,):
        model = kernel_fit([table(x, y)], given, ["x", "c"], regressors="x,c", preset=preset, generations=10).model
        *near, below, above = model.simulate(table([0, 2, -1e12, 1e12], [0] * 4))["y"]
        assert near == pytest.approx([1, 3], abs=0.15)
        assert -1.3 <= below <= 1.5 and 2.5 <= above <= 5.3


def test_two_outputs_are_simulated_jointly():
    u = np.random.default_rng(0).uniform(-1, 1, 80)
    a = lfilter([0, 1], [1, -0.5], u)
    record = Record({"u": u, "a": a, "b": lfilter([0, 1], [1, -0.3], a)})
    model = kernel_fit([record], outputs="ab", lags="u=1,a=1,b=1").model
    assert "a" in model.equations[1].signals
    assert max(model.rmse([record]).values()) < 0.01


@pytest.mark.parametrize(
    ("prior", "settings", "cause"),
    [
        ([Record({"u": [1, 2], "z": [1, 2]}, "other.csv")], {}, "other.csv has no column 'y'"),
        ([Record({"u": np.arange(20_000), "y": np.arange(20_000)})], {}, "10,000"),
        ([ROUGH.record(2, 0)], {"regressors": "u[k-3]"}, "prior has too few rows"),
        (lambda inputs: inputs["u"], {}, "must return a dict"),
        ([], {"regressors": "y[k]"}, "needs a lag from 1"),
        ([], {"regressors": "v[k-1]"}, r"v\[k-1\]"),
        ([], {"preset": "paper"}, "--prior"),
        ([], {"prior_worth": 3}, "--prior"),
        ([], {"degree": 2}, "--method narx"),
        ([], {"front": "exact", "loss": "worst"}, "squared"),
        ([], {"islands": 3}, "give only one"),
    ],
)
def test_a_mistake_is_named(prior, settings, cause):
    with pytest.raises(InputError, match=cause):
        kernel_fit([PLANT.record(20, 1)], prior, **settings)


def narx_fit(rows, prior, draw=1, **settings):
    chosen = FitSettings(ny=2, nu=2, workers=1, generations=30, **settings)
    return fit_narx([PLANT.record(rows, draw)], ["u"], ["y"], chosen, prior=prior)


def leading_coefficients(fit):
    """Whatever the origin of y, and without the constant."""
    return [each.coefficient for each in fit.model.equations[0].terms if each.factors]


def test_a_prior_does_not_hide_an_early_measured_step():
    u = 1.0 * (np.arange(60) >= 2)
    step = Record({"u": u, "y": lfilter([0, 0.5], [1, -0.7], u) + np.random.default_rng(0).normal(0, 0.01, 60)})
    model = fit_narx([step], ["u"], ["y"], FitSettings(workers=1, generations=10), prior=WRONG.record(80, 3)).model
    assert error(model, step, None) < 0.03


def test_short_records_and_a_short_prior_are_no_obstacle():
    records = [PLANT.record(60, 1), PLANT.record(1, 2)]
    assert kernel_fit(records, [ROUGH.record(5, 3)], front="exact").model.rmse(records, 1)["y"] < 0.03


def test_without_a_prior_there_is_one_model():
    assert len(kernel_fit([PLANT.record(20, 1)], None, ny=1, nu=1).outputs["y"].front) == 1


def test_a_prior_gives_a_better_equation_from_a_dozen_rows():
    alone, helped = (
        np.mean([error(narx_fit(12, prior, draw).model, steps=None) for draw in range(10, 15)])
        for prior in ([], [ROUGH.record(200, 3)])
    )
    assert helped < 0.7 * alone


def test_the_priors_worth_moves_an_equation_from_the_plant_to_the_simulator():
    for worth, plant in ((1e-3, PLANT), (1e5, ROUGH)):
        found = leading_coefficients(narx_fit(100, [ROUGH.record(100, 3)], prior_worth=worth, factors="none"))
        assert found == pytest.approx(list(plant.coefficients.values()), abs=0.03)


def test_a_wrong_simulator_leaves_an_equation_as_it_was():
    found = leading_coefficients(narx_fit(100, [WRONG.record(100, 3)]))
    assert found == pytest.approx(list(PLANT.coefficients.values()), abs=0.03)
