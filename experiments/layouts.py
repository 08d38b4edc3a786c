"""What islands and migration gain at equal work, and what more work gains. Only training records are read.

A run's figure is the geometric mean of its least held-out errors within several complexities.
"""

import argparse
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from datasets import DATA_SETS

from islands import FitSettings, fit_narx

SETS = ("cascaded_tanks", "ced", "buck", "wigren_tanks_1")
COMPLEXITIES = (10, 15, 20, 30)
GENERATIONS = (30, 100, 300)
LAYOUTS: dict[str, dict[str, Any]] = {
    "4 islands, ring": {"islands": 4},
    "4 islands, no migration": {"islands": 4, "topology": "none"},
    "1 population": {"islands": 1, "population": 400, "effort": 4},
    "8 islands, ring": {"islands": 8, "population": 50, "effort": 0.5},
}


def log_errors(folder: Path, layout: str, name: str, seed: int) -> list[float]:
    """After each of the generations."""
    data_set, found = DATA_SETS[name], []

    def watch(output: str, progress: Any) -> None:
        if progress.generation in GENERATIONS:
            points = [candidate.objectives for candidate in progress.archive]
            found.append(statistics.fmean(np.log([min(p[0] for p in points if p[1] <= c) for c in COMPLEXITIES])))

    settings = FitSettings(generations=GENERATIONS[-1], seed=seed, workers=1, **LAYOUTS[layout])
    fit_narx(data_set.training_records(folder), data_set.inputs, data_set.outputs[:1], settings, watch)
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--seeds", type=int, default=5)
    arguments, reference = parser.parse_args(), None
    print(f"Against the first layout's last figure, with a standard error, after generations {GENERATIONS}")
    with ProcessPoolExecutor() as pool:
        for layout in LAYOUTS:
            jobs = [
                pool.map(partial(log_errors, arguments.data, layout, name), range(arguments.seeds)) for name in SETS
            ]
            logs = np.array([list(job) for job in jobs])
            means = logs.mean(axis=(0, 1))
            errors = np.sqrt(logs.var(axis=1, ddof=1).mean(axis=0) / (len(SETS) * arguments.seeds))
            reference = means[-1] if reference is None else reference
            ratios = np.exp(means - reference)
            print(
                f"{layout:24}",
                *(f"{r:.3f} ± {r * e:.3f}" for r, e in zip(ratios, errors, strict=True)),
                sep="   ",
                flush=True,
            )
