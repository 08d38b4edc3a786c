import numpy as np
import pytest

from islands import PLANTS, FitSettings, Record, fit_narx, read_record


def coefficients(fit, output=0):
    return {term.name: term.coefficient for term in fit.model.equations[output].terms}


def fit(records, inputs=("u",), outputs=("y",), **settings):
    return fit_narx(records, inputs, outputs, FitSettings(**{"workers": 1} | settings))


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_system_is_found_exactly(seed):
    found = coefficients(fit([PLANTS["paper"].record(100, seed)], population=20, seed=seed))
    assert found == pytest.approx(PLANTS["paper"].coefficients, abs=1e-6)


def test_the_paper_preset_takes_the_most_accurate_elite_and_yields_to_other_settings():
    result = fit([PLANTS["B"].record(200, 0)], preset="paper", population=30)
    assert (result.settings.islands, result.settings.population) == (1, 30)
    front = result.outputs["y"].front
    assert result.model.equations[0] == min(front, key=lambda member: member.one_step_error).equation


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


def test_the_dryer_simulates_as_well_as_the_peers(real_data):
    train, test = (read_record(real_data / "dryer" / name, ["u", "y"]) for name in ("train.csv", "test.csv"))
    assert fit([train]).model.rmse([test])["y"] <= 0.13
