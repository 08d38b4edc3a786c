"""Faults of the logger are left out and named. What the plant really did is kept."""

import numpy as np
import pytest

from islands import PLANTS, Record
from islands.fitting.survey.screening import Screening
from tests.logs.plants import fit, held, lag, names

ROWS = 1200


def log(seed=0, shape=lambda u: u, hold=15, delay=2):
    generator = np.random.default_rng(seed)
    u = shape(held(generator, ROWS, hold))
    return {"u": u, "y": 50 + lag(u, 0.8, 4.0, delay) + generator.normal(0, 0.04, ROWS)}


def found(signals):
    cells = Screening([Record(signals)], ["u"], ["y"]).before_fit()
    return {(each.signal, row) for each in cells for start, stop in each.stretches for row in range(start, stop)}


@pytest.mark.parametrize(
    "faults",
    [
        {("y", 0): -9999, ("y", 700): -9999},
        {("u", 300): 1e30},
        {("u", 0): 4.0, ("u", 307): 4.0, ("u", 802): -4.0},
        {("y", row): -9999 for row in range(300, 700)},
        {("u", 200): -9999, ("y", 900): -9999},
        {("y", row): 0.0 for row in range(500, 560)},
        {("u", row): -32768 for row in range(100, 130)},
        {("y", 400): 48.5, ("y", 401): 48.5, ("y", ROWS - 1): 44},
    ],
)
def test_sentinels_dropouts_and_spikes_are_found(faults):
    signals = log()
    for (name, row), value in faults.items():
        signals[name][row] = value
    assert found(signals) == set(faults)


@pytest.mark.parametrize("name", ["u", "y"])
def test_a_frozen_sensor_is_found(name):
    signals = log(shape=lambda u: lag(u, 0.5, 1, 0), hold=1)
    signals[name][600:750] = signals[name][600]
    assert found(signals) == {(name, row) for row in range(601, 750)}


def test_a_logger_that_hangs_freezes_the_inputs_too():
    signals = log()
    for signal in signals.values():
        signal[600:800] = signal[600]
    assert found(signals) == {(name, row) for name in "uy" for row in range(601, 800)}


def pulse(u):
    return u / 50 + 20.0 * (np.arange(ROWS) == 500)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("shape", "sensor"),
    [
        (np.sign, None),
        (lambda u: 1.0 * (u > 0.9), None),
        (lambda u: np.clip(3 * u, -1, 1), None),
        (lambda u: u / 100 + 5.0 * (np.arange(ROWS) > 1100), None),
        (pulse, None),
        (lambda u: u, np.round),
        (lambda u: u, lambda y: np.round(y, 1)),
        (lambda u: u, lambda y: np.clip(y, 48.5, 52)),
    ],
    ids=["on/off", "rarely on", "saturated input", "late step", "pulse", "coarse", "quantised", "saturated output"],
)
def test_what_a_plant_really_does_is_no_fault(seed, shape, sensor):
    signals = log(seed, shape)
    assert found(signals | ({"y": sensor(signals["y"])} if sensor else {})) == set()


@pytest.mark.parametrize("name", ["u", "y"])
def test_a_nonlinear_plant_comes_back_despite_a_sentinel_and_the_row_is_named(name):
    signals = {key: signal.copy() for key, signal in PLANTS["B"].record(600, 0).signals.items()}
    signals[name][250] = -9999
    result = fit(**signals, generations=30)
    assert names(result.model) == set(PLANTS["B"].coefficients)
    assert result.warnings == [
        f"{name!r} is far from all other values in data row 251 of the record, so the fit leaves that out; "
        "--keep-cells keeps it"
    ]
    assert signals[name][250] == -9999


def test_spikes_within_a_fast_signal_s_range_are_found_beside_the_model():
    signals = {key: signal.copy() for key, signal in PLANTS["B"].record(600, 1).signals.items()}
    signals["y"][[100, 300, 500]] += [1.0, -1.0, 1.0]
    result = fit(**signals, generations=30)
    assert [each.stretches for each in result.bad_cells] == [[(100, 101), (300, 301), (500, 501)]]
    assert names(result.model) == set(PLANTS["B"].coefficients)


def test_peaks_that_only_a_nonlinear_model_foresees_are_put_back():
    generator = np.random.default_rng(0)
    u = generator.normal(size=1000)
    signals = {"u": u, "y": lag(u**3, 0.2, 1, 1) + generator.normal(0, 0.05, 1000)}
    assert found(signals)
    assert fit(**signals).bad_cells == []


def test_a_flag_keeps_every_cell():
    signals = log()
    signals["y"][700] = -9999
    result = fit(**signals, keep_cells=True)
    assert (result.bad_cells, result.model.ranges["y"][0]) == ([], -9999)


@pytest.mark.parametrize("noise", [0, 0.002])
def test_the_one_row_before_a_step_is_no_fault(noise):
    generator, step = np.random.default_rng(0), 1.0 * (np.arange(150) > 0)
    records = [
        Record(
            {
                "u": size * step + generator.normal(0, noise, 150),
                "y": lag(size * step, 0.9, 1, 5) + generator.normal(0, 0.01, 150),
            }
        )
        for size in (1.0, 1.2)
    ]
    assert [Screening(each, ["u"], ["y"]).before_fit() for each in (records, records[:1])] == [[], []]


@pytest.mark.parametrize(("level", "is_dead"), [(30.0, False), (-999.0, True)])
def test_a_whole_record_at_a_far_input_is_kept_if_its_output_agrees(level, is_dead):
    y = 50 + 4 * level * (not is_dead) + np.random.default_rng(0).normal(0, 0.04, 100)
    cells = Screening([Record(log()), Record({"u": np.full(100, level), "y": y})], ["u"], ["y"]).before_fit()
    assert [(each.record, each.signal, each.stretches) for each in cells] == [(1, "u", [(0, 100)])] * is_dead


def test_regular_gaps_in_the_output_leave_the_plant_s_terms():
    signals = log()
    signals["y"][::6] = np.nan
    assert names(fit(**signals, origin="zero").model) == {"y[k-1]", "u[k-2]"}
    signals["y"][::2] = np.nan
    assert names(fit(**signals, origin="zero").model) == {"y[k-1]", "u[k-2]"}


def test_an_output_that_follows_its_input_s_pulses_at_once_has_no_spikes():
    generator = np.random.default_rng(0)
    u = np.repeat(generator.uniform(-1, 1, 50), 20)
    u[generator.choice(1000, 15)] += 2.5
    y = u + np.cumsum(0.002 * u) + generator.normal(0, 0.01, 1000)
    y[500] += 3
    (cells,) = Screening([Record({"u": u, "y": y})], ["u"], ["y"]).before_fit()
    assert (cells.signal, list(cells.stretches)) == ("y", [(500, 501)])
