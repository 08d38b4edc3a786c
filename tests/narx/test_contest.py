"""Which finalists may be chosen, on models whose faults are planted."""

import numpy as np
import pytest
from scipy.signal import lfilter

from islands import Equation, Record, Series
from islands.core.training import Training
from islands.families.narx.contest import Contest
from islands.fitting.choice.rules import Finalist
from tests.narx.builders import term

U = np.random.default_rng(0).uniform(-1, 1, 400)


def contest_on(y):
    training = Training.from_records([Record({"u": U, "y": y})], ["u"], ["y"]).with_history(2)
    return Contest(training, "y", 0.01, training)


def winners(y, *finalists):
    return contest_on(y).winners(list(finalists), []).finalists


def finalist(error, *terms, hidden=()):
    ranges = {each.output: (-0.1, 0.1) for each in hidden}
    return Finalist(Equation("y", terms), 3, error, error, error, hidden=hidden, hidden_ranges=ranges)


@pytest.mark.parametrize(("drift", "is_dropped"), [(1e-3, True), (1e-5, False)])
def test_a_hidden_drift_that_only_shows_after_the_record_s_end_loses_to_a_sound_rival(drift, is_dropped):
    lag = term(0.5, ("y", 1)), term(1.0, ("u", 1))
    clock = Equation("x", (term(1.0, ("x", 1)), term(drift)), hidden=True)
    drifting, sound = (
        finalist(0.099, *lag, term(0.3, ("x", 0), ("x", 1), ("x", 1)), hidden=(clock,)),
        finalist(0.1, *lag),
    )
    assert winners(lfilter([0, 1], [1, -0.5], U), drifting, sound) == [drifting] * (not is_dropped) + [sound]


def test_the_models_of_an_integrating_plant_all_go_far_and_are_kept():
    true, other = (finalist(0.1, term(1.0, ("y", 1)), term(gain, ("u", 1), ("u", 1))) for gain in (1.0, 0.9))
    assert winners(np.cumsum(U**2), true, other) == [true, other]


def lag_of(gain, error):
    return finalist(error, term(0.5, ("y", 1)), term(gain, ("u", 1)))


def test_a_lucky_group_neither_shuts_the_others_out_nor_outvotes_them():
    lucky = [lag_of(1.5 + n / 100, 0.08 + n / 1e5) for n in range(30)]
    others = [[lag_of(1 + n / 100, 0.1 + n / 1e5) for n in range(group, 30, 3)] for group in range(3)]
    contest = contest_on(lfilter([0, 1], [1, -0.5], U))
    found = contest.with_opinions(contest.winners(lucky, []), [lucky, *others])
    assert found.opinions == lucky[:6] + [others[n % 3][n // 3] for n in range(18)]
    assert found.finalists[:30] == lucky and set(found.finalists[30:]) == set(found.opinions[6:])


def test_a_group_puts_forward_only_what_is_good_beside_its_own_best_and_shared_models_count_once():
    best, own, poor = lag_of(1.0, 0.08), lag_of(1.1, 0.1), lag_of(1.2, 0.11)
    contest = contest_on(lfilter([0, 1], [1, -0.5], U))
    found = contest.with_opinions(contest.winners([best], []), [[best], [], [own, poor], [lag_of(1.0, 0.081)]])
    assert found.opinions == found.finalists == [best, own]


@pytest.mark.parametrize(("bend", "is_dropped"), [(0.55, True), (0.05, False)])
def test_a_model_that_runs_away_only_under_a_held_input_loses_to_a_sound_rival(bend, is_dropped):
    """Above its knot, the bent one has a pole at 0.5 + `bend`. The record's input never stays high for long."""
    lag = term(0.5, ("y", 1)), term(1.0, ("u", 1))
    bent, sound = finalist(0.099, *lag, term(bend, (Series("y", "max", origin=1.0), 1))), finalist(0.1, *lag)
    assert winners(lfilter([0, 1], [1, -0.5], U), bent, sound) == [bent] * (not is_dropped) + [sound]


@pytest.mark.parametrize(("bend", "is_dropped"), [(0.55, True), (0.05, False)])
def test_so_does_one_that_only_runs_away_under_an_input_near_some_level_within_its_range(bend, is_dropped):
    """Its curve peaks at -0.2, and only within 0.15 of that does the output come to rest above the knot."""
    lag = term(0.5, ("y", 1)), term(-1.0, (Series("u", "abs", origin=-0.2), 1))
    bent, sound = finalist(0.099, *lag, term(bend, (Series("y", "max", origin=-0.3), 1))), finalist(0.1, *lag)
    y = lfilter([0, -1], [1, -0.5], np.abs(U + 0.2))
    assert winners(y, bent, sound) == [bent] * (not is_dropped) + [sound]


def test_a_good_model_is_left_though_each_is_the_tamer_in_one_long_run(monkeypatch):
    one, other = (finalist(0.1, term(0.5, ("y", 1)), term(gain, ("u", 1), ("u", 1))) for gain in (1.0, 0.9))
    monkeypatch.setattr(Contest, "_excursions_of", lambda _, each: [0.0, 5.0] if each is one else [5.0, 0.0])
    assert winners(lfilter([0, 1], [1, -0.5], U**2), one, other) == [one]


KICKED = term(0.5, ("y", 1)), term(1.0, ("u", 1)), term(-1.0, ("u", 2))


@pytest.mark.parametrize(("rival_error", "is_dropped"), [(0.13, True), (0.2, False)])
def test_a_second_level_of_rest_loses_to_a_rival_with_one_unless_it_earns_much(rival_error, is_dropped):
    """Only changes of the input move it, between rests near -1 and 1. Neither rival is good enough to be a peer."""
    bistable = finalist(0.1, *KICKED, term(0.5, (Series("y", "tanh", width=0.05), 1)))
    rival = finalist(rival_error, *KICKED)
    assert winners(lfilter([0, 1, -1], [1, -0.5], U), bistable, rival) == [bistable] * (not is_dropped) + [rival]


@pytest.mark.parametrize(
    "terms",
    [
        pytest.param((*KICKED, term(0.1, (Series("y", "tanh", width=0.05), 1))), id="rests that are near each other"),
        pytest.param((term(0.999, ("y", 1)), term(0.1, (Series("u", "tanh"), 1))), id="too slow to come to rest"),
    ],
)
def test_friction_or_slowness_is_not_taken_for_a_second_level_of_rest(terms):
    own, rival = finalist(0.1, *terms), finalist(0.13, *KICKED)
    assert winners(lfilter([0, 1, -1], [1, -0.5], U), own, rival) == [own, rival]


def test_a_rival_that_never_comes_to_rest_says_nothing_against_a_second_level():
    bistable = finalist(0.1, *KICKED, term(0.5, (Series("y", "tanh", width=0.05), 1)))
    drifting = finalist(0.13, term(1.0, ("y", 1)), term(0.01, ("u", 1)))
    assert winners(lfilter([0, 1, -1], [1, -0.5], U), bistable, drifting) == [bistable, drifting]
