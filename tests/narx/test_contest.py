"""Which finalists may be chosen, on models whose faults are planted."""

import numpy as np
import pytest
from scipy.signal import lfilter

from islands import Equation, Record
from islands.core.training import Training
from islands.families.narx.contest import Contest
from islands.fitting.choice.rules import Finalist
from tests.narx.builders import term

U = np.random.default_rng(0).uniform(-1, 1, 400)


def winners(y, *finalists):
    training = Training.from_records([Record({"u": U, "y": y})], ["u"], ["y"]).with_history(1)
    return Contest(training, "y", 0.01, None).winners(list(finalists), []).finalists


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
