from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

from islands import FitSettings, Record, Stepper, fit_narx
from islands.fitting import start_values
from tests.narx.builders import model_of, term

# Two lightly damped modes, close together, so that a start copied from noisy samples rings for long.
FEEDBACK = np.poly([0.995 * np.exp(1j * angle) for angle in (0.3, -0.3, 0.45, -0.45)]).real
RESONANT = replace(
    model_of(y=[*(term(-c, ("y", lag)) for lag, c in enumerate(FEEDBACK) if lag), term(0.01, ("u", 1))]),
    ranges={"u": (-1, 1), "y": (-5, 5)},
)


def ringing(seed, rows=700, noise=0.05):
    generator = np.random.default_rng(seed)
    u = generator.uniform(-1, 1, 1000 + rows)
    clean = lfilter([0, 0.01], FEEDBACK, u)[-rows:]
    return Record({"u": u[-rows:], "y": clean + generator.normal(0, noise, rows)}), clean


def test_more_start_rows_take_the_sensor_s_noise_out_of_the_state():
    def miss(init):
        runs = [
            (RESONANT.simulate(record, init)["y"] - clean)[init : init + 200]
            for record, clean in map(ringing, range(8))
        ]
        return np.sqrt(np.mean(np.square(runs)))

    assert miss(4) > 1 and miss(30) < 0.1 and miss(100) < 0.02 and miss(400) < 0.005


def test_with_sensor_noise_alone_the_state_is_that_of_least_squares(monkeypatch):
    monkeypatch.setattr(start_values, "_NOISE_SPLITS", [(0.0, 1.0)])
    record, _ = ringing(0, 60)
    u, y = record.signals.values()

    def run(start, u):
        return RESONANT.simulate(Record({"u": u, "y": np.append(start, np.zeros(56))}))["y"]

    modes, forced = np.column_stack([run(start, 0 * u) for start in np.eye(4)]), run(np.zeros(4), u)
    best = forced + modes @ np.linalg.lstsq(modes, y - forced)[0]
    assert_allclose(RESONANT.start(record, 60)[1], best[-4:], atol=1e-7)


def test_a_disturbed_plant_starts_where_it_was_last_measured():
    generator, model = np.random.default_rng(0), model_of(y=[term(1.0, ("y", 1)), term(0.1, ("u", 1))])
    u = generator.uniform(-1, 1, 300)
    y = lfilter([0, 0.1], [1, -1], u) + np.cumsum(generator.normal(0, 0.02, 300))
    assert model.start(Record({"u": u, "y": y}), 300)[1, 0] == pytest.approx(y[-1], abs=0.003)


def test_the_rows_after_the_last_gap_count_and_every_way_in_gives_one_run(monkeypatch):
    record, _ = ringing(1)
    record.signals["y"][19] = np.nan
    after = Record({name: signal[20:] for name, signal in record.signals.items()})
    simulated = RESONANT.simulate(record, 100)["y"][100:]
    assert_array_equal(RESONANT.predict(after, None, init=80)["y"][80:], simulated)
    assert RESONANT.rmse([after], init=80)["y"] == pytest.approx(
        np.sqrt(np.mean((simulated - after.signals["y"][80:]) ** 2))
    )
    stepper = Stepper(RESONANT, Record({name: signal[:100] for name, signal in record.signals.items()}))
    assert_array_equal([stepper.step(u)[0] for u in record.signals["u"][100:]], simulated)
    monkeypatch.setattr(start_values, "_VALUES_AT_ONCE", 100)
    assert_allclose(RESONANT.simulate(record, 100)["y"][100:], simulated, atol=1e-12)


def test_a_fit_does_not_bend_its_coefficients_to_a_noisy_start():
    generator, misses = np.random.default_rng(0), []
    settings = FitSettings(ny=1, nu=1, degree=1, require="y[k-1],u[k-1]", max_terms=2, islands=1, generations=1)
    for _ in range(10):
        u = generator.uniform(-1, 1, 400)
        y = lfilter([0, 0.1], [1, -0.995], u) + generator.normal(0, 0.02, 400)
        y[0] += 0.06
        pole = fit_narx([Record({"u": u, "y": y})], ["u"], ["y"], settings).model.equations[0].terms[0].coefficient
        misses.append(pole - 0.995)
    assert np.sqrt(np.mean(np.square(misses))) < 2e-4


@pytest.mark.parametrize(
    ("blank", "start_rows"),
    [({}, 101), ({"y": [100]}, 100), ({"y": range(20, 500)}, 20), ({"u": [90]}, 45)],
)
def test_settling_rows_fit_into_each_run(blank, start_rows):
    model = replace(model_of(y=[term(0.9, ("y", 1)), term(0.1, ("u", 1))]), settling_rows=100)
    signals = dict(zip("uy", np.random.default_rng(0).uniform(-1, 1, (2, 600)), strict=True))
    for name, rows in blank.items():
        signals[name][list(rows)] = np.nan
    predicted = model.predict(Record(signals), None)["y"]
    assert np.argmin(predicted == signals["y"]) == start_rows
    if "u" not in blank:
        np.testing.assert_array_equal(model.simulate(Record(signals))["y"], predicted)
