"""A study of 10,000 short runs that is killed once: its memory, its throughput, and how often its tests err."""

import argparse
import subprocess
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import psutil

from islands import DivergenceError, ExtrapolationWarning, analyse, load_study, read_study
from islands.study.results import StudyResult

STUDY = """
repeats = 2500
compare = "test_free_run_rmse"
common = { ny = 2, nu = 2, islands = 1, population = 20, refine = false }
problems.D = { plant = "D", rows = 200, test_rows = 200 }
settings = { first = {}, second = { seed = 1 }, third = { seed = 2 }, weaker = { population = 6 } }
"""
KILLED_AT = 4000  # runs


def study(file: Path, killed_at: str | None) -> tuple[float, int]:
    """The command's seconds, and the driver's largest resident memory."""
    command = [sys.executable, "-m", "islands", "study", file, "--out", file.parent / "out", "--workers=2"]
    log, began, peak = file.parent / "log", time.perf_counter(), 0
    with log.open("w") as said, psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=said) as driver:
        while driver.poll() is None:
            peak = max(peak, driver.memory_info().rss)
            if killed_at and killed_at in log.read_text():
                driver.kill()
            time.sleep(0.2)
    print(log.read_text().splitlines()[0], "were missing; exit status", driver.returncode)
    return time.perf_counter() - began, peak


def bare_loop(file: Path, places: slice) -> None:
    """A fit and its test error for each run. Nothing is kept."""
    design = read_study(file)
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        for job in map(design.job, list(design.runs())[places]):
            with suppress(DivergenceError):
                job.fit().model.rmse(list(job.tests))


def bare_loops(file: Path, start: int, stop: int | None) -> float:
    """The seconds of two new processes that share these runs."""
    began = time.perf_counter()
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        list(pool.map(bare_loop, [file] * 2, [slice(start, stop, 2), slice(start + 1, stop, 2)]))
    return time.perf_counter() - began


def findings(result: StudyResult, pair: tuple[str, str], repeats: int) -> str:
    """Of the small studies into which the pair's runs are cut."""
    groups = defaultdict(list)
    for run in result.runs:
        if run["setting"] in pair:
            groups[run["repeat"] // repeats].append(run)
    found = [analyse(replace(result, runs=group)).comparisons[0].better for group in groups.values()]
    return f"{found.count(pair[0])} + {found.count(pair[1])} of {len(groups)} studies of {repeats} repeats"


def main(folder: Path, generations: int) -> None:
    (file := folder / "study.toml").write_text(f"generations = {generations}{STUDY}")
    # The loops do the same runs in the same two parts, on either side of the study, since a machine's speed drifts.
    bare = bare_loops(file, 0, KILLED_AT)
    seconds, peaks = zip(study(file, f"\n{KILLED_AT:,}"[:-2]), study(file, None), strict=True)
    bare += bare_loops(file, KILLED_AT, None)
    result = load_study(folder / "out")
    whole = [(run["problem"], run["setting"], run["repeat"]) for run in result.runs] == list(read_study(file).runs())
    failed = sum(bool(run["failure"]) for run in result.runs)
    print(f"{len(result.runs):,} rows, {failed} failed; each once: {whole}")
    print(f"The driver took at most {max(peaks) / 1e6:.0f} MB")
    share = bare / sum(seconds)
    print(f"Both commands took {sum(seconds):.0f} s, with two starts of Ray and the report")
    print(f"A run takes {2e3 * bare / len(result.runs):.0f} ms in a bare loop")
    print(f"That is {share:.1%} of the throughput of two bare loops")
    for pair in (("first", "second"), ("second", "third"), ("first", "third"), ("first", "weaker")):
        print(f"Wins of {' + '.join(pair)}:", "; ".join(findings(result, pair, repeats) for repeats in (10, 25)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--generations", type=int, default=10, help="of each run")
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), parser.parse_args().generations)
