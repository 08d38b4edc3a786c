"""What the runner costs: Ray beside plain processes, checkpoints, memory, and the driver's share of an epoch."""

import argparse
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from harness import run_commands
from two_hosts import enter_own_network

from islands import PLANTS, Candidate, Epoch, FitSettings, Job, RunSettings, identify, write_csv
from islands.core.training import Training
from islands.families.narx.search import NarxSearch
from islands.families.narx.search_space import prepare
from islands.families.narx.settings import NarxSettings
from islands.runner.backends import open_backend
from islands.runner.loop import Progress, run_search

GIGABIT = 125e6  # bytes a second
MINUTE = 550  # generations that two workers need about a minute for


def job(rows: int, **settings: Any) -> Job:
    return Job([PLANTS["D"].record(rows, seed=0)], ["u"], ["y"], FitSettings(**settings))


def throughput(folder: Path) -> None:
    """Whole commands, with Ray's start and stop, checkpoints and the report. Each plain process does the same job."""
    write_csv(folder / "d.csv", job(6012).records[0].signals)
    fit = ["fit", folder / "d.csv", "--inputs=u", "--outputs=y", f"--generations={MINUTE}"]
    seconds: dict[int, list[float]] = {1: [], 2: []}
    for workers in (1, 2, 2, 1):  # in this order, a drift in the machine's speed favours neither
        outs = [tempfile.mkdtemp(dir=folder) for _ in range(2 // workers)]
        seconds[workers].append(run_commands(*([*fit, f"--workers={workers}", "--out", out] for out in outs)))
    apart, together = map(statistics.mean, seconds.values())
    share = apart / 2 / together
    print(f"Two workers take {together:.1f} s for the job, and two processes {apart:.1f} s for it twice")
    print(f"That is {share:.1%} of their throughput")


def seconds_to_fit(given: Job, folder: Path | None) -> float:
    job(300, generations=5, workers=1).fit()  # loads the compiled code
    began = time.perf_counter()
    given.fit() if folder is None else identify(given, folder)
    return time.perf_counter() - began


def checkpoints(folder: Path) -> None:
    """In process, where nothing hides them. The two runs go side by side."""
    for islands, generations in ((4, 2000), (256, 40)):
        given = job(300, islands=islands, generations=generations, workers=1)
        with ProcessPoolExecutor(2) as pool:
            without, with_them = pool.map(seconds_to_fit, [given] * 2, [None, folder / f"{islands} islands"])
        cost = with_them / without - 1
        print(f"{islands} islands: saving adds {cost:.1%} to {without:.1f} s")


def memory(folder: Path) -> None:
    seen = {}

    def look(output: str, progress: Progress[Any]) -> None:
        if progress.generation % 2500 == 0 and progress.generation:
            workers = [each for each in psutil.Process().children(recursive=True) if "ray::Worker" in each.name()]
            seen[progress.generation] = [round(each.memory_info().rss / 1e6) for each in (psutil.Process(), *workers)]

    identify(job(200, generations=10_000, effort=0.5, workers=2), folder / "memory", look)
    print("MB of the driver and each worker, by generation:", seen)


def wide(folder: Path) -> None:
    began = time.perf_counter()
    identify(job(300, islands=256, generations=30, workers=2), folder / "wide")
    print(f"256 islands for 30 generations on two workers: {time.perf_counter() - began:.0f} s")
    began, settings = (
        time.perf_counter(),
        FitSettings(method="kernel", runs=1000, regressors="y[k-1],u[k-1]", workers=2),
    )
    identify(Job([PLANTS["B"].record(20, 0)], ["u"], ["y"], settings, [PLANTS["B"].record(50, 1)]), folder / "runs")
    print(f"1,000 NSGA-II runs on two workers: {time.perf_counter() - began:.0f} s")


@dataclass
class Replay:
    """Hands out a real search's states and fronts at no cost, so that the driver is all that works."""

    states: list[Any]
    fronts: list[list[Candidate[Any]]]

    def start(self, seed: int, island: int) -> tuple[int, Any]:
        return self._at(island)

    def advance(self, state: tuple[int, Any], epoch: Epoch, arrivals: object) -> tuple[int, Any]:
        return self._at(state[0] + 1)

    def front(self, state: tuple[int, Any]) -> list[Candidate[Any]]:
        return self.fronts[state[0]]

    def _at(self, place: int) -> tuple[int, Any]:
        return place % len(self.states), self.states[place % len(self.states)]


def recorded(rows: int) -> tuple[Replay, float]:
    """Of the default search's 30 epochs on one island, with the median seconds of one."""
    training = Training.from_records(job(rows).records, ["u"], ["y"])
    search = NarxSearch(prepare(training, NarxSettings(islands=1))[1][0])
    states, seconds = [search.start(0, 0)], []
    for start in range(0, 300, 10):
        began = time.perf_counter()
        states.append(search.advance(states[-1], Epoch(0, 0, start, start + 10), ()))
        seconds.append(time.perf_counter() - began)
    return Replay(states, [list(search.front(state)) for state in states]), statistics.median(seconds)


def driver(folder: Path) -> None:
    """An island a worker, as on a large cluster, so that no call is shared. All of the driver's threads count."""
    replays, islands, epochs = {rows: recorded(rows) for rows in (1000, 6012)}, 8, 500
    with open_backend(islands) as backend:
        for rows, (replay, epoch_seconds) in replays.items():
            while backend.workers < islands:
                run_search(replay, RunSettings(islands=islands, generations=100), backend)
            run_search(replay, RunSettings(islands=islands, generations=3000), backend)
            before = time.process_time(), psutil.net_io_counters().bytes_sent
            run_search(replay, RunSettings(islands=islands, generations=10 * epochs), backend)
            seconds = (time.process_time() - before[0]) / (islands * epochs)
            size = (psutil.net_io_counters().bytes_sent - before[1]) / (islands * epochs)
            cores = [epoch_seconds / (0.8 * cost) for cost in (seconds, size / GIGABIT)]
            print(
                f"{rows} rows: an epoch takes {epoch_seconds * 1e3:.0f} ms, and costs the driver "
                f"{seconds * 1e3:.2f} ms and {size / 1e3:.0f} kB. "
                f"80% at {cores[0]:.0f} cores, or {cores[1]:.0f} by a gigabit link"
            )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (throughput, checkpoints, memory, wide, driver)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    arguments = parser.parse_args()
    enter_own_network()  # so that the bytes on the network are ours alone
    with tempfile.TemporaryDirectory() as name:
        for part in arguments.parts:
            parts[part](Path(name))
