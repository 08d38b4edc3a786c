"""A study of 10,000 short runs that is killed once: its memory, its throughput, and how often its tests err."""

import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import islice
from pathlib import Path

import psutil
from harness import verdict

from islands import ExtrapolationWarning, analyse, load_study, read_study

STUDY = """
repeats = 2500
generations = 10
compare = "test_free_run_rmse"
common = { ny = 2, nu = 2, islands = 1, population = 20, refine = false }
problems.D = { plant = "D", rows = 200, test_rows = 200 }
settings = { first = {}, second = { seed = 1 }, third = { seed = 2 }, weaker = { population = 6 } }
"""
GROUP = 25  # repeats that stand for one study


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


def bare_loop(file: Path, first: int) -> float:
    """Runs a second, of a fit and its test error."""
    design = read_study(file)
    runs = list(islice(design.runs(), first, None, 16))
    design.job(runs[0]).fit()  # loads the compiled code
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        for job in map(design.job, runs):
            job.fit().model.rmse(list(job.tests))
    return len(runs) / (time.perf_counter() - began)


def main(folder: Path) -> None:
    (file := folder / "study.toml").write_text(STUDY)
    with ProcessPoolExecutor(2) as pool:
        bare = sum(pool.map(bare_loop, [file] * 2, [0, 8]))
    seconds, peaks = zip(study(file, "\n4,0"), study(file, None), strict=True)
    result = load_study(folder / "out")
    whole = [(run["problem"], run["setting"], run["repeat"]) for run in result.runs] == list(read_study(file).runs())
    failed = sum(bool(run["failure"]) for run in result.runs)
    print(f"{len(result.runs):,} rows, {failed} failed; each once: {verdict(whole)}")
    print(f"The driver took at most {max(peaks) / 1e6:.0f} MB (target 500: {verdict(max(peaks) < 500e6)})")
    share = len(result.runs) / sum(seconds) / bare
    print(f"Both commands took {sum(seconds):.0f} s, with two starts of Ray and the report")
    print(f"That is {share:.1%} of two bare loops' {bare:.1f} runs a second (target 85%: {verdict(share >= 0.85)})")
    for pair in (("first", "second"), ("second", "third"), ("first", "third"), ("first", "weaker")):
        runs = [run for run in result.runs if run["setting"] in pair]
        groups = [[run for run in runs if run["repeat"] // GROUP == n] for n in range(len(runs) // 2 // GROUP)]
        found = [analyse(replace(result, runs=group)).comparisons[0].better for group in groups]
        print(
            f"{pair}: significant in {sum(map(bool, found))} of {len(groups)} studies, {found.count(pair[0])} one way"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
