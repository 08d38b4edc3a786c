from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import freqz

from islands import Equation, InputError, NarxModel, Record, Stepper, contributions, linearise, residual_tests
from islands.core.training import Training
from islands.families.model import errors_of
from islands.families.narx.model.refit import Refit
from islands.fitting.equations.problem import problem_of
from tests.export.running import run_c, run_python
from tests.narx.builders import term
from tests.narx.hidden import FIRST, SECOND, by_filters, wiener_hammerstein

BOTH = pytest.mark.parametrize("model", [wiener_hammerstein(), wiener_hammerstein(True)], ids=["one output", "shared"])


@BOTH
def test_every_way_to_run_it_agrees_with_scipys_filters(model, tmp_path):
    record = by_filters()
    record = Record({name: np.append([signal[0]] * 2, signal) for name, signal in record.signals.items()})
    stepper = Stepper(model, 0.0)
    runs = [
        list(model.simulate(record).values()),
        list(model.simulate(record, init=model.largest_lag).values()),
        list(model.predict(record, 4).values()),
        np.transpose([stepper.step(u) for u in record.signals["u"]]),
        run_python(model, record, tmp_path),
        run_c(model, record, tmp_path),
    ]
    for run in runs:
        assert_allclose(run, record.stack(model.outputs), rtol=0, atol=1e-10)


@BOTH
@pytest.mark.parametrize("seed", range(5))
def test_hidden_start_values_are_found_in_mid_motion(model, seed):
    record = by_filters(100, seed, skipped=50)
    assert max(model.rmse([record]).values()) < 1e-9
    noisy = by_filters(100, seed, skipped=50, noise=0.02)
    assert np.abs(model.simulate(noisy, init=30)["y"] - record.signals["y"])[30:].max() < 0.02


def test_the_linearisation_is_the_product_of_the_filters_and_the_curves_slope():
    linear, angles = linearise(wiener_hammerstein(), 0.1), np.array([0.05, 0.6, 2.0])
    x1 = 0.1 * FIRST[0].sum() / FIRST[1].sum()
    expected = freqz(*FIRST, angles)[1] * (2 - np.tanh((x1 + 0.5) / 0.4) ** 2) * freqz(*SECOND, angles)[1]
    found = [
        linear.c @ np.linalg.solve(z * np.eye(len(linear.a)) - linear.a, linear.b) + linear.d
        for z in np.exp(1j * angles)
    ]
    assert_allclose(np.ravel(found), expected, rtol=1e-6)
    assert ("x1", 3) in linear.states and linear.is_stable
    assert_allclose(linearise(wiener_hammerstein(), 0.1, linear.outputs).a, linear.a, atol=1e-8)


@BOTH
def test_derivatives_by_coefficients_knots_widths_and_start_values_agree_with_finite_differences(model):
    refit = Refit(
        model,
        Training.from_records([by_filters(700, 0, 20, 0.1), by_filters(40, 1, 20, 0.1)], model.inputs, model.outputs),
    )
    refit.unknowns.start_weights[:] = 0.3
    runs, problem, at = refit.runs, problem_of(refit.runs, refit.structure, refit.unknowns), refit.start + 0.001
    starts = slice(-refit.unknowns.start_guesses.size, None)

    def residual(parameters):
        problem.error(parameters, np.inf)
        misses = (runs.measured - runs.table[model.output_rows]) / runs.sizes[:, None] * (runs.weights > 0)
        return np.append(misses, 0.3**0.5 * (refit.start - parameters)[starts])

    slopes = [(residual(at - step) - residual(at + step)) / 2e-7 for step in 1e-7 * np.eye(len(at))]
    columns = np.array([*slopes, residual(at)])
    sizes = np.linalg.norm(columns, axis=1)
    assert (len(refit.unknowns.knots), len(refit.unknowns.widths)) == (2, 1)
    assert problem.error(at, np.inf) == pytest.approx(sizes[-1] ** 2)
    assert_allclose((problem.normal_matrix(at) - columns @ columns.T) / np.outer(sizes, sizes), 0, atol=1e-6)


@BOTH
@pytest.mark.parametrize("seed", range(4))
def test_the_fit_comes_back_from_coefficients_and_knots_a_tenth_off(model, seed):
    generator, records = np.random.default_rng(seed), [by_filters(1000, seed, skipped=30)]
    refit = Refit(model, Training.from_records(records, model.inputs, model.outputs))
    off = replace(model, equations=refit.equations(refit.start * generator.choice([0.9, 1.1], len(refit.start))))
    test = [by_filters(300, 9, skipped=30)]
    assert errors_of(off, test, None)["y"] > 0.05
    assert max(off.refit(records).rmse(test).values()) < 1e-6


def test_it_is_examined_like_any_other():
    model, record = wiener_hammerstein(), by_filters(skipped=30, noise=0.01)
    assert "nothing more" in residual_tests(model, [record])["y"].verdict
    found = contributions(model, [record])
    assert (
        found["x2"][0].share > 0.5 and np.isnan(found["x2"][0].standard_error) and found["y"][0].standard_error < 0.01
    )


def test_a_front_s_member_brings_its_own_hidden_signals():
    both = wiener_hammerstein(True)
    plain = Equation("z", (term(1.0, ("u", 0)),))
    other = NarxModel(("u",), (replace(plain, output="y"), plain), dict.fromkeys("uyz", (-3.0, 3.0)))
    assert both.with_outputs_of(other, ["z"]).equations == (*both.equations[:3], plain)
    assert other.with_outputs_of(both, ["y"]) == both.with_outputs_of(other, ["z"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: {"equations": m.equations[::-1]}, r"'y' reads the impossible sample x2\[k\]"),
        (lambda m: {"ranges": dict.fromkeys("uy", (0, 1))}, "give it a range"),
        (lambda m: {"equations": tuple(replace(e, hidden=True) for e in m.equations)}, "don't agree"),
    ],
)
def test_an_impossible_model_is_refused_as_it_is_made(change, cause):
    with pytest.raises(InputError, match=cause):
        replace(wiener_hammerstein(), **change(wiener_hammerstein()))


def test_outputs_that_share_nothing_start_as_each_would_alone():
    first, record = wiener_hammerstein(), by_filters(skipped=77, noise=0.01)
    own = (Equation("h", (term(0.8, ("h", 1)), term(0.2, ("u", 1))), True), Equation("z", (term(1.0, ("h", 0, 2)),)))
    second = NarxModel(("u",), own, dict.fromkeys("uhz", (-3.0, 3.0)))
    both = NarxModel(("u",), first.equations + own, first.ranges | second.ranges)
    together = both.simulate(record, 40)
    assert {name: list(run) for name, run in together.items()} == {
        name: list(alone.simulate(record, 40)[name]) for name, alone in (("y", first), ("z", second))
    }


def test_another_output_may_read_a_signal_further_back_than_its_seen_states_go():
    chain = wiener_hammerstein()
    record = by_filters(200, 0, 20)
    depths = {each.signal: each.lag for each in chain.states if each.signal != "u"}
    seen = {name: tuple((-1.0, 1.0, 0.1 * lag) for lag in range(depth)) for name, depth in depths.items()}
    follower = Equation("z", (term(2.0, ("y", 9)),))
    fields = {"ranges": chain.ranges | {"z": (-2.0, 2.0)}, "errors": dict.fromkeys("yz", (1e-3, 1e-3))}
    model = replace(chain, equations=(*chain.equations, follower), seen_states=seen, **fields)
    run = model.simulate(Record(record.signals | {"z": 2 * np.roll(record.signals["y"], 9)}), 40)
    assert run["z"][60:] == pytest.approx(2 * run["y"][51:-9])
