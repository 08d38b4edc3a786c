from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from islands import (
    PLANTS,
    Equation,
    FitSettings,
    InputError,
    Job,
    NarxModel,
    Record,
    Series,
    Stepper,
    check_model,
    check_search,
    fit_narx,
    identify,
    load_member,
    load_model,
    resume,
    write_report,
)
from islands.families.narx.hidden.search import SharedSearch
from islands.families.narx.model.limits import limits_for
from islands.families.narx.search import NarxSearch
from islands.jobs.job_file import read_description
from islands.report.block_figures import frequency_responses
from islands.report.summary import equations_text
from tests.export.running import run_c, run_python
from tests.hidden.plants import LAG, LAWS, RESONANCE, backlash, record_of, spaces_of
from tests.narx.builders import term
from tests.report.test_fit_report import Page

WIENER = LAWS["filter, static curve"]


def fitted(record, **settings):
    return fit_narx([record], ["u"], ["y"], FitSettings(**{"workers": 1, "generations": 100, "effort": 2} | settings))


@cache
def model_for(wiring):
    return fitted(record_of(LAWS[wiring], 0)).model


@pytest.mark.parametrize("wiring", LAWS)
def test_the_default_finds_the_wiring_and_runs_nearer_to_the_plant_than_its_sensor(wiring):
    model, clean = model_for(wiring), record_of(LAWS[wiring], 1, noise=0.0).signals["y"]
    simulated = model.simulate(record_of(LAWS[wiring], 1), 50)["y"]
    assert model.wiring == wiring and f"Wiring: {wiring}" in model.remarks()
    assert np.sqrt(np.mean((simulated - clean)[50:] ** 2)) < 0.5 * 0.01 * clean.std()
    check_model(model)


def test_hidden_signals_come_in_the_unit_of_their_source():
    first, curve = model_for("filter, static curve").equations
    assert [term.coefficient for term in first.terms] == pytest.approx([1.5, -0.64, 0.14], abs=0.003)
    assert curve.knots == pytest.approx([4.6, 5.6], abs=0.01)
    gap, follower, _ = model_for("backlash, filter").equations
    assert [term.coefficient for term in gap.terms + follower.terms] == [1, -1, 1, 1, 1]
    assert sorted(f.series.origin for f in follower.factors) == pytest.approx([-0.4, 0, 0.4], abs=0.01)


def test_a_few_start_rows_are_enough_since_the_model_knows_its_usual_states():
    model, law = model_for("filter, static curve, filter"), LAWS["filter, static curve, filter"]
    tests = [record_of(law, seed, 40) for seed in range(1, 21)]
    noise = np.mean([0.01 * test.signals["y"].std() for test in tests])
    assert model.rmse(tests, init=4)["y"] < 0.7 * replace(model, seen_states={}, errors={}).rmse(tests, init=4)["y"]
    assert model.rmse(tests, init=12)["y"] < 2 * noise


def test_the_limit_on_hidden_signals_holds_and_zero_gives_plain_narx():
    record = record_of(lambda u: WIENER(backlash(u)), 0, 400)
    for most in (0, 1):
        front = fitted(record, hidden=most, generations=60, islands=3).groups[0].front
        assert max(len(member.model.hidden) for member in front) == most


@pytest.mark.parametrize("other", [{"refine": False}, {"require": "y[k-1]"}, {"preset": "paper"}])
def test_settings_that_need_one_plain_equation_have_no_hidden_signals(other):
    assert FitSettings(**other).most_hidden == 0
    with pytest.raises(InputError, match="hidden signals don't go with"):
        FitSettings(hidden=2, **other)


@pytest.mark.parametrize("name", "BF")
def test_a_plain_narx_plant_keeps_its_exact_terms(name):
    (equation,) = fitted(PLANTS[name].record(600, 3), generations=40).model.equations
    assert {term.name for term in equation.terms} == PLANTS[name].coefficients.keys()


def test_a_default_run_stops_once_only_larger_models_still_gain():
    fit = fit_narx([PLANTS["F"].record(300, 3)], ["u"], ["y"], FitSettings(workers=1))
    assert fit.groups[0].run.stopped_by == "stagnation" and fit.groups[0].run.generations <= 200


def resonant(seed, rows=1500):
    """Four lightly damped modes, which both outputs show, and a slight saturation that no fit is allowed."""
    random = np.random.default_rng(seed)
    u = random.normal(size=rows + 500)
    modes = np.array([lfilter([0, 1], [1, -0.985 * np.exp(1j * w)], 3 * np.tanh(u / 3)) for w in (0.3, 0.8, 1.5, 2.2)])
    y = (np.array([[1, 1, -1, 0.7], [0.5j, -1, 1 + 1j, 1j]]) @ modes).real
    return Record({"x1": u[-rows:], "a": y[0, -rows:], "b": y[1, -rows:]})


def test_outputs_share_modes_on_one_front_whose_members_can_be_picked(tmp_path):
    settings = FitSettings(workers=1, generations=40, islands=2, ny=3, nu=3, degree=1)
    fit = identify(Job([resonant(0)], ["x1"], ["a", "b"], settings), tmp_path)
    (group,), test = fit.groups, resonant(1)
    assert group.outputs == ("a", "b") and fit.model.hidden == ("z1", "z2", "z3", "z4")
    assert fit.model.rmse([test], init=100)["a"] < 0.15 * test.signals["a"].std()
    assert [load_member(tmp_path, n + 1) for n in range(len(group.front))] == [each.model for each in group.front]


def test_both_searches_keep_the_runner_s_contract():
    record = record_of(WIENER, 0, 300)
    plain, hidden = spaces_of(record, effort=3)
    check_search(NarxSearch(plain, hidden=hidden), generations=5)
    check_search(SharedSearch(hidden, 2e7), generations=2)


def test_a_run_that_is_extended_from_its_checkpoints_gives_the_unbroken_run_s_model(tmp_path):
    def job(generations):
        settings = FitSettings(workers=1, generations=generations, effort=4, islands=3)
        return Job([record_of(WIENER, 0, 400)], ["u"], ["y"], settings)

    identify(job(20), tmp_path)
    resume(tmp_path, 40)
    model = load_model(tmp_path)
    assert model.hidden and model == job(40).fit().model


def test_a_hidden_signal_in_a_product_is_held_in_every_way_to_run_it(tmp_path):
    equations = (
        Equation("x", (term(0.5, ("x", 1)), term(1.0, ("u", 1))), True),
        Equation("y", (term(1.0, ("x", 0, 3)),)),
    )
    model = NarxModel(("u",), equations, dict.fromkeys("uxy", (-1.0, 1.0)), limits={"x": (-3.0, 3.0)})
    u, x = np.append(np.zeros(5), np.random.default_rng(0).uniform(-8, 8, 60)), np.zeros(65)
    for k in range(1, 65):
        x[k] = np.clip(0.5 * x[k - 1] + u[k - 1], -3, 3)
    record, stepper = Record({"u": u, "y": x**3}), Stepper(model, 0.0)
    runs = [model.simulate(record)["y"], [stepper.step(each)[0] for each in u]]
    for run in (*runs, run_python(model, record, tmp_path)[0], run_c(model, record, tmp_path)[0]):
        assert_allclose(run, x**3, atol=1e-9)


def test_a_short_steep_end_of_a_curve_is_followed_only_for_its_own_length():
    def limits(slope):
        curve = term(1.0, ("u", 0)), term(slope, (Series("u", "max", origin=9.9), 0))
        equations = Equation("x", curve, True), Equation("y", (term(1.0, ("x", 1)),))
        return limits_for(equations, dict.fromkeys("uxy", (0.0, 10.0)))

    assert limits(2.0) == limits(-1.0) == {} and limits(20.0) == {"u": pytest.approx((-100, 10.1))}


def test_a_curve_with_many_knots_prints_as_a_table():
    bends = (term(-0.25, (Series("u", "max", origin=knot), 1)) for knot in (1, 2, 3, 4))
    model = NarxModel(("u",), (Equation("y", (term(1.0, ("u", 1)), *bends)),), {"u": (0, 6), "y": (0, 3)})
    rows = [line.split() for line in equations_text(model).splitlines()[1:]]
    assert rows[0] == ["u[k-1]", "y[k]"]
    assert np.array(rows[1:], float).tolist() == [[0, 0], [1, 1], [2, 1.75], [3, 2.25], [4, 2.5], [6, 2.5]]


def test_a_filter_s_frequency_response_is_scipy_s():
    terms = term(1.0, ("y", 1)), term(0.6, (Series("y", difference=True), 1)), term(0.2, (Series("u", origin=3), 2))
    cycles, impulse = np.array([0.01, 0.2]), lfilter([0, 0, 0.2], [1, -0.6], np.eye(200)[0])
    waves = np.exp(-2j * np.pi * cycles[:, None] * np.arange(200))
    assert_allclose(frequency_responses(Equation("y", terms), cycles)["u"], waves @ impulse / (1 - waves[:, 1]))


def test_the_report_draws_the_wiring_each_curve_and_each_filter_and_keeps_names_as_text(tmp_path):
    name, law = "<script>&", lambda u: lfilter(*LAG, np.minimum(lfilter(*RESONANCE, u), 0.3))
    record = Record(dict(zip((name, "y"), record_of(law, 0).signals.values(), strict=True)))
    model = identify(Job([record], [name], ["y"], FitSettings(workers=1, generations=100, effort=1)), tmp_path).model
    page = Page(write_report(tmp_path))
    assert (
        len(page.programs) == 2 and page.tags.count("rect") == len(model.all_signals) and page.tags.count("marker") == 1
    )
    for part in ["Wiring: filter, static curve, filter", "reads x1[k], over the range", f"from {name}"]:
        assert part in page.text
    assert page.text.count("The frequency response of") == [each.role for each in model.equations].count("filter") > 0


def test_a_fit_that_is_interrupted_in_the_shared_search_is_not_finished(tmp_path, monkeypatch):
    settings = FitSettings(workers=1, generations=20, islands=1, ny=3, nu=3, degree=1)
    job, advance = Job([resonant(0, 400)], ["x1"], ["a", "b"], settings), SharedSearch.advance

    def interrupted(self, state, epoch, arrivals):
        if epoch.start:
            raise KeyboardInterrupt
        return advance(self, state, epoch, arrivals)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(SharedSearch, "advance", interrupted)
        identify(job, tmp_path)
    assert not read_description(tmp_path).finished
    assert identify(job, tmp_path).model == job.fit().model
