"""Prints the figures of docs/papers.md that combine several cells of a study, each with its 95% interval."""

import argparse
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from dryer_prior import SIZES

from islands import analyse, load_study, median_estimate, paired_test

ERROR = "test_one_step_rmse"
ABLATIONS = {
    "coarse-complexity": ((ERROR, range(1, 10)), ("factors", range(4, 10))),
    "plain-operators": (
        (ERROR, range(1, 10)),
        (ERROR, range(7, 10)),
        ("size", range(1, 10)),
        ("arrival", range(1, 10)),
    ),
    "plain-elites": ((ERROR, range(1, 10)), ("arrival", range(1, 10))),
}


def spelled(values: Iterable[float], digits: int = 3) -> str:
    return "{0:.{3}f} ({1:.{3}f} to {2:.{3}f})".format(*median_estimate(list(values)), digits)


def column(result: Any, problem: str, name: str, setting: str | None = None) -> np.ndarray:
    return np.array(
        [run[name] for run in result.runs if run["problem"] == problem and setting in (None, run["setting"])]
    )


def first_generations(result: Any, problem: str, setting: str, reached: Callable[[dict[str, Any]], bool]) -> np.ndarray:
    firsts = np.full(len(column(result, problem, "repeat", setting)), math.inf)
    for row in filter(reached, result.table("convergence", problem=problem, setting=setting).to_pylist()):
        firsts[row["repeat"]] = min(firsts[row["repeat"]], row["generation"])
    return firsts


def ratios(result: Any, problem: str, plain: str, measure: str) -> np.ndarray:
    """Of the full method over the plain one, repeat by repeat. An arrival is at the worse of a pair's final errors."""
    pair = ("full", plain)
    if measure != "arrival":
        return np.divide(*(column(result, problem, measure, setting) for setting in pair))
    bars = np.maximum(*(column(result, problem, "search_error", setting) for setting in pair))
    return np.divide(
        *(1 + first_generations(result, problem, s, lambda row: row["error"] <= bars[row["repeat"]]) for s in pair)
    )


def elite_gp(result: Any) -> None:
    comparisons = analyse(result, [ERROR]).comparisons
    for plain, claims in ABLATIONS.items():
        winners = [each.better for each in comparisons if each.setting == plain]
        print(f"full over {plain}: wins {winners.count('full')} of 18 cells, and loses {winners.count(plain)}")
        for measure, numbers in claims:
            cells = (
                f"{name} " + spelled(np.concatenate([ratios(result, f"{name}-M{n}", plain, measure) for n in numbers]))
                for name in ("boiler", "tanks")
            )
            print(f"  {measure}, M{numbers[0]} to M{numbers[-1]}:", *cells)
    for name in ("boiler", "tanks"):
        last = np.concatenate(
            [column(result, f"{name}-M{n}", "generations_to_best", "plain-elites") for n in (3, 6, 9)]
        )
        print(f"plain-elites on {name} M3, M6 and M9 last gains at generation {spelled(last, 0)} of 100")


def prior_knowledge(folder: Path) -> None:
    table, ten, wrong, runs = (
        load_study(folder / f"prior_{name}") for name in ("knowledge", "ten_lags", "wrong", "runs")
    )
    lines = {
        "Measured only": (table, f"measured_only_{ERROR}", "paper"),
        "Pooled": (table, f"pooled_{ERROR}", "paper"),
        "Preset paper": (table, ERROR, "paper"),
        "Default": (table, ERROR, "default"),
        "Default, among ten lags": (ten, ERROR, None),
        "Pooled, on its regressors": (ten, f"pooled_{ERROR}", None),
    }
    values = {label: [column(result, f"n{n}", *rest) for n in SIZES] for label, (result, *rest) in lines.items()}
    for label, cells in values.items():
        print(f"| {label} |", " | ".join(spelled(cell, 4) for cell in cells), "|")
    for ours in ("Preset paper", "Default"):
        for other in ("Measured only", "Pooled"):
            tests = (paired_test(a, b, ratios=True) for a, b in zip(values[ours], values[other], strict=True))
            print(f"{ours} against {other}:", *(f"{test.wins} wins (p {test.p:.1g});" for test in tests))
    for name in dict.fromkeys(run["problem"] for run in wrong.runs if not run["problem"].startswith("none")):
        excess = column(wrong, name, ERROR) / column(wrong, f"none-{name.partition('-')[2]}", ERROR)
        print(f"{name} over no prior: {spelled(excess)}, at worst {excess.max():.3f}")
    for setting in ("runs=1", "runs=10"):
        volumes, errors = (column(runs, "n100", name, setting) for name in ("hypervolume", ERROR))
        print(f"{setting}: hypervolume {spelled(volumes)}, sd {volumes.std(ddof=1):.3f}; error {spelled(errors, 4)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runs", type=Path, help="the folder that holds the studies' results, each under its file's name"
    )
    folder = parser.parse_args().runs
    elite_gp(load_study(folder / "ablations"))
    prior_knowledge(folder)
