"""A simulator is corrected by the measured samples, or set aside, before either method uses it."""

import re
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import lfilter

from islands import FitSettings, Job, Record, write_csv
from islands.core.allowed_lags import allowed_lags
from islands.core.expressions import Sample
from islands.core.training import Training
from islands.fitting.evidence.calibration import calibrate
from islands.fitting.evidence.worth import weighed
from tests.cli.test_commands import islands
from tests.kernel.builders import PLANT, ROUGH, kernel_fit

RIGHT = replace(PLANT, equation_noise=0.0).record(200, 3)
U, Y = RIGHT.stack(["u", "y"])
UNRELATED = Record({"u": U, "y": np.random.default_rng(0).normal(0, 1, 200)})
METHODS = [{"method": "kernel", "front": "exact"}, {"method": "narx", "generations": 20}]


def calibrated(measured, simulated):
    training = Training.from_records([measured], ["u"], ["y"], [simulated])
    return calibrate(training, {"y": [Sample("y", 1), Sample("y", 2), *(Sample("u", lag) for lag in range(4))]})


def simulated_rows(calibration):
    return calibration.training.signals[:, calibration.training.from_prior]


def figures(calibration):
    (note,) = calibration.training.prior_notes
    return {name: float(value) for name, value in re.findall(r"(\w+) of (-?[\d.]+\d|-?\d)", note)}


def tank(rows, seed, outflow=0.5, area=10.0, noise=0.02):
    generator = np.random.default_rng(seed)
    u, y = np.repeat(generator.uniform(0.5, 1.2, rows // 8 + 5), 8), [3.0]
    for inflow in u[:-1]:
        y.append(y[-1] + 5 * (inflow - outflow * np.sqrt(y[-1])) / area)
    return Record({"u": u[-rows:], "y": y[-rows:] + generator.normal(0, noise, rows)})


def fit(measured, priors, settings):
    return Job([measured], ["u"], ["y"], FitSettings(workers=1, **settings), priors).fit()


@pytest.mark.parametrize("rows", [12, 50, 400])
def test_a_right_simulator_stays_as_it_is(rows):
    found = calibrated(PLANT.record(rows, 1), RIGHT)
    assert_array_equal(simulated_rows(found), [U, Y])
    assert found.training.prior_notes == () and found.most_worths == {"y": np.inf}


@pytest.mark.parametrize(
    ("u", "y", "expected"),
    [
        (U, Y + 2, {"offset": -2}),
        (U, Y / 2 + 1, {"gain": 2, "offset": -2}),
        (U[2:], Y[:-2], {"delay": -2}),
        (U[:-1], Y[1:] - 3, {"offset": 3, "delay": 1}),
    ],
)
def test_a_flaw_is_found_told_and_undone(u, y, expected):
    found = calibrated(PLANT.record(40, 1), Record({"u": u, "y": y}))
    assert figures(found) == pytest.approx(expected, abs=0.1)
    u, y = simulated_rows(found)
    assert np.abs(y - Y[np.isin(U, u)]).max() < 0.1


def test_a_simulator_in_other_units_is_rescaled():
    found = calibrated(PLANT.record(40, 1), Record({"u": U, "y": 1000 * Y}))
    assert np.abs(simulated_rows(found)[1] - Y).max() < 0.1


def test_a_wrong_time_constant_is_a_pace():
    found = calibrated(tank(50, 1), tank(200, 2, area=5.0, noise=0))
    assert figures(found)["pace"] == pytest.approx(0.5, abs=0.05)


def test_a_smooth_error_is_removed_and_what_stays_unknown_limits_the_worth():
    rough = ROUGH.record(200, 3)
    few, many = (calibrated(PLANT.record(rows, 1), rough) for rows in (20, 100))
    assert "smooth" in many.training.prior_notes[0]
    assert np.std(simulated_rows(many)[1] - Y) < 0.5 * np.std(rough.signals["y"] - Y)
    assert few.most_worths["y"] < many.most_worths["y"] < np.inf


@pytest.mark.parametrize("settings", METHODS, ids=["kernel", "narx"])
def test_a_useless_simulator_leaves_the_model_as_without_it(settings):
    alone, misled = (fit(PLANT.record(30, 1), priors, settings) for priors in ([], [UNRELATED]))
    assert misled.model == alone.model and "set aside" in misled.training.prior_notes[0]


@pytest.mark.parametrize("settings", METHODS, ids=["kernel", "narx"])
@pytest.mark.parametrize(
    ("measured", "simulated", "test"),
    [
        (PLANT.record(14, 1), Record({"u": U, "y": Y + 2}), PLANT.record(300, 2)),
        (tank(40, 1), tank(300, 2, outflow=0.65, area=8.0, noise=0), tank(400, 3)),
    ],
    ids=["offset", "wrong constants"],
)
def test_a_flawed_simulator_helps_only_once_corrected(measured, simulated, test, settings):
    alone, corrected, as_given = (
        fit(measured, priors, settings | {"survey": survey}).model.rmse([test])["y"]
        for priors, survey in (([], True), ([simulated], True), ([simulated], False))
    )
    assert corrected < min(alone, as_given)


def test_a_long_simulation_costs_no_measured_rows_as_history():
    settings, given = FitSettings(), Training.from_records([PLANT.record(40, 1)], ["u"], ["y"], [RIGHT])
    assert allowed_lags(weighed(given, settings, None, True), settings, 12) == allowed_lags(
        given.measured, settings, 12
    )


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"prior_worth": 5}, {"survey": False}])
def test_some_settings_take_the_simulator_as_it_is(settings):
    prior = Record({"u": U[:40], "y": Y[:40] + 2})
    training = kernel_fit(
        [PLANT.record(20, 1)], [prior], regressors="y[k-1],u[k-1]", generations=2, **settings
    ).training
    assert_array_equal(training.signals[1, training.from_prior], Y[:40] + 2)


def test_each_output_has_its_own_verdict():
    def with_second(record, second):
        return Record({**record.signals, "z": second})

    measured = PLANT.record(30, 1)
    measured = with_second(measured, lfilter([0, 1], [1, -0.5], measured.signals["u"]))
    prior = with_second(Record({"u": U, "y": Y + 2}), UNRELATED.signals["y"])
    found = kernel_fit([measured], [prior], outputs="yz", front="exact")
    first, second = found.training.prior_notes
    assert "'y' was corrected by an offset" in first and "'z' was set aside" in second
    assert list(found.prior_worths) == ["y"]


def test_the_command_tells_the_correction(tmp_path, capsys):
    write_csv(tmp_path / "few.csv", PLANT.record(30, 1).signals)
    write_csv(tmp_path / "prior.csv", {"u": U, "y": Y + 2})
    flags = "--inputs", "u", "--outputs", "y", "--method", "kernel", "--front", "exact", "--workers", 1
    assert (
        islands("fit", tmp_path / "few.csv", "--prior", tmp_path / "prior.csv", *flags, "--out", tmp_path / "run") == 0
    )
    assert re.search(r"The simulator was corrected by an offset of -(2|1\.9)[.\d]*\.\n", capsys.readouterr().out)
