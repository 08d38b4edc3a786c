"""Runs on real Ray. The tests share one back end, as the searches of one fit do."""

import os
import sys
import threading

import numpy as np
import pytest

from islands.core.errors import InputError, IslandsError
from islands.runner.backends import open_backend
from islands.runner.loop import run_search
from islands.runner.settings import RunSettings
from tests.runner.toys import MARK, Failing, Marked, Probe, TwoWells, outcome


@pytest.fixture(scope="module")
def backend():
    with open_backend(3) as backend:
        yield backend


def probe(backend, look, islands):
    result = run_search(Probe(look), RunSettings(islands=islands, generations=30), backend)
    return [candidate.genome for candidate in result.archive]


@pytest.mark.parametrize(
    "values",
    [
        {"islands": 1},
        {"islands": 7, "topology": "random", "archive_size": 5},
        {"islands": 2, "emigrants": "spread", "migrants": 3},
        {"islands": 40, "topology": "star", "generations": 13, "migration_interval": 4},
    ],
)
def test_ray_gives_the_in_process_result(backend, values):
    settings = RunSettings(seed=5, stagnation=20, **values)
    with open_backend(1) as in_process:
        expected = outcome(run_search(TwoWells(), settings, in_process))
    assert outcome(run_search(TwoWells(), settings, backend)) == expected


def test_a_marked_candidate_crosses_workers_on_time_and_is_logged(backend):
    settings = RunSettings(edges="0>3,3>1,2>0", generations=30, migrants=1, emigrants="best")
    result = run_search(Marked(), settings, backend)
    assert Marked.arrival_generations(result) == {0: 0, 1: 20, 2: None, 3: 10}
    logged = [(row.generation, row.source, row.destination) for row in result.migrations if row.key == MARK]
    assert logged == [(10, 0, 3), (20, 0, 3), (20, 3, 1)]


def test_the_same_workers_share_the_islands_of_every_run(backend):
    hosts = probe(backend, os.getpid, 6)
    assert sorted(hosts.count(host) for host in set(hosts)) == [2, 2, 2]
    assert os.getpid() not in hosts
    assert set(probe(backend, os.getpid, 3)) == set(hosts)


def test_the_search_is_sent_to_each_worker_once(backend, tmp_path):
    log = tmp_path / "unpickled"

    class Counted(TwoWells):
        def __setstate__(self, state):
            with log.open("a") as file:
                file.write("x")

    run_search(Counted(), RunSettings(islands=6, generations=50), backend)
    assert log.read_text() == "xxx"


def test_workers_are_single_threaded(backend):
    def threads():
        import numba

        return numba.config.NUMBA_NUM_THREADS, os.environ["OPENBLAS_NUM_THREADS"]

    assert probe(backend, threads, 1) == [(1, "1")]


def test_workers_search_the_import_path_in_our_order(backend):
    ours = list(dict.fromkeys(os.path.realpath(entry) for entry in sys.path))
    (theirs,) = probe(backend, lambda: list(dict.fromkeys(sys.path)), 1)
    shared = [entry for entry in theirs if entry in ours]
    assert len(shared) > 2
    assert shared == [entry for entry in ours if entry in theirs]


def test_large_states_come_back_whole(backend):
    (genome,) = probe(backend, lambda: np.arange(100_000), 1)
    assert np.array_equal(genome, np.arange(100_000))


@pytest.mark.parametrize(
    ("search", "kind", "message"),
    [
        (Failing(how="input"), InputError, r"^too few rows$"),
        (Failing(), IslandsError, r"island 1 in generations 11 to 20: ZeroDivisionError: no luck$"),
        (Failing(how="death"), IslandsError, "a worker process died"),
        (Probe(threading.Lock()), IslandsError, "cannot be pickled"),
    ],
)
def test_a_failure_is_one_line_and_the_back_end_serves_on(backend, search, kind, message, capfd):
    with pytest.raises(IslandsError, match=message) as failure:
        run_search(search, RunSettings(islands=2), backend)
    assert type(failure.value) is kind
    assert "\n" not in str(failure.value)
    assert run_search(TwoWells(), RunSettings(islands=2, generations=3), backend).generations == 3
    assert capfd.readouterr() == ("", "")


def test_start_up_has_a_timeout(backend, monkeypatch):
    monkeypatch.setattr("islands.runner.ray_backend.actors.START_TIMEOUT_SECONDS", 0.001)
    with open_backend(2) as second, pytest.raises(IslandsError, match="did not start within"):
        run_search(TwoWells(), RunSettings(), second)


def test_a_ray_that_is_up_is_used_and_left_up(backend):
    def job():
        import ray

        return ray.get_runtime_context().gcs_address, os.environ["NUMBA_NUM_THREADS"]

    with open_backend(2) as second:
        seen = probe(second, job, 1)
    assert probe(backend, job, 1) == seen
    with pytest.raises(IslandsError, match="closed"):
        probe(second, job, 1)
