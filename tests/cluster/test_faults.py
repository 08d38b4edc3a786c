"""Whatever happens to a cluster, the run's files are those of an unbroken run in process."""

import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from islands import PLANTS, FitSettings, Job, identify
from islands.cli.main import run
from islands.io.csv_writer import write_csv
from tests.cluster.nodes import actors_of

RECORD = PLANTS["D"].record(200, seed=0)
SETTINGS = {"ny": 2, "nu": 2, "generations": 600, "effort": 0.3, "islands": 4, "population": 50}
RESULTS = ("model.json", "front.parquet", "history.parquet", "migrations.parquet")


def results(folder):
    return [(folder / name).read_bytes() for name in RESULTS]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    identify(Job([RECORD], ["u"], ["y"], FitSettings(workers=1, **SETTINGS)), folder)
    return results(folder)


def until(condition):
    """For a script that takes one step an epoch."""
    while not condition():
        time.sleep(0.2)
        yield


def test_actors_and_nodes_die_stall_and_join(nodes, unbroken, tmp_path, caplog):
    first, second = nodes.resize(2)

    def count(word):
        return sum(word in message for message in caplog.messages)

    def mishaps():
        yield from until(lambda: actors_of(first) and actors_of(second))
        yield from (None for _ in range(3))
        (victim,) = actors_of(first)
        victim.kill()
        yield from until(lambda: count("died") and actors_of(first) not in ([], [victim]))
        third = nodes.add()
        yield from until(lambda: actors_of(third))
        nodes.remove(second)
        yield from until(lambda: count("died") > 1)
        # Nothing answers and nothing is refused, as when a link is cut.
        for process in [first, *first.children(recursive=True)]:
            process.suspend()
        yield from until(lambda: count("stalled"))
        nodes.remove(first)

    script = mishaps()
    settings = FitSettings(address=nodes.address, patience=3, **SETTINGS)
    identify(Job([RECORD], ["u"], ["y"], settings), tmp_path, lambda *_: next(script, None))
    assert next(script, "done") == "done", caplog.messages
    assert results(tmp_path) == unbroken


def test_the_driver_is_killed_and_then_the_head_is_lost(nodes, unbroken, tmp_path):
    (raylet,) = nodes.resize(1)
    write_csv(tmp_path / "d.csv", RECORD.signals)
    out, flags = tmp_path / "run", [f"--{name}={value}" for name, value in SETTINGS.items()]

    def start(*arguments):
        command = [sys.executable, "-m", "islands", *arguments, "--address", nodes.address, "--patience", "2"]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert any("generation" in line for line in process.stderr)
        return process

    with start("fit", tmp_path / "d.csv", "--inputs=u", "--outputs=y", *flags, "--out", out) as driver:
        actors = actors_of(raylet)
        driver.kill()
    assert actors and not psutil.wait_procs(actors, timeout=20)[1]

    with start("resume", out) as driver:
        while not actors_of(raylet):
            time.sleep(0.1)
        (gcs,) = (process for process in nodes.processes() if process.name() == "gcs_server")
        os.kill(gcs.pid, signal.SIGKILL)
        assert driver.wait(30) == 1
        assert driver.stderr.read().splitlines()[-1].startswith(f"error: the Ray head at {nodes.address} is lost")

    assert run(["resume", str(out), "--workers", "1"]) == 0
    assert results(out) == unbroken
