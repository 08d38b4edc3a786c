"""NSGA-II beside pymoo's on one core, and the merged archive beside the exact front."""

import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import moocore
import numpy as np
from dryer_prior import REGRESSORS, measured, simulated
from harness import ask_peer, parser_with_peers, pin_to_one_core
from peers.constrained import PROBLEMS

from islands import FitSettings, Nsga2, RunSettings, fit_kernel, optimise
from islands.core.training import Training
from islands.families.kernel.plan import calibration_for, make_plan
from islands.families.kernel.settings import KernelSettings

SEEDS = list(range(10))
ZDT_GENES = {"zdt1": 30, "zdt2": 30, "zdt3": 30, "zdt6": 10}
ZDT_GENERATIONS = 250


def zdt(name: str, genes: np.ndarray) -> np.ndarray:
    first, rest = genes[:, 0], genes[:, 1:].mean(axis=1)
    if name == "zdt6":
        first, rest = 1 - np.exp(-4 * first) * np.sin(6 * np.pi * first) ** 6, rest**0.25
    distance = 1 + 9 * rest
    ratio = first / distance
    shape = (
        ratio**2 if name in ("zdt2", "zdt6") else np.sqrt(ratio) + (name == "zdt3") * ratio * np.sin(10 * np.pi * first)
    )
    return np.column_stack([first, distance * (1 - shape)])


def one_run(search: Nsga2, seed: int, generations: int) -> tuple[np.ndarray, float]:
    """The archive is as large as pymoo's population."""
    settings = RunSettings(
        islands=1, generations=generations, migration_interval=generations, archive_size=100, seed=seed
    )
    began = time.perf_counter()
    archive = optimise(search, settings).archive
    return np.array([candidate.objectives for candidate in archive]), time.perf_counter() - began


def compare_on_zdt(peers: Path) -> None:
    print("IGD to the known front, and seconds: medians of 10 seeds at 25,100 evaluations")
    for name, genes in ZDT_GENES.items():
        best = zdt(name, np.pad(np.linspace(0, 1, 20_000)[:, None], [(0, 0), (0, genes - 1)]))
        best = best[moocore.is_nondominated(best)]
        best = best[np.unique(best[:, 0].round(3), return_index=True)[1]]
        search = Nsga2(partial(zdt, name), np.zeros(genes), np.ones(genes))
        one_run(search, 0, 1)  # loads the compiled code
        ours = [one_run(search, seed, ZDT_GENERATIONS) for seed in SEEDS]
        answers = ask_peer(peers, "pymoo_nsga2.py", zdt=name, seeds=SEEDS, generations=ZDT_GENERATIONS)
        theirs = [(np.array(answer["front"]), answer["seconds"]) for answer in answers]
        (igd, seconds), (peer_igd, peer_seconds) = (
            np.median([(moocore.igd(front, best), took) for front, took in runs], axis=0) for runs in (ours, theirs)
        )
        print(
            f"  {name}: islands {igd:.4f} in {seconds:.3f} s, pymoo {peer_igd:.4f} in {peer_seconds:.2f} s; "
            f"{peer_seconds / seconds:.0f} times as fast"
        )


def compare_with_constraints(peers: Path) -> None:
    print("Hypervolume, where all fronts together span 0 to 1 and the reference is 1.1: medians of 10 seeds")
    for name, (goals, limits, lower, upper, integers) in PROBLEMS.items():
        search = Nsga2(goals, lower, upper, constraints=limits, integers=integers)
        one_run(search, 0, ZDT_GENERATIONS)
        ours, longer = ([one_run(search, seed, times * ZDT_GENERATIONS) for seed in SEEDS] for times in (1, 3))
        answers = ask_peer(peers, "pymoo_nsga2.py", constrained=name, seeds=SEEDS, generations=ZDT_GENERATIONS)
        theirs = [(np.array(answer["front"]), answer["seconds"]) for answer in answers]
        every = np.vstack([front for front, _ in ours + longer + theirs])
        low, extent = every.min(axis=0), np.ptp(every, axis=0)
        (peer_volume, peer_seconds), *own = (
            np.median([(moocore.hypervolume((front - low) / extent, [1.1, 1.1]), took) for front, took in runs], axis=0)
            for runs in (theirs, ours, longer)
        )
        figures = (f"{volume:.4f}, {peer_seconds / seconds:.0f} times as fast" for volume, seconds in own)
        print(f"  {name}: pymoo {peer_volume:.4f}; islands", "; with three times the generations ".join(figures))


def dryer_fit(folder: Path, **settings: Any) -> Any:
    chosen = FitSettings(method="kernel", regressors=REGRESSORS, workers=1, survey=False, **settings)
    return fit_kernel([measured(folder, 0, 103)], ["u"], ["y"], chosen, prior=[simulated(0, 53)]).outputs["y"]


def dryer_problem(folder: Path, **settings: Any) -> Any:
    training = Training.from_records([measured(folder, 0, 103)], ["u"], ["y"], [simulated(0, 53)])
    chosen = KernelSettings(regressors=REGRESSORS, survey=False, **settings)
    return make_plan(training, calibration_for(training, chosen), "y", chosen).problem


def compare_on_dryer(peers: Path, folder: Path) -> None:
    """Both get the paper's kernel matrix and objectives. pymoo starts as the paper does."""
    problem = dryer_problem(folder, preset="paper")
    samples, start = problem.samples, problem.solve(problem.samples.from_prior.mean(), 1e-6)
    arrays = {"shares": problem.columns, "targets": samples.targets, "simulated": samples.from_prior, "start": start}
    answers = ask_peer(
        peers, "pymoo_nsga2.py", seeds=SEEDS, generations=100, **{n: a.tolist() for n, a in arrays.items()}
    )
    reference = 2 * problem.objectives(start[None])[0]
    goal = statistics.median(moocore.hypervolume(np.array(answer["front"]), reference) for answer in answers)

    def from_trade_offs() -> Nsga2:
        fresh = replace(problem)
        starts = np.array([fresh.solve(share, 1e-6) for share in 1 / (1 + np.geomspace(1e-6, 1e6, 11))])
        return Nsga2(fresh.objectives, starts.min(axis=0) - 1, starts.max(axis=0) + 1, 100, "vectors", starts, 1e-3)

    def from_pymoos_start() -> Nsga2:
        return Nsga2(replace(problem).objectives, start - 1, start + 1, 100, "vectors", start, 0.1)

    def time_to_goal(make: Callable[[], Nsga2], seed: int) -> tuple[float, float]:
        """The seconds and generations of the shortest run that gets there, set-up included."""
        for generations in (1, 2, 5, 10, 20, 35, 50, 75, 100, 200):
            began = time.perf_counter()
            if moocore.hypervolume(one_run(make(), seed, generations)[0], reference) >= goal:
                return time.perf_counter() - began, generations
        return np.inf, np.inf

    theirs = statistics.median(answer["seconds"] for answer in answers)
    print(f"Dryer, n = 100: time to the hypervolume that pymoo has after 100 generations and {theirs:.2f} s")
    for label, make in (("solved starts, as by default", from_trade_offs), ("pymoo's start", from_pymoos_start)):
        ours, generations = np.median([time_to_goal(make, seed) for seed in SEEDS], axis=0)
        print(f"  from {label}: {ours:.3f} s, {generations:g} generations, {theirs / ours:.1f} times sooner")


def compare_with_exact_front(folder: Path) -> None:
    problem = dryer_problem(folder)
    exact = problem.objectives(np.array([problem.solve(share) for share in 1 / (1 + np.geomspace(1e-6, 1e6, 5000))]))
    reference = exact.max(axis=0)
    print("Share of the exact front's hypervolume, from its nadir point, over 10 seeds")
    for runs, generations in ((1, 1), (1, 100), (10, 100), (100, 100)):
        archives = (dryer_fit(folder, runs=runs, generations=generations, seed=seed).run.archive for seed in SEEDS)
        volumes = [moocore.hypervolume(np.array([c.objectives for c in archive]), reference) for archive in archives]
        shares = np.array(volumes) / moocore.hypervolume(exact, reference)
        print(f"  {runs} x {generations} generations: {shares.mean():.3%}, deviation {shares.std(ddof=1):.4%}")


if __name__ == "__main__":
    parser = parser_with_peers(__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    arguments = parser.parse_args()
    pin_to_one_core()
    compare_on_zdt(arguments.peers)
    compare_with_constraints(arguments.peers)
    compare_on_dryer(arguments.peers, arguments.data)
    compare_with_exact_front(arguments.data)
