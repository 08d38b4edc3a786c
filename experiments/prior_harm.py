"""Whether a prior does harm: the free-run test error with a simulator, over that of the same fit without one.

Each run draws a plant's measured rows, its test record and a simulator's record. The simulator is right, has every
constant 30% too high or too low, is offset by two deviations of the output, or answers two samples late.
"""

import argparse
import itertools
import json
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from islands import PLANTS, DivergenceError, ExtrapolationWarning, FitSettings, Job, Record

SIZES = (12, 25, 50)
FLAWS = ("right", "30% off", "offset", "delayed")
# With the squared loss, the exact front gives the same chosen model, sooner.
METHODS: dict[str, dict[str, Any]] = {"kernel": {"front": "exact"}, "narx": {"generations": 30}}
_SIMULATED_ROWS, _TEST_ROWS, _DELAY, _SETTLING_ROWS = 200, 500, 2, 100

Source = Callable[[int, int, Sequence[float] | None], Record]
"""From rows, a seed and a factor for each constant to a simulator's record; without factors, the noisy plant's."""


def planted(name: str, rows: int, seed: int, factors: Sequence[float] | None) -> Record:
    plant = PLANTS[name]
    if factors is not None:
        terms = tuple((value * factor, u, y) for (value, u, y), factor in zip(plant.terms, factors, strict=False))
        plant = replace(plant, terms=terms, equation_noise=0.0, output_noise=0.0)
    return plant.record(rows, seed)


def tank(rows: int, seed: int, factors: Sequence[float] | None) -> Record:
    """dy/dt = (u - 0.5 sqrt(y)) / 10, sampled every 5 s, with steps in u and a noisy sensor."""
    generator, total = np.random.default_rng(seed), rows + _SETTLING_ROWS
    outflow, area = np.array([0.5, 10.0]) * (1.0 if factors is None else factors[:2])
    u, y = generator.uniform(0.5, 1.2, total + 1)[np.cumsum(generator.random(total) < 0.2)], np.full(total, 3.0)
    for k in range(1, total):
        y[k] = y[k - 1]
        for _ in range(10):
            y[k] += 0.5 * (u[k - 1] - outflow * math.sqrt(y[k])) / area
    return Record({"u": u[-rows:], "y": y[-rows:] + generator.normal(0, 0.02 * (factors is None), rows)})


SOURCES: dict[str, Source] = {name: partial(planted, name) for name in "BCEF"} | {"tank": tank}


def simulated(source: Source, flaw: str, seed: int) -> Record:
    if flaw == "30% off":
        generator = np.random.default_rng(seed)
        while True:
            try:
                record = source(_SIMULATED_ROWS, seed, generator.choice([0.7, 1.3], 5).tolist())
            except DivergenceError:
                continue
            # Nobody would offer a simulator that runs away.
            if np.abs(record.signals["y"]).max() < 20:
                return record
    u, y = source(_SIMULATED_ROWS + _DELAY, seed, [1.0] * 5).stack(["u", "y"])
    y = y[:-_DELAY] if flaw == "delayed" else y[_DELAY:]
    return Record({"u": u[_DELAY:], "y": y + 2 * y.std() * (flaw == "offset")})


def error_of(method: str, measured: Record, priors: Sequence[Record], test: Record) -> float:
    fit = Job([measured], ["u"], ["y"], FitSettings(method=method, workers=1, **METHODS[method]), priors).fit()
    try:
        return fit.model.rmse([test])["y"]
    except DivergenceError:
        return math.inf


def runs(seeds: Sequence[int], methods: Sequence[str], flaws: Sequence[str]) -> Iterator[dict[str, Any]]:
    for seed, (place, (plant, source)), size in itertools.product(seeds, enumerate(SOURCES.items()), SIZES):
        draw = 10_000 * seed + 1000 * place + 10 * size
        measured, test = source(size, draw, None), source(_TEST_ROWS, draw + 1, None)
        # No method can start from a record in which the input stands still.
        while np.ptp(measured.signals["u"][1:-1]) == 0:
            measured = source(size, draw := draw + 3, None)
        for method in methods:
            alone = error_of(method, measured, [], test)
            for flaw in flaws:
                error = error_of(method, measured, [simulated(source, flaw, draw + 2)], test)
                case = {"seed": seed, "plant": plant, "rows": size, "method": method, "flaw": flaw}
                yield case | {"alone": alone, "error": error, "ratio": 1.0 if error == alone else error / alone}


def print_table(results: Sequence[dict[str, Any]]) -> None:
    print(f"| Method | Simulator | {' | '.join(f'Median, {n} rows' for n in SIZES)} | Within 1.2 times | Worst |")
    print("|---" * (len(SIZES) + 4) + "|")
    for method, flaw in itertools.product(METHODS, FLAWS):
        if group := [each for each in results if (each["method"], each["flaw"]) == (method, flaw)]:
            ratios, rows = (np.array([each[key] for each in group]) for key in ("ratio", "rows"))
            medians = " | ".join(f"{np.median(ratios[rows == size]):.2f}" for size in SIZES)
            print(f"| {method} | {flaw} | {medians} | {np.sum(ratios <= 1.2)} of {len(ratios)} | {ratios.max():.2f} |")
    print(f"\n{np.mean([each['ratio'] <= 1.2 for each in results]):.1%} of {len(results)} runs are within 1.2 times.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--flaws", nargs="+", choices=FLAWS, default=FLAWS)
    parser.add_argument("--out", type=Path, help="a JSON file for each run's errors")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ExtrapolationWarning)
    results = list(runs(arguments.seeds, arguments.methods, arguments.flaws))
    if arguments.out:
        arguments.out.write_text(json.dumps(results))
    print_table(results)


if __name__ == "__main__":
    main()
