from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from islands import Equation, NarxModel, Record, Series
from islands.families.narx.hidden.algebra import coefficients_on, leak_of, rescaled
from islands.families.narx.hidden.in_use import ranges_of
from islands.families.narx.hidden.local_search import LocalSearch
from islands.families.narx.hidden.network import Exact, Network
from islands.families.narx.hidden.proposals import breaks_run
from islands.families.narx.hidden.readable import readable
from islands.families.narx.hidden.rewiring import Rewiring
from islands.families.narx.hidden.tidying import tidied
from islands.families.narx.model.limits import limits_for
from islands.families.narx.model.wiring import wiring_of
from islands.fitting.survey.subspace import modes_by_order
from tests.hidden.plants import LAWS, fitter_of, record_of
from tests.narx.builders import term

RECORD = record_of(LAWS["filter, static curve, filter"], 0)
FITTER = fitter_of(RECORD)
SPACE = FITTER.space
FIRST = [term(1.5, ("x1", 1)), term(-0.64, ("x1", 2)), term(0.14, ("u", 1))]
SECOND = [term(0.7, ("y", 1)), term(0.3, ("x2", 1)), term(0.1)]
SHAPES = [
    term(0.9, ("x1", 0)),
    term(-0.7, (Series("x1", "max", origin=0.3), 0)),
    term(0.2, (Series("x1", "min", origin=-0.6), 0)),
    term(0.1, (Series("x1", "abs", origin=0.1), 0)),
    term(0.4, (Series("x1", "tanh", origin=-0.5, width=0.4), 0)),
    term(0.05, (Series("x1", origin=0.2), 0, 3)),
]


def network_of(**terms):
    equations = tuple(Equation(name, tuple(each), name != "y") for name, each in terms.items())
    return FITTER.traced(Network(equations, SPACE.traces))


def settled_run(network):
    """Once its start values are forgotten."""
    return FITTER.residual(network)[0, 300:]


CHAIN = network_of(x1=FIRST, x2=SHAPES, y=SECOND)


@pytest.mark.parametrize("signal", ["x1", "x2"])
@pytest.mark.parametrize("seed", range(6))
def test_a_hidden_signal_s_scale_sign_and_offset_change_no_output(signal, seed):
    random = np.random.default_rng(seed)
    moved = rescaled(CHAIN, signal, random.normal(0, 5), (-1) ** seed * 10 ** random.uniform(-3, 3))
    assert moved.equations != CHAIN.equations
    assert_allclose(FITTER.residual(moved), FITTER.residual(CHAIN), atol=1e-7)


@pytest.mark.parametrize("scale", [-300.0, 0.01])
def test_the_readable_form_is_the_same_model_in_the_user_s_units_whatever_the_scales(scale):
    found = readable(rescaled(rescaled(CHAIN, "x1", 3.0, scale), "x2", -1.0, 1 / scale), SPACE)
    first, curve, _ = found.equations
    assert coefficients_on(first, "u").sum() / leak_of(first) == pytest.approx(1)
    assert coefficients_on(curve, "x1")[0] == 1 and all(t.factors for t in first.terms + curve.terms)
    model = NarxModel(("u",), found.equations, ranges_of(found))
    simulated = model.simulate_from(model.middles, Record({"u": RECORD.signals["u"]}))["y"]
    assert_allclose((RECORD.signals["y"] - simulated)[300:] / SPACE.units["y"][1], settled_run(CHAIN), atol=1e-4)


@pytest.mark.parametrize("move", ["add_curve", "split", "add_state", "add_feedback", "add_hysteresis"])
def test_a_move_that_adds_a_signal_leaves_the_run_as_it_is(move):
    poles = np.poly([0.6, 0.7 + 0.3j, 0.7 - 0.3j]).real
    own, taps = [term(-c, ("y", lag)) for lag, c in enumerate(poles) if lag], [0.05, 0.02, -0.01]
    linear = network_of(y=[*own, *(term(c, ("u", lag)) for lag, c in enumerate(taps, 2)), term(0.1)])
    made = [getattr(Rewiring(FITTER, np.random.default_rng(seed)), move)(linear) for seed in range(10)]
    made = [each for each in made if each]
    assert len(made) >= 3 and all(each.hidden and SPACE.allows(each) for each in made)
    for each in made:
        assert_allclose(settled_run(each), settled_run(linear), atol=1e-9)


def exact(*factor):
    return Exact(1.0, term(1.0, factor).factors)


UNTIDY = {
    "dead knots": (
        {
            "x1": FIRST,
            "x2": [*SHAPES[:2], *(term(0.5, (Series("x1", shape, origin=50.0), 0)) for shape in ("max", "min", "abs"))],
            "y": SECOND,
        },
        "filter, static curve, filter",
        8,
    ),
    "a copy": (
        {"x1": FIRST, "x3": [term(-2.0, ("x1", 1)), term(1.0)], "y": [term(1.0, ("x3", 0, 2))]},
        "filter, static curve",
        4,
    ),
    "a copied output": ({"x1": FIRST, "y": [term(3.0, ("x1", 0)), term(1.0)]}, "filter", 4),
    "an unread signal": ({"x1": FIRST, "y": [term(0.5, ("y", 1)), term(1.0, ("u", 0))]}, "filter", 2),
    "an unfed signal": ({"x1": FIRST[:2], "y": [term(1.0, ("x1", 0)), term(1.0, ("u", 0))]}, "sum", 1),
    "a cancelling pair": (
        {"y": [term(1.2, ("y", 1)), term(-0.35, ("y", 2)), term(2.0, ("u", 1)), term(-1.0, ("u", 2)), term(0.1)]},
        "filter",
        3,
    ),
    "filters in series": ({"x2": [term(0.5, ("x2", 1)), term(1.0, ("u", 1))], "y": SECOND}, "filter", 4),
}


@pytest.mark.parametrize("case", UNTIDY)
def test_tidying_takes_out_what_does_nothing(case):
    terms, wiring, count = UNTIDY[case]
    tidy = tidied(untidy := network_of(**terms), SPACE.allows)
    assert (wiring_of(tidy.equations), tidy.term_count) == (wiring, count)
    assert_allclose(settled_run(tidy), settled_run(untidy), atol=1e-9)
    assert tidied(tidy, SPACE.allows) is tidy


@pytest.mark.parametrize(("play", "wiring"), [(0.3, "backlash, filter"), (1e-9, "filter")])
def test_a_backlash_stays_only_while_it_has_play(play, wiring):
    edges = [exact(Series("x1", shape, origin=knot), 0) for shape, knot in (("max", play), ("min", -play))]
    gap = [exact("u", 0), replace(exact("x2", 1), coefficient=-1.0)]
    tidy = tidied(untidy := network_of(x1=gap, x2=[exact("x2", 1), *edges], y=SECOND), SPACE.allows)
    assert wiring_of(tidy.equations) == wiring
    assert_allclose(settled_run(tidy), settled_run(untidy), atol=1e-7)


def test_a_pole_that_creeps_past_1_becomes_an_exact_integrator_and_stays_one():
    creeping = network_of(y=[term(1.5001, ("y", 1)), term(-0.5, ("y", 2)), term(0.001, ("u", 1))])
    fitted = FITTER.fit(tidied(creeping, SPACE.allows), 1.0, 10)
    assert fitted.wiring == "integrator" and fitted.network.equations[0].terms[0] == exact("y", 1)


def test_a_fit_finds_the_planted_chain_and_keeps_each_hidden_signal_s_scale():
    start = network_of(x1=FIRST, x2=SHAPES[:2], y=SECOND)
    fitted = FITTER.fit(start, 1.0, 40)
    first, curve, second = fitted.network.equations
    assert (first.terms[2], curve.terms[0]) == (FIRST[2], SHAPES[0])
    found = [first.terms[0].coefficient, first.terms[1].coefficient, second.terms[0].coefficient]
    assert found == pytest.approx([1.5, -0.64, 0.7], abs=0.003)
    assert fitted.error == pytest.approx(0.01 * RECORD.signals["y"].std(), rel=0.1)


def test_no_move_on_terms_leaves_a_hole_among_a_signal_s_lags():
    present = [("y", term(1.0, sample)) for sample in [("y", 1), ("y", 2), ("u", 2), ("u", 3), ("u", 4)]]
    absent = [("y", term(0.0, sample)) for sample in [("y", 3), ("u", 5)]]
    assert breaks_run(present, absent).astype(int).tolist() == [[1, 1, 0, 1, 0], [1, 0, 0, 1, 1], [1, 0, 0, 1, 0]]


def test_the_user_s_limits_hold_for_every_equation():
    for limit in (
        {"hidden": 1},
        {"ny": 1},
        {"lags": "u=2:4"},
        {"factors": "abs,tanh"},
        {"degree": 2},
        {"max_terms": 11},
    ):
        assert SPACE.allows(CHAIN) and not fitter_of(RECORD, **limit).space.allows(CHAIN), limit
    assert not SPACE.allows(replace(CHAIN, equations=CHAIN.equations[::-1]))


def test_the_subspace_start_finds_lightly_damped_modes_that_two_outputs_share():
    random = np.random.default_rng(0)
    poles, u = 0.98 * np.exp(1j * np.linspace(0.2, 2.8, 15)), random.normal(size=(2, 4000))
    modes = [lfilter([0, 1], [1, -pole], random.normal(size=2) @ u) for pole in poles]
    y = (random.normal(size=(2, 15, 2)) @ [1, 1j] @ np.array(modes)).real
    y = y / y.std(axis=1, keepdims=True) + random.normal(0, 0.01, y.shape)
    found = modes_by_order([np.vstack([u, y])], 2, 40)[29]
    assert found.order == 30
    assert_allclose(sorted(found.poles, key=np.angle), poles, atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_any_chain_of_moves_gives_networks_that_can_be_fitted_extended_and_read(seed):
    assert wandered(seed, 60) >= 10


def wandered(seed, moves):
    """It takes every move, however bad, and so comes to stranger networks than a search does. Returns how many."""
    random, network, count = np.random.default_rng(seed), CHAIN, 0
    local, rewiring = LocalSearch(FITTER), Rewiring(FITTER, random)
    for _ in range(moves):
        move = rewiring.bypass if len(network.hidden) > random.integers(2, 8) else rewiring.draw()[0]
        if (moved := move(network)) and (fitted := local.fit(moved, 1.0, 2)):
            fitted = next(local.improvements(fitted, 0.3, random), fitted)
            network, found, count = fitted.network, readable(fitted.network, SPACE), count + 1
            model = NarxModel(("u",), found.equations, ranges_of(found))
            assert model.wiring and model.equations_for(["y"]) == list(model.equations)
            assert set(limits_for(model.equations, model.ranges)) <= set(model.all_signals)
    return count


def test_a_network_that_reads_beyond_its_history_is_never_run():
    assert network_of(x1=FIRST, y=[term(1.0, ("x1", SPACE.depth)), term(0.1)])
    assert network_of(x1=FIRST, y=[term(1.0, ("x1", SPACE.depth + 1)), term(0.1)]) is None
