"""Levenberg-Marquardt on a problem that is no model, in plain Python and compiled."""

from typing import NamedTuple

import numba
import numpy as np
import pytest

from islands.fitting.marquardt import Stopping, levenberg_marquardt


class Valley(NamedTuple):
    """Rosenbrock's, whose minimum is at (1, 1)."""

    steepness: float

    def error(self, at, give_up):
        return (self.steepness * (at[1] - at[0] ** 2)) ** 2 + (1 - at[0]) ** 2

    def normal_matrix(self, at):
        first = (2 * self.steepness * at[0], -self.steepness, self.steepness * (at[1] - at[0] ** 2))
        second, normal = (1.0, 0.0, 1 - at[0]), np.empty((3, 3))
        for i in range(3):
            for j in range(3):
                normal[i, j] = first[i] * first[j] + second[i] * second[j]
        return normal


def minimum(held=(0.0, 0.0), solver=levenberg_marquardt, **stopping):
    return solver(Valley(10.0), np.array([-1.2, 1.0]), np.array(held), Stopping(**{"iterations": 100} | stopping))


@pytest.mark.parametrize("solver", [levenberg_marquardt, numba.njit(levenberg_marquardt)], ids=["Python", "compiled"])
def test_it_follows_a_bent_valley_to_the_minimum(solver):
    assert minimum(solver=solver)[0] == pytest.approx([1, 1])


def test_a_held_combination_stays():
    parameters, error = minimum(held=(1.0, 0.0))
    assert parameters == pytest.approx([-1.2, 1.44]) and error == pytest.approx(2.2**2)


def test_it_stops_at_an_error_that_is_enough():
    assert 1e-3 < minimum(enough=1.0)[1] < 1.0
