"""Adds the missing runs of more_work.toml, island_parts.toml or accuracy.toml to its table, and sums the study up.

Start a new table when the search changes. Runs are paired by seed, so keep each repeat on one kind of processor.
A planted plant has 500 training rows, and its test record has no noise.
"""

import argparse
import csv
import math
import statistics
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

import numpy as np
from hidden_plants import records
from scipy.stats import wilcoxon
from shared_epochs import shared_epochs

from islands import read_study, write_csv
from islands.study.design import Run, Study
from islands.study.trial import Trials

ERROR, ENSEMBLE = "test_free_run_rmse", "ensemble_test_free_run_rmse"
MEASURES = ERROR, ENSEMBLE, "search_error", "band_share", "band_width"
Runs = dict[tuple[str, str], dict[int, dict]]


def lay_out_data(real: Path, folder: Path) -> None:
    for each in real.resolve().iterdir():
        (folder / each.name).symlink_to(each)
    (folder / "planted").mkdir()
    for kind in ("Wiener-Hammerstein", "cascade"):
        for repeat in range(20):
            train, test, clean = records(kind, 2000 + repeat, 500)
            write_csv(folder / f"planted/{kind}-{repeat}-train.csv", train.signals)
            write_csv(folder / f"planted/{kind}-{repeat}-test.csv", test.signals | {"y": clean})


def log_ratios(runs: dict[int, dict], baseline: dict[int, dict], measure: str) -> list[float]:
    """Paired by repeat. A run that diverges counts as ten times as bad."""
    pairs = ((runs[n][measure] or math.inf, baseline[n][measure] or math.inf) for n in runs if n in baseline)
    return [0.0 if a == b else math.log(min(max(a / b, 0.1), 10)) for a, b in pairs]


def print_ratios(runs: Runs, baseline: str, measure: str) -> None:
    problems, settings = (list(dict.fromkeys(cell[part] for cell in runs)) for part in (0, 1))
    print(f"\n{measure} over that of {baseline!r}: geometric means (repeats)")
    print("| Setting |", " | ".join(problems), "| All | p |")
    for setting in (each for each in settings if each != baseline):
        ratios = [
            log_ratios(*(runs.get((name, each), {}) for each in (setting, baseline)), measure) for name in problems
        ]
        cells = [f"{math.exp(statistics.fmean(each)):.2f} ({len(each)})" if each else "" for each in ratios]
        mean, pooled = statistics.fmean(map(statistics.fmean, filter(None, ratios))), np.concatenate(ratios)
        p = wilcoxon(pooled).pvalue if pooled.any() else 1.0
        print(f"| {setting} |", " | ".join(cells), f"| {math.exp(mean):.3f} | {p:.2g} |")


def print_bands(runs: Runs, setting: str) -> None:
    print(
        f"\n{setting!r}\n| Set | Repeats | Median error | Ensemble over chosen | In the band | Width over hindsight's |"
    )
    rows = []
    for (problem, own), repeats in runs.items():
        if own == setting and (sound := [each for each in repeats.values() if each["band_width"]]):
            gain = statistics.geometric_mean(each[ENSEMBLE] / each[ERROR] for each in sound)
            error, share, width = (
                statistics.median(each[n] for each in sound) for n in (ERROR, "band_share", "band_width")
            )
            rows.append((gain, share, width))
            print(f"| {problem} | {len(sound)} | {error:.3g} | {gain:.2f} | {share:.0%} | {width:.2f} |")
    gains, shares, widths = zip(*rows, strict=True)
    gain, share, width = statistics.geometric_mean(gains), statistics.median(shares), statistics.median(widths)
    print(f"| All | | | {gain:.3f} | {share:.0%} | {width:.2f} |")


def carry_out(study: Study, runs: list[Run]) -> list[dict]:
    with shared_epochs():
        return [run._asdict() | Trials(study, {}).run(run, None)[0].figures for run in runs]


def add_missing(study: Study, wanted: list[Run], table: Path, processes: int | None) -> None:
    done, batches = read_runs(table), defaultdict(list)
    for run in sorted(wanted, key=lambda run: run.repeat):
        if run.repeat not in done.get((run.problem, run.setting), ()):
            batches[run.problem, run.repeat].append(run)
    with ProcessPoolExecutor(processes) as pool, table.open("a", newline="") as file:
        writer = csv.DictWriter(file, [*Run._fields, *MEASURES], extrasaction="ignore", lineterminator="\n")
        if not file.tell():
            writer.writeheader()
        for batch in as_completed(pool.submit(carry_out, study, runs) for runs in batches.values()):
            for row in batch.result():
                if "failure" in row:
                    print(row)
                writer.writerow(row | {name: f"{row[name]:.6g}" for name in MEASURES if name in row})
            file.flush()


def read_runs(table: Path) -> Runs:
    found: Runs = {}
    for row in csv.DictReader(table.read_text().splitlines() if table.exists() else []):
        figures = {name: float(row[name]) if row[name] else None for name in MEASURES}
        found.setdefault((row["problem"], row["setting"]), {})[int(row["repeat"])] = figures
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--table", type=Path, help="default: STUDY_runs.csv, beside the study")
    parser.add_argument("--repeats", type=int, default=20, help="0 only sums up")
    parser.add_argument("--settings", nargs="+")
    parser.add_argument("--problems", nargs="+")
    parser.add_argument("--processes", type=int)
    given = parser.parse_args()
    table = given.table or given.study.with_name(f"{given.study.stem}_runs.csv")
    with tempfile.TemporaryDirectory() as folder:
        lay_out_data(given.data, Path(folder))
        study = read_study(given.study, folder)
    wanted = [
        Run(problem, setting, repeat)
        for problem, setting in study.cells
        for repeat in range(given.repeats)
        if setting in (given.settings or [setting]) and problem in (given.problems or [problem])
    ]
    add_missing(study, wanted, table, given.processes)
    stored = read_runs(table)
    found = {cell: stored[cell] for cell in study.cells if cell in stored}
    for measure in study.measures[:2] if study.baseline else ():
        print_ratios(found, study.baseline, measure)
    if "band_share" in study.measures or not study.baseline:
        for name in dict.fromkeys(setting for _, setting in found):
            print_bands(found, name)
