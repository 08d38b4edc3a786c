"""Runs on real Ray. The tests share one back end, as the searches of one fit do."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

from islands import Candidate, optimise
from islands.core.errors import InputError, IslandsError
from islands.runner.backends import open_backend
from islands.runner.checkpoint import Checkpoint
from islands.runner.loop import run_search
from islands.runner.ray_backend.worker import Worker
from islands.runner.settings import RunSettings
from islands.runner.tasks import Task
from tests.runner.toys import MARK, Counter, Failing, Marked, Probe, TwoWells, outcome

PATIENCE = 2


@pytest.fixture(scope="module")
def backend():
    with open_backend(3, patience=PATIENCE) as backend:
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


def test_the_same_workers_serve_every_run(backend):
    def slow_pid():
        time.sleep(0.05)
        return os.getpid()

    while backend.workers < 3:
        probe(backend, slow_pid, 6)
    hosts = set(probe(backend, slow_pid, 6))
    assert len(hosts) == 3 and os.getpid() not in hosts
    assert set(probe(backend, slow_pid, 3)) == hosts


def test_the_search_is_sent_to_each_worker_once_and_states_stay_there(backend, tmp_path):
    log = tmp_path / "unpickled"

    def note(kind):
        with log.open("a") as file:
            print(kind, os.getpid(), file=file)

    class State:
        def __reduce__(self):
            return note, ("state",)

    class Counted(Probe):
        def __setstate__(self, state):
            note("search")

        def start(self, seed, island):
            return State()

        def front(self, state):
            return []

    run_search(Counted(None), RunSettings(islands=3, generations=500), backend)
    lines = [line for line in log.read_text().splitlines() if line.startswith("search")]
    assert 0 < len(lines) == len(set(lines))
    assert log.read_text().count("state") < 10


def test_workers_that_die_or_stall_now_and_then_change_nothing(backend, tmp_path, caplog):
    class Unlucky(TwoWells):
        def advance(self, state, epoch, arrivals):
            mishap = {(1, 10): signal.SIGKILL, (3, 30): signal.SIGSTOP}.get((epoch.island, epoch.start))
            if mishap and not (tmp_path / mishap.name).exists():
                (tmp_path / mishap.name).write_text(str(os.getpid()))
                os.kill(os.getpid(), mishap)
            return super().advance(state, epoch, arrivals)

    settings = RunSettings(generations=50)
    assert outcome(run_search(Unlucky(), settings, backend)) == outcome(optimise(TwoWells(), settings))
    died, stalled = caplog.messages
    assert "died" in died and "stalled" in stalled
    with suppress(psutil.NoSuchProcess):
        psutil.Process(int((tmp_path / "SIGSTOP").read_text())).wait(20)


def test_long_work_is_no_stall_but_a_long_wait_is(backend, tmp_path, caplog):
    def compute():
        """For twice the patience, in one call that lets no other thread run."""
        began = time.perf_counter()
        sum(range(10**7))
        sum(range(int(2 * PATIENCE / (time.perf_counter() - began) * 10**7)))

    def wait_once():
        if not (tmp_path / "waited").exists():
            (tmp_path / "waited").touch()
            time.sleep(60)

    run_search(Probe(compute), RunSettings(islands=1, target_error=0), backend)
    assert caplog.messages == []
    probe(backend, wait_once, 1)
    assert "stalled" in caplog.text


def test_the_cost_of_a_pulse_is_no_sign_of_work(monkeypatch):
    def costly(pid):
        until = time.thread_time() + 0.05
        while time.thread_time() < until:
            pass
        return time.thread_time()

    monkeypatch.setattr("islands.runner.ray_backend.worker.cpu_seconds", costly)
    worker = Worker({})
    assert [worker.pulse() for _ in range(3)][1:] == [False, False]


def test_tasks_that_turn_out_long_do_not_hold_their_batch_back(backend):
    class Naps:
        def run(self, seconds, memory):
            time.sleep(seconds)
            return seconds, None

    service = backend.add(Naps())
    for naps in ([0] * 99, [1.05, 1.05, *[0] * 50]):
        backend.submit([Task(service, (len(naps), place), nap) for place, nap in enumerate(naps)])
        answers = []
        while sum(map(len, answers)) < len(naps):
            answers.append([each.order[1] for each in backend.collect()])
        assert sorted(place for answer in answers for place in answer) == list(range(len(naps)))
    backend.remove(service)
    assert not any({0, 1} <= set(answer) for answer in answers)


def test_a_function_from_a_notebook_runs_on_the_workers(backend):
    cell = {"__name__": "__main__"}  # as in a notebook, it has no file and can't be imported
    exec("import os\nGAIN = 7\ndef look():\n    return GAIN, os.getpid()", cell)
    ((gain, pid),) = probe(backend, cell["look"], 1)
    assert gain == 7 and pid != os.getpid()


def test_workers_are_single_threaded(backend):
    def threads():
        import numba

        return numba.config.NUMBA_NUM_THREADS, os.environ["OPENBLAS_NUM_THREADS"]

    assert probe(backend, threads, 1) == [(1, "1")]


def test_workers_search_the_import_path_in_our_order(backend):
    ours = list(dict.fromkeys(os.path.realpath(entry) for entry in sys.path if "/ray/" not in entry))  # it adds its own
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
        (Failing(how="death"), IslandsError, "4 workers in turn died on the same work"),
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


def test_states_travel_only_for_a_checkpoint_and_are_rebuilt_after_a_loss(backend, tmp_path):
    class Counting:
        def start(self, seed, island):
            return Counter(0, tmp_path / "sent")

        def advance(self, state, epoch, arrivals):
            if epoch.start == 150 and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return Counter(state.count + 1, state.log)

        def front(self, state):
            return [Candidate(b"", (-state.count, 0.0), None)]

    settings = RunSettings(islands=1, generations=200)
    assert [row.best_error for row in run_search(Counting(), settings, backend).history] == list(range(0, -21, -1))
    assert (tmp_path / "died").exists() and not (tmp_path / "sent").exists()
    run_search(Counting(), settings, backend, checkpoint=Checkpoint(tmp_path, "search", ""))
    assert {"0", "20"} <= set((tmp_path / "sent").read_text().split()) < set(map(str, range(21)))


def test_a_closed_back_end_says_so():
    with open_backend(2) as closed:
        pass
    with pytest.raises(IslandsError, match="closed"):
        run_search(TwoWells(), RunSettings(), closed)
