"""How often the search finds system (9) of Patelli and Ferariu exactly, from 100 samples and 20 candidates."""

import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

from harness import verdict

from islands import PLANTS, FitSettings, fit_narx

PLANT = PLANTS["paper"]
SEEDS = range(100)


def attempt(seed: int, **settings: Any) -> tuple[bool, int]:
    """Whether the chosen model is exact, and the generation at which the archive first held such a model."""
    record = PLANT.record(100, seed)
    exact_at = []

    def watch(output: str, progress: Any) -> None:
        tiny = 1e-9 * abs(record.signals["y"]).max()
        if any(c.objectives[0] < tiny and len(c.genome.terms) == 4 for c in progress.archive):
            exact_at.append(progress.generation)

    fit = fit_narx([record], ["u"], ["y"], FitSettings(population=20, seed=seed, workers=1, **settings), watch)
    found = {term.name: term.coefficient for term in fit.model.equations[0].terms}
    truth = PLANT.coefficients
    exact = found.keys() == truth.keys() and all(abs(found[name] - truth[name]) < 1e-6 for name in truth)
    return exact, min(exact_at, default=fit.outputs["y"].run.generations)


def report(label: str, **settings: Any) -> int:
    with ProcessPoolExecutor() as pool:
        generations = [generation for exact, generation in pool.map(partial(attempt, **settings), SEEDS) if exact]
    when = f", at generation {statistics.median(generations):g} (median)" if generations else ""
    print(f"{label}: exact on {len(generations)} of {len(SEEDS)} seeds{when}")
    return len(generations)


if __name__ == "__main__":
    print(f"  target 95: {verdict(report('default, looked at every 10 generations') >= 95)}")
    # One island has no migration, so the interval only sets how often the archive is looked at.
    report("preset paper", preset="paper", migration_interval=1)
    report("preset paper, 1,000 generations", preset="paper", migration_interval=1, generations=1000)
