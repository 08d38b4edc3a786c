"""What added cores give: whole commands on two workers against one, a first run, memory, and the driver's limit."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from harness import run_commands
from hidden_plants import records
from scipy.signal import lfilter
from two_hosts import enter_own_network

from islands import Candidate, Epoch, RunSettings, write_csv
from islands.core.training import Training
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.search import NarxSearch
from islands.families.narx.search_space import prepare
from islands.families.narx.settings import NarxSettings
from islands.runner import private_pool
from islands.runner.backends import open_backend
from islands.runner.loop import run_search
from islands.runner.topology import GROUP

ACTOR_BYTES = 300 * 2**20
SETTLING_EPOCHS = 10  # in which the actors unpack the search
STUDY = """
repeats = 3000
generations = 10
common = { preset = "paper", ny = 2, nu = 2, population = 20, keep_cells = true }
problems.D = { plant = "D", rows = 200, test_rows = 200 }
"""


def fit_command(folder: Path, rows: int, *flags: str) -> list[Any]:
    write_csv(file := folder / f"{rows}.csv", records("cascade", 0, rows)[0].signals)
    return ["fit", file, "--inputs=u", "--outputs=y", *flags]


def compare(label: str, command: list[Any], folder: Path, other: list[str], order: str = "1221") -> None:
    """In this order, a drift in the machine's speed favours neither."""
    seconds: dict[str, list[float]] = {"1": [], "2": []}
    for side in order:
        flags = other if side == "2" else ["--workers=1"]
        seconds[side].append(run_commands([*command, *flags, "--out", tempfile.mkdtemp(dir=folder)]))
    one, two = map(statistics.mean, seconds.values())
    print(f"{label}: {one:.1f} s in process, {two:.1f} s otherwise; {one / two:.2f} times as fast", flush=True)


def short_fits(folder: Path) -> None:
    for rows in (1000, 500):
        compare(f"{rows} rows, left to the default", fit_command(folder, rows), folder, [])


def long_fit(folder: Path) -> None:
    compare("6,000 rows, 2 workers", fit_command(folder, 6000, "--generations=300"), folder, ["--workers=2"], "12")


def study(folder: Path) -> None:
    (file := folder / "study.toml").write_text(STUDY)
    compare("A study of 3,000 short runs, 2 workers", ["study", file], folder, ["--workers=2"], "12")


def first_run(folder: Path, python_path: str = "") -> None:
    environment = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder), "PYTHONPATH": python_path}
    seconds = []
    for _ in range(2):
        command = [
            sys.executable,
            "-P",
            "-m",
            "islands",
            *fit_command(folder, 500),
            "--out",
            tempfile.mkdtemp(dir=folder),
        ]
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=environment)
        seconds.append(time.perf_counter() - began)
    print(f"The first run of {python_path or 'this version'} takes {seconds[0] - seconds[1]:.1f} s more than the next")


def many_outputs(folder: Path) -> None:
    random, peak = np.random.default_rng(0), 0
    u = random.normal(size=1000)
    outputs = {
        f"y{n}": lfilter([0, 1], [1, -0.3 - n / 50], np.tanh(u)) + random.normal(0, 0.02, 1000) for n in range(30)
    }
    write_csv(file := folder / "wide.csv", {"u": u} | outputs)
    flags = ["--inputs=u", f"--outputs={','.join(outputs)}", "--generations=20", "--out", folder / "wide"]
    with psutil.Popen(
        [sys.executable, "-m", "islands", "fit", file, *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as driver:
        while driver.poll() is None:
            peak = max(peak, sum(map(own_memory, [driver, *driver.children(recursive=True)])))
            time.sleep(1)
    print(f"30 outputs: status {driver.returncode}, at most {peak / 1e9:.2f} GB in all processes together")


def own_memory(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().pss
    except psutil.Error:
        return 0


@dataclass
class Replay:
    """Hands out a real search's states and elites. It sleeps for each epoch's real seconds, times the `pace`."""

    epochs: list[list[tuple[Any, float, list[list[Candidate[Any]]]]]]
    pace: float = 0.0

    def start(self, seed: int, island: int) -> tuple[int, int, Any]:
        return 0, island % GROUP, self.epochs[0][island % GROUP][0]

    def advance(self, state: tuple[int, int, Any], epoch: Epoch, arrivals: object) -> tuple[int, int, Any]:
        place, island = (state[0] + 1) % len(self.epochs), state[1]
        time.sleep(self.pace * self.epochs[place][island][1])
        return place, island, self.epochs[place][island][0]

    def front(self, state: tuple[int, int, Any]) -> list[Candidate[Any]]:
        return self.epochs[state[0]][state[1]][2][0]

    def travellers(self, state: tuple[int, int, Any], front: object) -> list[Candidate[Any]]:
        return self.epochs[state[0]][state[1]][2][1]

    def leaders(self, state: tuple[int, int, Any], front: object) -> list[Candidate[Any]]:
        return self.epochs[state[0]][state[1]][2][2]


def recorded(rows: int, count: int = 10) -> tuple[Replay, float]:
    """Some epochs of a default group, with the mean seconds of one."""
    training, (space,) = prepare(Training.from_records([records("cascade", 0, rows)[0]], ["u"], ["y"]), NarxSettings())
    search = NarxSearch(space, hidden=HiddenSpace(training, [space.survey], space.settings))
    search.advance(search.start(1, 0), Epoch(1, 0, 0, 20), ())  # loads the compiled code
    states, sent, epochs = [search.start(0, island) for island in range(GROUP)], [[]] * GROUP, []
    for start in range(0, 10 * count, 10):
        epochs.append([])
        for island in range(GROUP):
            began = time.perf_counter()
            states[island] = state = search.advance(
                states[island], Epoch(0, island, start, start + 10), sent[island - 1]
            )
            front = list(search.front(state))
            elites = [front, list(search.travellers(state, front)), list(search.leaders(state, front))]
            epochs[-1].append((state, time.perf_counter() - began, elites))
        sent = [elites[1] for *_, elites in epochs[-1]]
    return Replay(epochs), statistics.mean(seconds for epoch in epochs for _, seconds, _ in epoch)


def layout(islands: int, epochs: int) -> RunSettings:
    return RunSettings(islands=islands, generations=10 * epochs, topology="groups", migrants=4)


def driver(folder: Path) -> None:
    """An island a worker, as on a large cluster, so that no call is shared. The process that drives Ray counts too."""
    replays, epochs = {rows: recorded(rows) for rows in (1000, 6000)}, 300
    with open_backend(GROUP) as backend:
        for rows, (replay, epoch_seconds) in replays.items():
            while backend.workers < GROUP:
                run_search(replay, layout(GROUP, 10), backend)
            run_search(replay, layout(GROUP, 100), backend)
            drivers = [
                psutil.Process(),
                *(each for each in psutil.Process().children() if "keeper" in str(each.cmdline())),
            ]
            before = sum(sum(each.cpu_times()[:2]) for each in drivers), psutil.net_io_counters().bytes_sent
            run_search(replay, layout(GROUP, epochs), backend)
            seconds = (sum(sum(each.cpu_times()[:2]) for each in drivers) - before[0]) / (GROUP * epochs)
            size = (psutil.net_io_counters().bytes_sent - before[1]) / (GROUP * epochs)
            print(
                f"{rows} rows: an epoch takes {epoch_seconds * 1e3:.0f} ms, and costs the driver "
                f"{seconds * 1e3:.2f} ms and {size / 1e3:.0f} kB. 80% at {epoch_seconds / (0.8 * seconds):.0f} cores"
            )


def many_actors(folder: Path, rows: int = 1000, epochs: int = 60) -> None:
    """Checks the projection: the efficiency of real actors that sleep through their epochs, as far as memory goes.

    They all share this machine's cores with the driver, which a cluster's would not.
    """
    replay, epoch_seconds = recorded(rows)
    count = min(256, psutil.virtual_memory().available // ACTOR_BYTES // GROUP * GROUP)
    private_pool._MOST_WORKERS_PER_CORE = count
    with open_backend(count, patience=600) as backend:
        while backend.workers < count:
            run_search(replay, layout(count, 2), backend)
        for islands, pace in ((GROUP, 1), (2 * GROUP, 1), (4 * GROUP, 1), (count, 1), (count, 4)):
            times: list[float] = []
            paced, settings = replace(replay, pace=pace), layout(islands, epochs + SETTLING_EPOCHS)
            run_search(paced, settings, backend, lambda _, times=times: times.append(time.perf_counter()))
            efficiency = epochs * pace * epoch_seconds / (times[-1] - times[-1 - epochs])
            print(f"{islands} actors, epochs of {pace * epoch_seconds * 1e3:.0f} ms: {efficiency:.0%}", flush=True)


def ceiling(folder: Path) -> None:
    """What this machine's second core is worth to two fits that share nothing."""
    command = fit_command(folder, 500, "--workers=1", "--generations=100", "--out")
    alone, both, again = (
        run_commands(*([*command, tempfile.mkdtemp(dir=folder)] for _ in range(count))) for count in (1, 2, 1)
    )
    print(f"Two separate fits at once do {(alone + again) / both:.2f} times the work of one", flush=True)


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (ceiling, short_fits, long_fit, study, first_run, many_outputs, driver, many_actors)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    parser.add_argument("--earlier", help="a folder with an earlier version of the package, for its first run")
    arguments = parser.parse_args()
    enter_own_network()  # so that the bytes on the network are ours alone
    with tempfile.TemporaryDirectory() as name:
        for part in arguments.parts:
            parts[part](Path(name))
        if arguments.earlier:
            first_run(Path(name), arguments.earlier)
