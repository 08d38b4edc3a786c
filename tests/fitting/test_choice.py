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


@pytest.mark.parametrize(
    ("rival_error", "figures", "likelihood_wins"),
    [
        (0.999, {}, True),
        (0.95, {}, False),
        (0.7, {"free_run_length": 100}, True),
        (0.4, {"free_run_length": 300}, True),
        (0.3, {"free_run_length": 300}, False),
        (1.5, {"leaves_only_noise": False}, False),
        (0.1, {"stability": "unstable", "prediction_error": 0.01}, True),
        (0.1, {"stability": "unstable", "prediction_error": 0.09}, False),
    ],
)
def test_the_likeliest_model_wins_unless_it_leaves_more_than_noise_or_loses_by_more_than_chance(
    rival_error, figures, likelihood_wins
):
    plain, likely = [finalist(4, rival_error)], [finalist(4, 1.0, **{"leaves_only_noise": True} | figures)]
    assert rules.contest(plain, likely, 0.01) is (likely if likelihood_wins else plain)


def test_the_price_rises_with_the_residual_s_correlation_between_its_limits():
    white = rules.white_price(1000, 24)
    assert white == pytest.approx((math.log(1000) + 2 * math.log(25)) / 1000)
    assert [rules.free_run_price(white, length) for length in (1, 3, 1e4)] == pytest.approx([white, 2 * white, 0.1])
    assert rules.free_run_price(rules.white_price(10**6, 24), 1) == 0.003
    assert rules.price_among([finalist(1, 2.0, correlation_length=50), finalist(5, 1.0)], white) == white


def test_an_unstable_model_may_stand_only_if_it_leaves_nothing_but_noise():
    stable, unsound = finalist(1, 0.3), finalist(2, 0.1, stability="unstable")
    true = finalist(3, 0.1, stability="chaotic", leaves_only_noise=True)
    assert rules.admissible([stable, unsound, true]) == [stable, true]


def test_the_final_prediction_error_is_what_a_regression_makes_on_new_rows():
    generator, estimates, actual = np.random.default_rng(0), [], []
    for _ in range(400):
        matrix, (seen, new) = generator.normal(size=(40, 8)), generator.normal(size=(2, 40))
        fitted = matrix @ np.linalg.lstsq(matrix, seen)[0]
        estimates.append(rules.on_new_rows(np.sqrt(np.mean((seen - fitted) ** 2)), 40, 8) ** 2)
        actual.append(np.mean((new - fitted) ** 2))
    assert np.mean(estimates) == pytest.approx(np.mean(actual), rel=0.04)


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


def test_another_free_run_can_only_count_against_a_finalist():
    assert [rules.charged(finalist(1, 1.0), error).held_out_error for error in (0.5, 40)] == [1.0, 40]
