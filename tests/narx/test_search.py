import pickle

import numpy as np
import pytest

from islands import InputError, Record
from islands.core.search import Candidate, Epoch
from islands.core.training import Training
from islands.families.narx.genome import Genome
from islands.families.narx.search import NarxSearch
from tests.narx import naive
from tests.narx.builders import regression_of, space_of, structure_in


def search_on(**settings):
    return NarxSearch(space_of(**{"refine": False} | settings))


def summary(search, state):
    return [(each.key, each.objectives) for each in search.front(state)]


def evolved(search, *stops):
    state = search.start(5, 0)
    for start, stop in zip((0, *stops), stops, strict=False):
        state = search.advance(state, Epoch(5, 0, start, stop), [])
    return state


@pytest.mark.parametrize("refine", [False, True])
def test_the_result_depends_on_neither_epoch_lengths_nor_caches(refine):
    search = search_on(refine=refine, factors=None)
    whole = summary(search, evolved(search, 20))
    assert summary(search, evolved(search, 3, 10, 20)) == whole
    fresh = pickle.loads(pickle.dumps(search))
    assert summary(fresh, fresh.advance(evolved(search, 7), Epoch(5, 0, 7, 20), [])) == whole


def test_a_window_of_the_rows_never_joins_two_records():
    records = [Record({"u": np.zeros(700), "y": np.arange(700.0)}) for _ in range(3)]
    assert all(
        (np.diff(each.signals["y"]) == 1).all()
        for each in Training.from_records(records, ["u"], ["y"]).sample(1000, "y").records
    )


def test_advancing_leaves_the_given_state_alone():
    search = search_on(refine=True)
    state = search.start(0, 0)
    before = pickle.dumps(state)
    search.advance(state, Epoch(0, 0, 0, 10), search.front(state))
    assert pickle.dumps(state) == before


def test_the_first_population_is_distinct():
    search = search_on(population=50)
    population = search.start(0, 0).population.members
    assert len({structure_in(search.space.alphabet, population, row) for row in range(50)}) == 50


@pytest.mark.parametrize(
    "switch",
    [
        {"complexity": "terms"},
        {"niching": "fixed"},
        {"clustering": False},
        {"crossover": "plain"},
        {"mutation": "exponents"},
        {"mutation": "terminals"},
    ],
    ids=str,
)
def test_each_switch_changes_the_course_of_the_search(switch):
    default, switched = (evolved(search_on(**each), 15).population.members.terms for each in ({}, switch))
    assert not np.array_equal(default, switched)


@pytest.mark.parametrize("replace", ["worst", "random"])
def test_an_arrival_joins_the_population_and_the_elites(replace):
    search = search_on(population=4, nu=9, ny=9)
    true = frozenset({(2,), (11,), (2, 2), (2, 2, 2)})
    terms = np.array(sorted(map(search.space.alphabet.pack, true)))
    arrival = Candidate(b"", (0.0, 0.0), Genome(0, terms, np.zeros(4)))
    state = search.advance(search.start(0, 0), Epoch(0, 0, 0, 0, replace), [arrival])
    assert true in {structure_in(search.space.alphabet, state.population.members, row) for row in range(4)}
    best = min(search.front(state), key=lambda each: each.objectives)
    data, size = regression_of(search.space), search.space.frames[0].output_size
    assert best.objectives[0] == pytest.approx(size * (naive.least_squares(data, true)[1] / data.rows) ** 0.5)


def test_no_history_crosses_a_gap_or_a_join():
    u = np.arange(30.0)
    u[14] = np.nan
    records = [Record({"u": u, "y": np.arange(30.0)}), Record({"u": [1, 2, 3, 4], "y": [50, 51, 52, 53]})]
    training = Training.from_records(records, ["u"], ["y"]).with_history(3)
    assert list(training.signals[1, training.fitted]) == [*range(3, 14), *range(18, 30), 53]


def test_a_sample_of_a_long_record_holds_its_rare_event_and_true_histories():
    y = np.zeros(50_000)
    y[31_234] = 1
    training = Training.from_records([Record({"u": np.arange(50_000), "y": y})], ["u"], ["y"]).with_history(5)
    sample = training.sample(1000, "y")
    rows = np.flatnonzero(sample.fitted)
    assert len(rows) == 1000 and sample.signals[1, rows].max() == 1
    assert (sample.signals[0, rows] - sample.signals[0, rows - 5] == 5).all()


def test_a_slow_output_is_sampled_in_one_piece():
    for period, pieces in ((50.5, 4), (5000, 1)):
        record = Record({"u": np.arange(50_000), "y": np.sin(np.arange(50_000) * 2 * np.pi / period)})
        assert len(Training.from_records([record], ["u"], ["y"]).with_history(5).sample(1000, "y").spans) == pieces


def test_a_term_space_too_large_to_pack_is_refused():
    with pytest.raises(InputError, match="lower --degree to 9"):
        search_on(nu=40, ny=40, degree=10)
