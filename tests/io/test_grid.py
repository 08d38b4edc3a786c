"""Logs at uneven times, of a plant whose response is known exactly."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from islands import (
    FitSettings,
    InputError,
    NarxRegressor,
    fit_narx,
    linearise,
    load_model,
    read_record,
    resume,
    write_csv,
)
from tests.cli.test_commands import islands

GAIN, LAG = 2.0, 5.0
QUICK = ["--ny=1", "--nu=2", "--degree=1", "--generations=10", "--workers=1"]


def logged(times, seed=0, hold=6):
    """Of a first-order lag whose input holds from each time to the next."""
    u, y = np.repeat(np.random.default_rng(seed).uniform(-1, 1, len(times)), hold)[: len(times)], [0.0]
    for step, drive in zip(np.diff(times), u, strict=False):
        y.append(GAIN * drive + (y[-1] - GAIN * drive) * np.exp(-step / LAG))
    return {"time": np.asarray(times, float), "u": u, "y": np.array(y)}


@pytest.fixture
def read(tmp_path):
    def record_of(columns, **options):
        write_csv(tmp_path / "d.csv", columns)
        return read_record(tmp_path / "d.csv", ["u", "y"], **{"inputs": ["u"]} | options)

    return record_of


def gain_and_lag(record):
    """From the fitted model's response to a step. The lag is the time between two shares of its rise."""
    model = fit_narx([record], ["u"], ["y"], FitSettings(generations=10, workers=1)).model
    steps = type(record)({"u": np.repeat([-0.5, 0.5], 300)})
    rise = model.simulate_from(np.zeros(len(model.all_signals)), steps)["y"][299:]
    left = 1 - (rise - rise[0]) / (gain := rise[-1] - rise[0])
    early, late = np.interp([0.5, 2.5], -np.log(left[left > 0.01]), np.flatnonzero(left > 0.01))
    return gain, (late - early) / 2 * record.sample_time


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["stamps", "samples", "steps"])
def test_a_jitter_of_three_tenths_leaves_gain_and_time_constant(read, kind, seed):
    jitter, even = np.random.default_rng(seed).uniform(-0.3, 0.3, 600), np.arange(600.0)
    times = np.cumsum(1 + jitter) if kind == "steps" else even + jitter
    record = read(logged(even if kind == "stamps" else times, seed) | {"time": times})
    assert gain_and_lag(record) == pytest.approx((GAIN, LAG), rel=0.03)
    assert "even grid of " in record.note and not len(record.breaks)


@pytest.mark.parametrize("seed", range(3))
def test_no_term_is_chosen_for_following_the_error_of_a_grid_or_the_rows_between_a_slow_output_s(read, seed):
    uneven, slow = (
        logged(np.cumsum(np.random.default_rng(seed).uniform(0.7, 1.3, 120)), seed),
        logged(np.arange(120), seed),
    )
    slow["y"] = np.where(np.arange(120) % 4, np.nan, slow["y"] + np.random.default_rng(seed).normal(0, 0.003, 120))
    for columns in (uneven, slow):
        (equation,) = fit_narx([read(columns)], ["u"], ["y"], FitSettings(generations=30, workers=1)).model.equations
        assert [term.name for term in equation.terms] == ["y[k-1]", "u[k-1]"]


def test_late_stamps_and_further_rows_give_the_clean_record(read):
    clean = logged(np.arange(100.0))
    late = clean | {"time": clean["time"] + 0.8 * np.isin(np.arange(100), [7, 50])}
    further = {name: np.insert(values, 41, values[40] + 0.004 * (name == "time")) for name, values in clean.items()}
    for untidy in (late, further):
        record = read(untidy)
        assert (record.sample_time, record.stack("uy").tolist()) == (1, [list(clean["u"]), list(clean["y"])])


def test_a_repeated_first_time_is_the_rest_before_a_step(read):
    record = read({"time": [0, 0, 1, 2, 2, 3], "u": [0, 4, 4, 4, 1, 1], "y": [8, 8, 9, 10, 10, 7]})
    assert record.stack("uy").tolist() == [[0, 4, 4, 1, 1], [8, 8, 9, 10, 7]]
    assert record.time["time"].tolist() == [-1, 0, 1, 2, 3]


def test_an_input_that_is_logged_on_change_holds_but_not_through_a_status_word(read, tmp_path):
    clean = logged(np.arange(60.0))
    sparse = clean | {"u": np.where(np.arange(60) % 6, np.nan, clean["u"])}
    assert_array_equal(read(sparse).signal("u"), clean["u"])
    for options in ({"inputs": None}, {"time": "none"}):
        assert_array_equal(read(sparse, **options).signal("u"), sparse["u"])
    (path := tmp_path / "d.csv").write_text(path.read_text().replace("\n14,,", "\n14,Bad,"))
    assert np.flatnonzero(np.isnan(read_record(path, "uy", inputs="u").signal("u"))).tolist() == [14, 15, 16, 17]


def test_rows_that_are_logged_on_change_are_no_gaps(read):
    clean, kept = logged(np.arange(1200.0), hold=60), [0]
    for row in range(1, 1200):
        is_news = abs(clean["y"][row] - clean["y"][kept[-1]]) > 0.01 or clean["u"][row] != clean["u"][kept[-1]]
        kept += [row] * int(is_news or row == 1199)
    record = read({name: values[kept] for name, values in clean.items()})
    assert len(kept) < 500 and (record.sample_time, len(record.breaks)) == (1, 0)
    assert_allclose(record.stack("uy"), [clean["u"], clean["y"]], atol=0.02)


@pytest.mark.parametrize("every", [2, 4, 10])
def test_a_slower_output_is_fitted_where_it_exists(read, every):
    clean = logged(np.arange(120.0 * every), hold=7)
    record = read(clean | {"y": np.where(np.arange(120 * every) % every, np.nan, clean["y"])})
    assert gain_and_lag(record) == pytest.approx((GAIN, LAG), rel=0.01)


def test_a_long_hole_among_uneven_times_stays_a_gap(read):
    times = np.cumsum(np.random.default_rng(0).uniform(0.5, 1.5, 400)) + 1e7 * (np.arange(400) >= 300)
    record = read(logged(times))
    assert abs(record.rows - 400) < 30 and abs(*(record.breaks - 300)) < 25 and np.isfinite(record.stack("uy")).all()


def test_tags_at_their_own_times_meet_on_the_output_s(tmp_path):
    rows = [("y", t, 2 * t) for t in range(20)] + [("u", -1, 5), ("u", 3.25, 9)]
    pd.DataFrame(rows, columns=["tag", "time", "value"]).to_csv(tmp_path / "d.csv", index=False)
    record = read_record(tmp_path / "d.csv", "uy", inputs="u")
    assert record.stack("uy").tolist() == [[5, 5, 5, 8, *[9] * 16], list(range(0, 40, 2))]


def test_a_coarser_sample_time_averages_and_a_file_without_times_takes_it_as_stated(read):
    times, levels = np.arange(1000) / 10, np.repeat([0.1, 0.7], 500)
    ripple = np.sin(2 * np.pi * times + 1)  # picking every tenth sample would turn it into an offset
    record = read({"time": times, "u": levels, "y": times + ripple}, sample_time=1)
    assert record.signal("u").tolist() == levels[::10].tolist()
    assert_allclose(record.signal("y")[1:], np.arange(1, 100), atol=1e-9)
    assert_allclose(read({"time": times, "u": ripple, "y": times}, sample_time=1).signal("u"), 0, atol=1e-9)
    stated = read({"u": levels, "y": times}, sample_time=0.02)
    assert (stated.rows, stated.sample_time, stated.time["time"][3]) == (1000, 0.02, 0.06)
    for step, cause in ((0, "positive number"), (1e-9, "the limits are")):
        with pytest.raises(InputError, match=cause):
            read({"time": times, "u": levels, "y": times}, sample_time=step)


def test_commands_use_the_model_s_grid_and_write_the_time(tmp_path, capsys):
    for name, seed in (("train", 0), ("test", 1)):
        frame = pd.DataFrame(logged(np.cumsum(np.random.default_rng(seed).uniform(0.3, 0.7, 400)), seed, 12))
        frame["time"] = pd.Timestamp("2024-05-01") + pd.to_timedelta(frame["time"].round(3), "s")
        frame.rename(columns={"u": "Flow, in", "y": "2"})[::-1].to_csv(tmp_path / f"{name}.csv", index=False)
    files, run = [tmp_path / "train.csv", "--test", tmp_path / "test.csv"], tmp_path / "run"
    assert islands("fit", *files, "--inputs=Flow, in", "--outputs=2", "--sample-time=1", *QUICK, "--out", run) == 0
    printed = capsys.readouterr()
    assert '"2"[k] = 0.8' in printed.out and "reversed; 400 rows at uneven times were put on an even" in printed.err
    assert load_model(run).sample_time == 1 and resume(run, 11)[1].model.inputs == ("Flow, in",)
    measured = read_record(tmp_path / "test.csv", ["2"], sample_time=1)
    for command in ("simulate", "predict"):
        assert islands(command, run, tmp_path / "test.csv", "--out", tmp_path / "out.csv") == 0
        written = pd.read_csv(tmp_path / "out.csv", parse_dates=["time"])
        assert written["time"][0] == frame["time"][0] and set(written["time"].diff()[1:]) == {pd.Timedelta(1, "s")}
        assert_allclose(written["2"], measured.signal("2"), atol=0.1)


def test_an_estimator_answers_for_each_of_the_rows_that_it_was_given():
    frame = pd.DataFrame(logged(np.cumsum(np.random.default_rng(0).uniform(0.7, 1.3, 400))))[::-1]
    estimator = NarxRegressor(ny=1, nu=2, degree=1, generations=10).fit(frame[["time", "u"]], frame["y"])
    assert estimator.model_.sample_time == 1
    assert np.std(estimator.simulate(frame[["time", "u"]], frame["y"]) - frame["y"]) < 0.05 * frame["y"].std()
    assert (
        NarxRegressor(generations=5, sample_time=0.1).fit(frame["u"].values, frame["y"].values).model_.sample_time
        == 0.1
    )


def test_inputs_may_be_left_out(tmp_path):
    write_csv(tmp_path / "d.csv", {"y": np.sin(0.3 * np.arange(120))})
    assert islands("fit", tmp_path / "d.csv", "--outputs=y", "--generations=10", "--out", tmp_path / "run") == 0
    poles = np.linalg.eigvals(linearise(load_model(tmp_path / "run"), {}, {"y": 0}).to_control().A)
    assert np.abs(poles - np.exp(0.3j)).min() < 1e-6


def test_stamps_that_tell_too_few_rows_apart_are_refused(read):
    with pytest.raises(InputError, match="line 3: the time is repeated, as in many rows"):
        read(logged(np.arange(41.0)) | {"time": [0] * 9 + [1] * 2 + [2] * 30})


def test_a_rare_tag_follows_the_change_of_the_clocks_that_the_others_show(tmp_path):
    stamps = pd.date_range("2024-10-27", periods=60, freq="5min", tz="Europe/Berlin").tz_localize(None)
    rows = [(at, tag, n) for n, at in enumerate(stamps) for tag in ("uy" if n % 11 == 0 else "y")]
    pd.DataFrame(rows, columns=["time", "tag", "value"]).to_csv(tmp_path / "d.csv", index=False)
    record = read_record(tmp_path / "d.csv", "uy", inputs="u")
    assert record.stack("uy").tolist() == [[n - n % 11 for n in range(60)], list(range(60))]
