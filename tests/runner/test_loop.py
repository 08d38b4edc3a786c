import math
import weakref
from types import SimpleNamespace

import pytest

from islands.core.errors import InputError, IslandsError
from islands.core.search import Epoch
from islands.runner import loop
from islands.runner.backends import open_backend
from islands.runner.ledger import HistoryRow
from islands.runner.loop import run_search
from islands.runner.settings import RunSettings
from tests.runner.toys import MARK, Failing, Marked, Scripted, TwoWells, outcome

IMPROVING = Scripted(lambda generation: (1 / (1 + generation), 1.0))
STALLING_AT_30 = Scripted(lambda generation: (1 / (1 + min(generation, 30)), 1.0))


def run(search, on_epoch=None, **values):
    with open_backend(1) as backend:
        return run_search(search, RunSettings(**values), backend, on_epoch)


@pytest.mark.parametrize(
    ("search", "values", "generations", "reason"),
    [
        (IMPROVING, {}, 300, "generations"),
        (IMPROVING, {"max_generations": 25}, 25, "generations"),
        (STALLING_AT_30, {}, 130, "stagnation"),
        (STALLING_AT_30, {"stagnation": 11}, 50, "stagnation"),
        (STALLING_AT_30, {"generations": 333}, 333, "generations"),
        (IMPROVING, {"target_error": 1 / 21}, 20, "target"),
        (IMPROVING, {"target_error": 1 / 21, "generations": 50}, 20, "target"),
        (IMPROVING, {"target_error": 1}, 0, "target"),
    ],
)
def test_reasons_to_stop(search, values, generations, reason):
    result = run(search, **values)
    assert (result.generations, result.stopped_by) == (generations, reason)


def test_the_time_limit_is_checked_between_epochs(monkeypatch):
    epochs = []
    monkeypatch.setattr(loop, "time", SimpleNamespace(monotonic=lambda: 100.0 + len(epochs)))
    result = run(IMPROVING, epochs.append, time_limit=3.5)
    assert (result.generations, result.stopped_by) == (30, "time")


def test_history_and_progress_follow_the_epochs():
    seen = []
    result = run(IMPROVING, seen.append, islands=2, generations=7, migration_interval=3)
    assert result.history == [HistoryRow(g, i, 1, 1 / (1 + g)) for g in (0, 3, 6, 7) for i in (0, 1)]
    assert [(p.generation, p.generation_limit, p.archive[0].genome) for p in seen] == [
        (generation, 7, generation) for generation in (0, 3, 6, 7)
    ]
    assert [row.generation for row in result.migrations] == [3, 3, 6, 6]


def test_the_search_is_told_its_epoch():
    epochs = []

    class Listening(Marked):
        def advance(self, state, epoch, arrivals):
            epochs.append(epoch)
            return state

    run(Listening(), seed=9, islands=2, generations=12, replace="random")
    assert epochs == [Epoch(9, island, *span, "random") for span in [(0, 10), (10, 12)] for island in (0, 1)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"topology": "ring"}, {0: 0, 1: 5, 2: 10, 3: 15}),
        ({"topology": "full"}, {0: 0, 1: 5, 2: 5, 3: 5}),
        ({"topology": "star"}, {0: 0, 1: 5, 2: 5, 3: 5}),
        ({"topology": "none"}, {0: 0, 1: None, 2: None, 3: None}),
        ({"edges": "0>3,3>1,2>0"}, {0: 0, 1: 10, 2: None, 3: 5}),
    ],
)
def test_a_marked_candidate_spreads_along_the_edges_and_is_logged(values, expected):
    result = run(Marked(), generations=20, migration_interval=5, migrants=1, emigrants="best", **values)
    assert Marked.arrival_generations(result) == expected
    logged = {row.destination: row.generation for row in reversed(result.migrations) if row.key == MARK}
    assert {island: logged.get(island) for island in (1, 2, 3)} | {0: 0} == expected


def test_the_seed_decides_the_result():
    first, again, other = (outcome(run(TwoWells(), seed=seed, generations=30)) for seed in (1, 1, 2))
    assert first == again != other


def test_the_archive_finds_both_wells_within_its_bound():
    archive = run(TwoWells(2), archive_size=4).archive
    assert len(archive) == 4
    assert (archive[0].objectives, archive[-1].objectives) == ((0, 12), (12, 0))


def test_empty_fronts_are_allowed():
    class Barren(Marked):
        def front(self, state):
            return []

    result = run(Barren(), islands=2, target_error=1)
    assert (result.archive, result.stopped_by, result.history[0].best_error) == ((), "generations", math.inf)


def test_a_non_finite_objective_stops_the_run():
    with pytest.raises(IslandsError, match="must be finite"):
        run(Scripted(lambda generation: (math.nan if generation else 1.0, 1.0)))


def test_an_error_in_the_search_is_located():
    with pytest.raises(IslandsError, match="island 1 in generations 11 to 20: ZeroDivisionError") as failure:
        run(Failing())
    assert isinstance(failure.value.__cause__, ZeroDivisionError)
    with pytest.raises(InputError, match=r"^too few rows$"):
        run(Failing(how="input"))


def test_a_long_run_keeps_only_the_latest_states():
    alive, most = weakref.WeakSet(), []

    class State:
        pass

    class Counting(Scripted):
        def advance(self, state, epoch, arrivals):
            alive.add(state := State())
            return state

        def front(self, state):
            return []

    run(Counting(None), lambda progress: most.append(len(alive)), generations=5000)
    assert 4 <= max(most) <= 8


def test_no_workers_is_refused():
    with pytest.raises(InputError, match="workers = 0"), open_backend(0):
        pass
