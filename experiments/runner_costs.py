"""What the runner costs: checkpoints, the memory of a long run, and many islands."""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import psutil
from two_hosts import enter_own_network

from islands import PLANTS, FitSettings, Job, identify
from islands.runner.loop import Progress


def job(rows: int, **settings: Any) -> Job:
    return Job([PLANTS["D"].record(rows, seed=0)], ["u"], ["y"], FitSettings(**settings))


def seconds_to_fit(given: Job, folder: Path | None) -> float:
    job(300, generations=5, workers=1).fit()  # loads the compiled code
    began = time.perf_counter()
    given.fit() if folder is None else identify(given, folder)
    return time.perf_counter() - began


def checkpoints(folder: Path) -> None:
    """In process, where nothing hides them. The two runs go side by side."""
    for islands, generations in ((8, 2000), (256, 40)):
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (checkpoints, memory, wide)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=parts)
    arguments = parser.parse_args()
    enter_own_network()
    with tempfile.TemporaryDirectory() as name:
        for part in arguments.parts:
            parts[part](Path(name))
