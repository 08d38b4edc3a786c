"""The choice of one model, on finalists whose figures are given."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from islands import Equation, IslandsError, NarxModel, Record
from islands.core.training import Training
from islands.fitting.choice import rules
from islands.fitting.choice.joint import JointChoice
from islands.fitting.choice.rules import Finalist
from tests.narx.builders import term

U = np.random.default_rng(0).uniform(-1, 1, 300)
Y = lfilter([0, 1], [1, -0.5], U)
TRAINING = Training.from_records([Record({"u": U, "a": Y, "b": Y})], ["u"], ["a", "b"]).with_history(1)


def finalist(complexity, error, *terms, output="a", **figures):
    equation = Equation(output, terms or (term(complexity + error, ("u", 1)),))
    return replace(Finalist(equation, complexity, error, error, error), **figures)


def chosen(*groups, price=0.01):
    def model_of(team):
        return NarxModel(("u",), tuple(each.equation for each in team), TRAINING.ranges)

    return JointChoice(TRAINING, groups, [price] * len(groups), model_of).best()


@pytest.mark.parametrize(("gain", "is_taken"), [(0.995, False), (0.985, True)])
def test_two_more_units_of_complexity_must_lower_the_error_by_their_price(gain, is_taken):
    simple, larger = finalist(2, 1.0), finalist(4, gain)
    assert chosen([simple, larger]) == (larger if is_taken else simple,)


def test_the_held_out_error_decides_and_the_fitted_one_does_not():
    honest, overfitted = finalist(3, 1.0), finalist(3, 0.5, held_out_error=1.1)
    assert chosen([overfitted, honest]) == (honest,)


@pytest.mark.parametrize(("rival", "law_wins"), [(0.76, True), (0.72, False)])
def test_what_looks_like_the_law_wins_unless_another_is_over_a_quarter_better(rival, law_wins):
    law = finalist(4, 1.0, looks_like_law=True)
    assert (chosen([law, finalist(4, rival)]) == (law,)) == law_wins


def test_the_price_rises_with_the_residual_s_correlation_between_its_limits():
    white = rules.white_price(1000, 24)
    assert white == pytest.approx((math.log(1000) + 2 * math.log(25)) / 1000)
    assert [rules.free_run_price(white, length) for length in (1, 3, 1e4)] == pytest.approx([white, 2 * white, 0.1])
    assert rules.free_run_price(rules.white_price(10**6, 24), 1) == 0.003
    assert rules.price_among([finalist(1, 2.0, correlation_length=50), finalist(5, 1.0)], white) == white


def test_outliers_and_fragility_decide_who_may_stand():
    sound, spiky, runaway = finalist(1, 0.3), finalist(2, 0.3), finalist(3, 0.3)
    near, far = finalist(4, 0.11, fragile=True), finalist(5, 0.09, fragile=True)
    harms = {sound: 0.0, spiky: 0.16, runaway: math.inf}
    kept = rules.admissible([sound, spiky, runaway, near, far], harms.get)
    assert kept == [sound, replace(spiky, held_out_error=0.5), far]


@pytest.mark.parametrize(("one_step_error", "is_excused"), [(0.2, True), (0.4, False)])
def test_a_law_is_excused_only_if_it_predicts_better_than_any_free_run(one_step_error, is_excused):
    law = finalist(4, 0.5, looks_like_law=True, fragile=True, one_step_error=one_step_error)
    assert (law in rules.admissible([finalist(1, 0.3), law], lambda each: 0.0)) == is_excused


def test_outputs_that_only_copy_each_other_lose_to_one_that_reads_the_input():
    def group(own, other):
        law = finalist(2, 0.1, term(0.5, (own, 1)), term(1.0, ("u", 1)), output=own)
        return [law, finalist(1, 0.01, term(1.0, (other, 1)), output=own)]

    groups = group("a", "b"), group("b", "a")
    assert chosen(*groups) == tuple(law for law, _ in groups)
    with pytest.raises(IslandsError, match="stay bounded together"):
        chosen(*([finalist(1, 0.1, term(2.0, (other, 1)), output=own)] for own, other in ("ab", "ba")))


def test_a_front_has_the_chosen_one_and_those_that_beat_all_simpler_ones():
    first, dominated, chosen_one, last = finalist(1, 1.0), finalist(2, 1.1), finalist(3, 1.2), finalist(4, 0.9)
    assert rules.front_of([last, dominated, chosen_one, first], chosen_one) == [first, chosen_one, last]


def test_a_run_from_the_model_s_own_start_counts_only_if_it_goes_far_wrong():
    assert [rules.with_default_run(finalist(1, 1.0), error).held_out_error for error in (2.9, 40)] == [1.0, 40]
