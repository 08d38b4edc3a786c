"""Checking a saved model on a new file, and updating it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from islands import Noise, Record, compare, load_model, save_model, write_csv
from tests.cli.test_commands import islands, one_line
from tests.kernel.builders import few_sample_fit
from tests.narx.builders import model_of, term
from tests.narx.hidden import wiener_hammerstein
from tests.report.test_fit_report import Page


def lag(gain=0.2, pole=0.9, delay=1):
    return model_of(y=[term(pole, ("y", 1)), term(gain, ("u", delay))])


def log(gain=0.2, seed=0, rows=400):
    random = np.random.default_rng(seed)
    u = random.uniform(-1, 1, rows)
    return Record({"u": u, "y": lfilter([0, gain], [1, -0.9], u) + random.normal(0, 0.01, rows)})


def test_scores_are_on_the_rows_that_all_models_simulate():
    record, late = log(), lag(delay=30)
    true, wrong, runaway = compare({"true": lag(), "late": late, "runaway": lag(pole=1.5)}, [record])
    y = record.signals["y"][30:]
    for score, model in ((true, lag()), (wrong, late)):
        miss = y - model.simulate(record)["y"][30:]
        assert score.fit_percent == pytest.approx(100 * (1 - np.linalg.norm(miss) / np.linalg.norm(y - y.mean())))
        assert score.rmse == pytest.approx(np.sqrt(np.mean(miss**2)))
    assert (true.residual.brief, wrong.residual.brief, runaway.rmse) == ("only noise", "follows an input", np.inf)


def test_a_refit_follows_the_plant_past_a_sentinel_and_compare_shows_the_gain(tmp_path, capsys):
    save_model(lag(), old := tmp_path / "<b>old.json")
    worn = log(0.15).signals
    worn["y"][200] = -9999
    write_csv(train := tmp_path / "worn.csv", worn)
    write_csv(test := tmp_path / "test.csv", log(0.15, 1).signals)
    new = tmp_path / "new"
    assert islands("refit", old, train, "--out", new) == 0
    printed = capsys.readouterr()
    assert "data row 201" in printed.err and "-25" in printed.out.partition("What changed")[2].splitlines()[3]
    assert [each.coefficient for each in load_model(new).equations[0].terms] == pytest.approx([0.9, 0.15], abs=0.002)
    assert islands("compare", old, new, "--test", test, "--out", tmp_path / "page.html") == 0
    before, after = (line.split() for line in capsys.readouterr().out.splitlines()[1:3])
    assert float(before[-3][:-1]) < 70 < 93 < float(after[-3][:-1]) and 85 <= int(after[-1][:-1]) <= 95
    page = Page(tmp_path / "page.html")
    assert "b" not in page.tags and "<b>old.json" in page.text and len(page.plots) == 3
    assert "&lt;b&gt;old.json" in page.plots[0]["data"][1]["name"]
    for arguments, cause in (
        (["resume", new], "no search to continue"),
        (["pick", new, 1, "--out", tmp_path / "m.json"], "no front"),
        (["refit", old, train, "--out", new], "already holds"),
        (["compare", old, "--test", test, "--out", test], "this command reads"),
    ):
        assert islands(*arguments) == 2 and cause in one_line(capsys)
    assert islands("report", new) == 0


def test_a_model_that_was_fitted_by_likelihood_is_refitted_by_it():
    """Under feedback with a drift, a fit to the free run is far off."""
    random, u, x, integral = np.random.default_rng(0), np.zeros(3000), np.zeros(3000), 0.0
    drift, goal = np.cumsum(random.normal(0, 0.02, 3000)), np.repeat(random.uniform(-0.3, 0.3, 30), 100)
    for k in range(1, 3000):
        x[k] = 0.9 * x[k - 1] + 0.2 * u[k - 1]
        integral += 0.05 * (error := goal[k] - x[k] - drift[k])
        u[k] = 0.8 * error + integral
    record = Record({"u": u, "y": x + drift})
    likely = replace(lag(0.3, 0.8), noise={"y": Noise(0.9)}, fitted_by_likelihood=("y",)).refit([record])
    assert likely.coefficients() == pytest.approx({"y[k-1] in y": 0.9, "u[k-1] in y": 0.2}, abs=0.015)
    assert likely.noise["y"].first > 0.98
    assert lag(0.3, 0.8).refit([record]).coefficients() != pytest.approx(likely.coefficients(), abs=0.03)


def test_an_unstable_plant_is_refitted_one_step_ahead():
    (goal, noise), y, u = np.random.default_rng(0).normal(size=(2, 500)), np.zeros(500), np.zeros(500)
    for k in range(1, 500):
        y[k] = 1.1 * y[k - 1] + 0.5 * u[k - 1] + 0.01 * noise[k]
        u[k] = goal[k] - y[k]
    refitted = replace(lag(0.4, 1.2), fitted_by_likelihood=("y",)).refit([Record({"u": u, "y": y})])
    assert list(refitted.coefficients().values()) == pytest.approx([1.1, 0.5], abs=0.003)


def test_a_fitted_model_keeps_its_hidden_scales_and_renews_its_states():
    true, u = wiener_hammerstein(), np.random.default_rng(0).uniform(-1, 1, 600)
    clean = true.simulate_from(np.zeros(len(true.all_signals)), Record({"u": u}))
    seen = {each.signal: ((0.0, 0.1),) * each.lag for each in true.states if each.signal != "u"}
    model = replace(true, seen_states=seen, errors={"y": (1.0, 1.0)})
    refitted = model.refit([Record({"u": u, "y": 1.2 * clean["y"] + np.random.default_rng(1).normal(0, 1e-3, 600)})])
    assert refitted.errors["y"][0] == pytest.approx(1e-3, rel=0.15) and refitted.seen_states.keys() == seen.keys()
    assert [each.coefficient for each in refitted.equations[0].terms] == pytest.approx(
        [each.coefficient for each in true.equations[0].terms], abs=0.02
    )


def test_a_kernel_model_s_weights_follow_new_samples():
    model = few_sample_fit(front="exact").model
    random = np.random.default_rng(0)

    def shifted():
        record = Record({name: random.uniform(*model.ranges[name], 60) for name in model.signal_names})
        signals = record.signals | model.simulate(record)
        for k in range(model.largest_lag, 60):
            signals["y"][k] = model.predict(Record(signals))["y"][k] + 0.3
        return Record(signals)

    refitted, test = model.refit([shifted()]), shifted()
    assert refitted.equations[0].centres == model.equations[0].centres
    assert refitted.rmse([test], 1)["y"] < 0.01 < 0.29 < model.rmse([test], 1)["y"]


def integrating_log(poles, seed):
    """Each output integrates its own lag of the input, and has a sensor's noise."""
    random = np.random.default_rng(seed)
    u = random.uniform(-1, 1, 400)
    outputs = {name: lfilter([0, 0.1], np.poly([1, pole]), u) for name, pole in poles.items()}
    return u, {name: y + random.normal(0, 1e-3, 400) for name, y in outputs.items()}


def integrator(name, *more):
    return [term(1.5, (name, 1)), term(-0.5, (name, 2)), term(0.12, ("u", 1)), *more]


@pytest.mark.parametrize("likely", [(), ("y",)])
def test_a_refitted_integrator_stays_exact(likely):
    u, outputs = integrating_log({"y": 0.6}, 0)
    refitted = replace(model_of(y=integrator("y")), fitted_by_likelihood=likely).refit([Record({"u": u} | outputs)])
    first, second, gain = refitted.coefficients().values()
    assert first + second == pytest.approx(1, abs=1e-12) and [second, gain] == pytest.approx([-0.6, 0.1], abs=0.005)


def test_coupled_integrators_all_stay_exact():
    u, outputs = integrating_log({"y": 0.6, "z": 0.4}, 1)
    model = model_of(y=integrator("y"), z=integrator("z", term(1e-4, ("y", 1))))
    for equation, pole in zip(model.refit([Record({"u": u} | outputs)]).equations, (0.6, 0.4), strict=True):
        first, second = (each.coefficient for each in equation.terms[:2])
        assert first + second == pytest.approx(1, abs=1e-12) and second == pytest.approx(-pole, abs=0.01)


def test_an_old_model_that_diverges_is_shown_and_is_no_failure(tmp_path, capsys):
    save_model(lag(pole=1.05), old := tmp_path / "old.json")
    write_csv(train := tmp_path / "train.csv", log().signals)
    assert islands("refit", old, train, "--out", tmp_path / "new") == 0
    assert capsys.readouterr().out.splitlines()[-1].split()[1::3] == ["before", "diverges"]
