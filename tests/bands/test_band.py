from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from scipy.stats import norm

from islands import (
    PLANTS,
    Equation,
    FitSettings,
    InputError,
    NarxRegressor,
    Noise,
    Record,
    fit_narx,
    load_model,
    read_record,
    save_model,
    simulate_band,
    simulate_ensemble,
    step_responses,
    write_csv,
)
from islands.analysis.comparison import Replay
from islands.bands.calibration import calibrated
from islands.families.ensemble import LEVELS, Ensemble, Floor
from tests.cli.test_commands import islands, one_line
from tests.narx.builders import model_of, term

pytestmark = pytest.mark.filterwarnings("ignore::islands.ExtrapolationWarning")
UNIT = Floor(tuple(norm.ppf(0.5 + np.array(LEVELS) / 2).tolist()), 0.0)


def lag(gain, pole=0.5):
    return replace(model_of(y=[term(pole, ("y", 1)), term(gain * (1 - pole), ("u", 1))]), ranges=WIDE)


WIDE = {"u": (-1.0, 1.0), "y": (-9.0, 9.0)}
RESTING = Record({"u": np.ones(60), "y": np.ones(60)})


def widths(model, record, level=0.9):
    low, high = simulate_band(model, record, level)["y"]
    return (high - low) / 2


def noisy_lag(seed, rows=300, noise=0.2):
    random = np.random.default_rng(seed)
    u = np.repeat(random.uniform(-1, 1, rows // 5), 5)
    return Record({"u": u, "y": lfilter([0, 0.4], [1, -0.8], u) + random.normal(0, noise, rows)})


@pytest.fixture(scope="module")
def refits():
    start = lag(2.0, 0.8)
    return [calibrated(start.refit([noisy_lag(seed)]), [noisy_lag(seed)]) for seed in range(60)]


@pytest.mark.parametrize("level", [0.5, 0.9, 0.995])
def test_the_band_holds_its_share_of_new_records(refits, level):
    inside = []
    for seed, model in enumerate(refits):
        low, high = simulate_band(model, test := noisy_lag(100 + seed), level)["y"]
        inside.append(np.mean((low <= test.signals["y"]) & (test.signals["y"] <= high)))
    assert np.mean(inside) == pytest.approx(level, abs=0.03 if level < 0.99 else 0.008)


def test_the_gains_margin_is_the_spread_of_the_gains(refits):
    gains, margins = np.array([step_responses(model, "u")["y"].gain for model in refits]).T
    assert gains.mean() == pytest.approx(2.0, rel=0.02)
    assert np.sqrt(np.mean(margins**2)) == pytest.approx(norm.ppf(0.95) * gains.std(), rel=0.3)


def test_the_median_and_the_spread_of_known_peers():
    model = replace(lag(1.0), ensemble=Ensemble((lag(2.0), lag(4.0)), floors={"y": UNIT}, rows=100))
    assert simulate_ensemble(model, RESTING)["y"][-1] == pytest.approx(2.0)
    assert widths(model, RESTING)[-1] == pytest.approx(norm.ppf(0.95) * np.sqrt(1 + (0 + 1 + 9) / 3))
    assert widths(model, RESTING)[0] == pytest.approx(norm.ppf(0.95))


def test_a_peer_that_runs_away_widens_the_band_and_has_no_vote():
    model = replace(lag(1.0), ensemble=Ensemble((lag(3.0, 2.0),), floors={"y": UNIT}, rows=100))
    assert_allclose(simulate_ensemble(model, RESTING)["y"], 1.0)
    assert 18 < widths(model, RESTING)[-1] < 30


def test_it_widens_by_what_the_model_adds_beyond_the_training_range():
    model = replace(lag(1.0), ensemble=Ensemble(floors={"y": UNIT}, rows=100))
    far = Record({"u": np.repeat([1.0, 5.0, 0.0], 60), "y": np.ones(180)})
    assert_allclose(widths(model, far)[[59, 119, 179]] / norm.ppf(0.95), [1, np.hypot(1, 0.5 * 4), 1])


def test_an_integrator_keeps_its_start_values_error_and_a_lag_forgets_it():
    noisy, record = {"y": replace(UNIT, sensor=3.0)}, Record({"u": np.zeros(60), "y": np.zeros(60)})
    integrator = replace(lag(1.0), equations=model_of(y=[term(1.0, ("y", 1)), term(1.0, ("u", 1))]).equations)
    kept, forgotten = (
        widths(replace(each, ensemble=Ensemble(floors=noisy, rows=99)), record) for each in (integrator, lag(1.0))
    )
    assert kept[-1] == pytest.approx(kept[1]) and kept[-1] > forgotten[-1] == pytest.approx(norm.ppf(0.95))


def test_a_drift_wanders_further_in_a_longer_run():
    model = replace(lag(1.0), noise={"y": Noise(1.0)}, ensemble=Ensemble(floors={"y": UNIT}, rows=99))
    found = widths(model, Record({"u": np.ones(400), "y": np.ones(400)}))
    assert_allclose(found[[50, 399]] / norm.ppf(0.95), [1, 2])


def test_it_starts_again_after_a_gap_in_the_input(refits):
    whole = noisy_lag(99)
    u = whole.signals["u"].copy()
    u[100:110] = np.nan
    found = Replay(refits[0], Record(whole.signals | {"u": u})).widths[0]
    assert np.isnan(found[100:110]).all()
    assert_allclose(found[110:], widths(refits[0], Record({name: each[110:] for name, each in whole.signals.items()})))


def test_a_model_of_the_wrong_form_is_less_sure_than_its_training_error():
    random = np.random.default_rng(0)
    u = np.linspace(0, 1, 400) + random.normal(0, 0.02, 400)
    record = Record({"u": u, "y": lfilter([0, 0.5], [1, -0.5], u**2)})
    line = model_of(y=[term(0.5, ("y", 1)), term(0.5, ("u", 1)), term(0.0)]).refit([record])
    own = np.nanquantile(np.abs(line.misses([record])[0]), 0.9)
    assert widths(calibrated(line, [record]), record).min() > 2 * own


@pytest.mark.parametrize("seed", range(3))
def test_a_faint_slow_signal_does_not_blow_up_the_band_of_a_long_record(seed):
    record, test = noisy_lag(seed, 60_000), noisy_lag(100 + seed, 60_000)
    slow = Equation("x", (term(1.0, ("x", 1)), term(0.005, ("u", 0))), hidden=True)
    output = Equation("y", (term(0.8, ("y", 1)), term(0.4, ("u", 1)), term(1e-4, ("x", 0))))
    model = replace(lag(2.0), equations=(slow, output), ranges=WIDE | {"x": (-2.0, 2.0)})
    assert np.mean(widths(calibrated(model, [record]), test)) == pytest.approx(0.2 * norm.ppf(0.95), rel=0.05)


@pytest.mark.parametrize("limit", [30.0, 3000.0, np.inf])
def test_a_half_fit_that_runs_away_leaves_the_band_to_the_other(monkeypatch, limit):
    u = np.ones(400)
    record, wild = Record({"u": u, "y": u + 1e-6 * np.sin(np.arange(400))}), lag(3.0, 2.0)
    fits = iter([lag(1.5), replace(wild, limits={"y": (-limit, limit)})])
    monkeypatch.setattr(type(wild), "nudged_to", lambda model, records: next(fits))
    found = widths(calibrated(lag(1.0), [record]), record)[-1]
    assert found == pytest.approx(0.5 * np.hypot(1, norm.ppf(0.95)), rel=0.01)


@pytest.fixture(scope="module")
def fitted():
    """No equation of the search is this plant's, so several are about as good."""
    random = np.random.default_rng(1)
    u = np.repeat(random.uniform(-2, 2, 60), 5)
    record = Record({"u": u, "y": np.sin(3 * lfilter([0, 0.2], [1, -0.8], u)) + random.normal(0, 0.01, 300)})
    return record, fit_narx([record], ["u"], ["y"], FitSettings(generations=30, hidden=0, workers=1)).model


def test_the_saved_model_is_all_that_the_band_and_the_median_need(fitted, tmp_path):
    record, model = fitted
    assert len(model.ensemble.peers) > 1 and model.ensemble.agreement["y"].models > len(model.ensemble.peers)
    save_model(model, tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").ensemble == model.ensemble
    write_csv(tmp_path / "d.csv", record.signals)
    flags = ["--band", 0.8, "--ensemble", "--out", tmp_path / "o.csv"]
    assert islands("simulate", tmp_path / "m.json", tmp_path / "d.csv", *flags) == 0
    found = read_record(tmp_path / "o.csv", ["y", "y high"]).signals
    assert_allclose(found["y"], simulate_ensemble(model, record)["y"])
    assert_allclose(found["y high"] - found["y"], widths(model, record, 0.8))

    estimator, (u, y) = NarxRegressor.load(tmp_path / "m.json"), record.signals.values()
    assert_allclose(estimator.simulate(u, y, ensemble=True), found["y"])
    assert_allclose(estimator.simulate_band(u, y), simulate_band(model, record)["y"])
    low, high = estimator.simulate_band(u)
    assert_allclose((low + high) / 2, estimator.simulate(u), atol=1e-12)
    assert (high - low).min() >= 2 * estimator.band_["y"] * (1 - 1e-9)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"peers":[{"inputs":["u"]', '"peers":[{"inputs":["v"]'),
        ('"floors":{"y"', '"floors":{"z"'),
        ('"widths":[', '"widths":[1,'),
    ],
)
def test_a_damaged_ensemble_is_refused(fitted, tmp_path, old, new):
    save_model(fitted[1], path := tmp_path / "m.json")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match="damaged"):
        load_model(path)


def test_too_few_samples_give_no_band_and_say_so(tmp_path, capsys):
    record = PLANTS["B"].record(60, 0)
    model = fit_narx([record], ["u"], ["y"], FitSettings(generations=5, ny=1, nu=1, workers=1)).model
    save_model(model, tmp_path / "m.json")
    write_csv(tmp_path / "d.csv", record.signals)
    assert islands("simulate", tmp_path / "m.json", tmp_path / "d.csv", "--band", 0.9, "--out", tmp_path / "o.csv") == 2
    assert "100 samples" in one_line(capsys)


def test_a_step_response_is_scipy_s_and_an_integrator_has_no_gain():
    response = step_responses(lag(3.0, 0.995), "u", -0.25)["y"]
    assert_allclose(response.change, lfilter([0, 0.015], [1, -0.995], np.full(len(response.change), -0.5)), atol=1e-9)
    assert response.gain == pytest.approx((3.0, 0.0), abs=1e-3)
    assert step_responses(model_of(y=[term(1.0, ("y", 1)), term(1e-3, ("u", 1))]), "u")["y"].gain is None
