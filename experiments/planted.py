"""How often the exact terms of the planted systems A to F are found, from 500 noisy samples."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from harness import verdict

from islands import PLANTS, FitSettings, fit_narx


def recovers(name: str, seed: int) -> bool:
    plant = PLANTS[name]
    fit = fit_narx([plant.record(500, seed)], ["u"], ["y"], FitSettings(ny=4, nu=4, degree=3, seed=seed, workers=1))
    return {term.name for term in fit.model.equations[0].terms} == plant.coefficients.keys()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--systems", default="ABCDEF")
    arguments = parser.parse_args()
    seeds, rates = range(arguments.seeds), []
    with ProcessPoolExecutor() as pool:
        for name in arguments.systems:
            exact = sum(pool.map(partial(recovers, name), seeds))
            rates.append(exact / len(seeds))
            print(f"{name}: {exact} of {len(seeds)} (target 75%: {verdict(rates[-1] >= 0.75)})", flush=True)
    overall = sum(rates) / len(rates)
    print(f"Overall: {overall:.1%} (target 90%: {verdict(overall >= 0.9)})")
