import math
import threading
from functools import cached_property

import numpy as np
import pytest

from islands import Candidate, InputError, check_search
from islands.families.narx.search import LIKELIHOODS, NarxSearch
from tests.narx.builders import space_of
from tests.runner.test_checkpoint import SEARCHES
from tests.runner.toys import Scripted, TwoWells


class Unseeded(TwoWells):
    def start(self, seed, island):
        return np.random.default_rng().integers(-30, 30, (8, 3))


class Erratic(TwoWells):
    def advance(self, state, epoch, arrivals):
        return state + np.random.default_rng().integers(0, 99, state.shape)


class InPlace(TwoWells):
    def advance(self, state, epoch, arrivals):
        state += 1
        return state


class Inhospitable(TwoWells):
    def advance(self, state, epoch, arrivals):
        for arrival in arrivals:
            arrival.genome[:] = 0
        return state


class Remembering(TwoWells):
    def advance(self, state, epoch, arrivals):
        return state + vars(self).setdefault("first_start", epoch.start)


class Locked(TwoWells):
    def start(self, seed, island):
        return threading.Lock()

    def front(self, state):
        return [Candidate(b"", (0, 0), None)]


@pytest.mark.parametrize(
    ("search", "breach"),
    [
        (Unseeded(), "start gives another state"),
        (Erratic(), "advance gives another state"),
        (InPlace(), "changes the state"),
        (Inhospitable(), "changes its arrivals"),
        (Remembering(), "a fresh copy"),
        (Locked(), "must pickle"),
        (Scripted(threading.Lock()), "cannot be copied"),
        (Scripted(lambda generation: (1.0,)), "2 or more"),
        (Scripted(lambda generation: (1.0, math.nan)), "finite"),
    ],
)
def test_each_breach_is_named(search, breach):
    with pytest.raises(InputError, match=breach):
        check_search(search)


def test_the_built_in_searches_keep_the_contract():
    space = space_of(survey=True)
    for search in (*SEARCHES.values(), NarxSearch(space), NarxSearch(space, LIKELIHOODS)):
        assert check_search(search, generations=5) is None


class Genome:
    def __init__(self):
        self.size = 3

    @cached_property
    def square(self):
        return self.size**2


class Measuring(TwoWells):
    def __init__(self, grows):
        self.grows = grows

    def front(self, state):
        return [Candidate(b"", (0, 0), Genome())]

    def advance(self, state, epoch, arrivals):
        for arrival in arrivals:
            arrival.genome.size += arrival.genome.square * self.grows
        return state


def test_filling_a_genome_s_cache_is_no_change_to_it():
    assert check_search(Measuring(grows=False)) is None
    with pytest.raises(InputError, match="changes its arrivals"):
        check_search(Measuring(grows=True))
