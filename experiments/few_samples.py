"""Table 2 of Shapiai and co-authors on the dryer, and what a wrong simulator costs.

Models learn from the first n samples and 50 simulated ones, and predict rows 301 to 600 one step ahead.
Each seed draws another simulated signal.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from dryer_prior import REGRESSORS, TEN_LAGS, measured, simulated
from harness import verdict
from scipy.stats import binom

from islands import ExtrapolationWarning, FitSettings, fit_kernel

SIZES = (10, 50, 100, 150, 200, 250, 300)
PROPOSED = np.array([0.1341, 0.0618, 0.0611, 0.0512, 0.0511, 0.0488, 0.0483])
THREE, TEN = {"regressors": REGRESSORS}, {"lags": TEN_LAGS}


def errors(folder: Path, settings: dict[str, Any], plant: dict[str, Any] | None, size: int, seed: int) -> list[float]:
    """Of the chosen model and then, given a simulator, of the measured-only and the pooled one."""
    history = 6 if "lags" in settings else 3
    train, test = measured(folder, 0, min(size + history, 300)), measured(folder, 294, 600)
    prior = [] if plant is None else [simulated(seed, 50 + history, **plant)]
    fit = fit_kernel([train], ["u"], ["y"], FitSettings(method="kernel", seed=seed, workers=1, **settings), prior=prior)
    models = [fit.model.with_equation(each.equation) for each in fit.outputs["y"].comparisons.values()]
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        return [float(np.sqrt(np.mean((m.predict(test)["y"] - test.signals["y"])[6:] ** 2))) for m in models]


def show(label: str, table: np.ndarray) -> np.ndarray:
    """For errors of shape (sizes, seeds): each median, with its 95% interval from order statistics."""
    ordered, outside = np.sort(table), max(int(binom.ppf(0.025, table.shape[1], 0.5)) - 1, 0)
    cells = (f"{np.median(row):.4f} ({row[outside]:.4f}-{row[-1 - outside]:.4f})" for row in ordered)
    print(f"{label:26}", *cells, sep=" | ", flush=True)
    return np.median(table, axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--seeds", type=int, default=30)
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:

        def run(settings: dict[str, Any], plant: dict[str, Any] | None, seeds: int, first: int = 0) -> np.ndarray:
            jobs = [pool.map(partial(errors, arguments.data, settings, plant, n), range(seeds)) for n in SIZES[first:]]
            return np.array([list(job) for job in jobs]).transpose(2, 0, 1)

        print("n", *SIZES, sep=" | ")
        paper = run(THREE | {"preset": "paper"}, {}, arguments.seeds)
        show("measured only", paper[1])
        pooled = show("pooled", paper[2])
        show("preset paper", paper[0])
        three = show("default, three regressors", run(THREE, {}, arguments.seeds)[0])
        selected = run(TEN, {}, arguments.seeds)
        ten, own_pooled = show("default, among ten lags", selected[0]), show("  pooled, on its regressors", selected[2])
        print(f"Three regressors, within 5% of the paper at every n: {verdict((three <= 1.05 * PROPOSED).all())}")
        print(f"  below it at 50 and 100: {verdict((three < PROPOSED)[1:3].all())}")
        print(f"Ten lags, below the paper from 50: {verdict((ten < PROPOSED)[1:].all())}")
        print(f"  no worse than pooling at 10: {verdict(ten[0] <= min(pooled[0], own_pooled[0]))}")
        for label, settings in (("three regressors", THREE), ("ten lags", TEN)):
            # With the squared loss the exact front gives the same chosen model, sooner.
            exact = settings | {"front": "exact"}
            alone = run(exact, None, 1, first=1)[0, :, 0]
            for flaw in ({"gain": 0.5}, {"delay": 5}):
                ratios = run(exact, flaw, arguments.seeds // 3, first=1)[0] / alone[:, None]
                medians = np.median(ratios, axis=1)
                print(f"{label}, {flaw}, over no prior from n = 50: medians {medians.round(3)}")
                print(f"  worst run {ratios.max():.3f} (target 1.1: {verdict(ratios.max() <= 1.1)})", flush=True)


if __name__ == "__main__":
    main()
