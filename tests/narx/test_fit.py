import numpy as np
import pytest

from islands import PLANTS, FitSettings, Record, fit_narx, read_record


def coefficients(fit, output=0):
    return {term.name: term.coefficient for term in fit.model.equations[output].terms}


def fit(records, inputs=("u",), outputs=("y",), **settings):
    return fit_narx(records, inputs, outputs, FitSettings(**{"workers": 1, "max_generations": 60} | settings))


def driven(law, seed=0, rows=400, noise=0.0, inputs=(-1, 1)):
    """`law(u, y, k)` gives y[k]. The noise is added afterwards."""
    generator = np.random.default_rng(seed)
    u, y = generator.uniform(*inputs, rows + 50), np.zeros(rows + 50)
    for k in range(12, len(y)):
        y[k] = law(u, y, k)
    return Record({"u": u[50:], "y": y[50:] + generator.normal(0, noise, rows)})


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_system_is_found_exactly(seed):
    found = coefficients(fit([PLANTS["paper"].record(100, seed)], population=20, max_generations=300, seed=seed))
    assert found == pytest.approx(PLANTS["paper"].coefficients, abs=1e-6)


def test_the_paper_preset_takes_the_most_accurate_elite_and_yields_to_other_settings():
    result = fit([PLANTS["B"].record(200, 0)], preset="paper", population=30)
    assert (result.settings.islands, result.settings.population) == (1, 30)
    front = result.outputs["y"].front
    assert result.model.equations[0] == min(front, key=lambda member: member.figures["one_step_rmse"]).equation


def test_records_at_different_levels_give_the_one_law():
    generator, records = np.random.default_rng(0), []
    for level in (0.0, 50.0, -20.0):
        u, y = generator.uniform(-1, 1, 60), np.full(60, level)
        for k in range(2, 60):
            y[k] = 0.9 * y[k - 1] + 2 * u[k - 2]
        records.append(Record({"u": u, "y": y}))
    assert coefficients(fit(records, ny=3, nu=3, generations=60)) == pytest.approx({"y[k-1]": 0.9, "u[k-2]": 2})


def test_a_coupled_plant_with_two_outputs_is_recovered_and_simulated_jointly():
    u, v = np.random.default_rng(0).uniform(-1, 1, (2, 300))
    a, b = np.zeros((2, 300))
    for k in range(2, 300):
        a[k] = 0.5 * a[k - 1] - 0.3 * b[k - 1] + u[k] ** 2 - 0.3
        b[k] = 0.4 * b[k - 2] + 0.6 * a[k - 1] * u[k - 1] + v[k - 2]
    record = Record({"u": u, "v": v, "a": a, "b": b})
    result = fit([record], ["u", "v"], ["a", "b"], ny=2, nu=2, generations=100)
    assert coefficients(result, 0) == pytest.approx({"a[k-1]": 0.5, "b[k-1]": -0.3, "u[k]^2": 1, "1": -0.3})
    assert coefficients(result, 1) == pytest.approx({"b[k-2]": 0.4, "u[k-1]*a[k-1]": 0.6, "v[k-2]": 1})
    assert max(result.model.rmse([record]).values()) < 1e-9


def test_output_noise_does_not_bias_the_model():
    record = driven(lambda u, y, k: 0.9 * y[k - 1] + 0.5 * u[k - 1], rows=1000, noise=0.25)
    u, y = record.signals.values()
    assert np.linalg.lstsq(np.c_[y[:-1], u[:-1]], y[1:])[0][0] < 0.8
    assert coefficients(fit([record], ny=3, nu=3)) == pytest.approx({"y[k-1]": 0.9, "u[k-1]": 0.5}, abs=0.04)


def test_a_direct_term_and_a_dead_time_are_found_without_a_setting():
    record = driven(lambda u, y, k: 0.6 * y[k - 1] + 0.3 * u[k] + u[k - 11], noise=0.02)
    assert coefficients(fit([record])) == pytest.approx({"y[k-1]": 0.6, "u[k]": 0.3, "u[k-11]": 1}, abs=0.01)


@pytest.mark.parametrize(
    ("name", "value", "inputs"),
    [
        ("abs(u[k-1])", lambda u, k: abs(u[k - 1]), (-1, 1)),
        ("sign(u[k-1]-u[k-2])", lambda u, k: np.sign(u[k - 1] - u[k - 2]), (-1, 1)),
        ("sqrt(max(u[k-2],0))", lambda u, k: u[k - 2] ** 0.5, (0, 1)),
    ],
    ids=["abs", "sign", "sqrt"],
)
def test_a_shaped_factor_is_found_unless_it_is_ruled_out(name, value, inputs):
    record = driven(lambda u, y, k: 0.5 * y[k - 1] + value(u, k), noise=0.005, inputs=inputs)
    assert coefficients(fit([record], ny=2, nu=2)) == pytest.approx({"y[k-1]": 0.5, name: 1}, abs=0.01)
    restricted = fit([record], ny=2, nu=2, factors="tanh", generations=10).model.equations[0]
    assert {(f.series.shape, f.series.difference) for f in restricted.factors} <= {("plain", False), ("tanh", False)}


def test_every_member_of_the_front_obeys_the_limits():
    limits = {"lags": "u=1+5:6,y=1:2", "degree": 2, "max_terms": 4, "require": "u[k-5] * y[k-2]", "forbid": "u[k-1]^2"}
    for member in fit([PLANTS["B"].record(300, 0)], **limits).outputs["y"].front:
        terms, factors = member.equation.terms, member.equation.factors
        assert {"u[k-5]*y[k-2]", "u[k-1]^2"} & {term.name for term in terms} == {"u[k-5]*y[k-2]"}
        assert len(terms) <= 4 and max(term.degree for term in terms) <= 2
        read = {(f.series.signal, lag) for f in factors for lag in (f.lag, f.reach)}
        assert read <= {("u", 1), ("u", 5), ("u", 6), ("y", 1), ("y", 2)}


@pytest.mark.parametrize("signal", ["u", "y"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e5)])
def test_units_and_offsets_leave_the_simulation_as_good(signal, scale, offset):
    plant = PLANTS["F"]
    train, test = (plant.record(500, seed).signals for seed in (0, 1))
    train, test = (Record(each | {signal: scale * each[signal] + offset}) for each in (train, test))
    error = fit([train], ny=3, nu=3, max_generations=30).model.rmse([test])["y"] / (scale if signal == "y" else 1)
    assert error < 1.1 * plant.output_noise


def test_steps_that_come_early_are_not_lost_in_the_history():
    records = []
    for size in (0.5, 1, 2):
        u, y = size * (np.arange(60) >= 5), np.zeros(60)
        for k in range(2, 60):
            y[k] = 0.7 * y[k - 1] + 0.5 * u[k - 1] + 0.2 * u[k - 2] ** 2
        records.append(Record({"u": u, "y": y + np.random.default_rng(0).normal(0, 0.005, 60)}))
    assert fit(records).model.rmse(records)["y"] < 0.007


def test_noise_about_zero_is_not_taken_for_a_plant():
    for seed in range(4):
        record = Record(dict(zip("uy", np.random.default_rng(seed).normal(size=(2, 200)), strict=True)))
        assert "better than its mean" in fit([record], generations=10).warnings[0]


def test_a_run_stopped_at_once_has_a_model():
    record = PLANTS["B"].record(300, 0)
    assert fit([record], time_limit=1e-6).model.rmse([record])["y"] < 0.5 * record.signals["y"].std()


def test_a_list_of_terms_leaves_far_signals_centred():
    record = Record({name: signal + 1e5 for name, signal in PLANTS["B"].record(300, 0).signals.items()})
    found = coefficients(fit([record], ny=2, nu=2, forbid="u[k]", require="u[k-1]^3"))
    assert [value for name, value in found.items() if name.endswith("^3")] == pytest.approx([0.4], abs=0.03)
    assert len(found) == 5


def test_an_integrator_is_kept():
    test, *trains = (driven(lambda u, y, k: y[k - 1] + 0.1 * u[k - 1], seed, noise=0.01) for seed in (1, 0, 2, 3))
    errors = [fit([train], ny=2, nu=2, generations=20).model.rmse([test])["y"] for train in trains]
    assert np.median(errors) < 0.1 * test.signals["y"].std()


@pytest.mark.parametrize("seed", [1000, 1014])
def test_a_plant_that_itself_runs_away_on_larger_inputs_is_found_and_bounded(seed):
    result = fit([PLANTS["C"].record(500, seed)], ny=4, nu=4, seed=seed, max_generations=30)
    assert coefficients(result) == pytest.approx(PLANTS["C"].coefficients, abs=0.02)
    assert result.model.limits.keys() == {"u", "y"}


def test_twin_outputs_do_not_lean_on_each_other():
    """Each is the best regressor of the other, but a joint run of two such equations learns nothing of the input."""
    first, second = (driven(lambda u, y, k: 0.95 * y[k - 1] + 0.1 * u[k - 1], noise=n) for n in (0.0, 0.01))
    drift = np.cumsum(np.random.default_rng(1).normal(0, 0.002, first.rows))
    record = Record({"u": first.signals["u"], "a": first.signals["y"] + drift, "b": second.signals["y"] + drift})
    result = fit([record], outputs=["a", "b"], ny=2, nu=2, max_generations=30)
    errors = result.model.rmse([record])
    assert max(errors.values()) < 1.5 * np.sqrt(np.mean(drift**2) + 0.01**2)
    for name, output in result.outputs.items():
        assert output.front[output.chosen].figures["free_run_rmse"] == errors[name]


def test_the_dryer_simulates_as_well_as_the_peers(real_data):
    train, test = (read_record(real_data / "dryer" / name, ["u", "y"]) for name in ("train.csv", "test.csv"))
    assert fit([train], max_generations=300).model.rmse([test])["y"] <= 0.13
