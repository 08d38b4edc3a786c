"""Default fits of random process plants: how near the step response comes, and how often an alarm is false."""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from process_plants import Draw, draw

from islands import DivergenceError, FitSettings, Model, Record, fit_narx

NEAR = 0.1  # of the final value
DETERMINED = NEAR / 2  # the standard error at which two of them are near


@dataclass(frozen=True)
class Outcome:
    plant: str
    is_determined: bool
    miss: float
    """The step response's largest error, as a share of its final value."""
    has_wrong_sign: bool
    is_doubted: bool
    is_clean: bool
    false_alarms: list[str]
    terms: int


def step_response(model: Model, plant: Draw) -> np.ndarray:
    """The difference that a step across the middle of the input's range makes, after a long rest before it."""
    low, high = np.quantile(plant.clean.signals["u"], [0.02, 0.98])
    low, high = (low, high) if high > low else (plant.offset, plant.offset + 1)
    rest = model.largest_lag + 2 * plant.horizon
    point = np.append([low, plant.clean.signals["y"].mean()], model.middles[2:])
    held, stepped = (
        model.simulate_from(point, Record({"u": np.append(np.full(rest, low), np.full(plant.horizon, level))}))["y"]
        for level in (low, high)
    )
    return (stepped - held)[rest:] / (high - low)


def judge(generations: int | None, seed: int) -> Outcome:
    plant = draw(seed)
    with warnings.catch_warnings(action="ignore"):
        fit = fit_narx([plant.record], ["u"], ["y"], FitSettings(workers=1, generations=generations))
        try:
            response = step_response(fit.model, plant)
        except DivergenceError:
            response = np.full(plant.horizon, -np.inf * plant.gain)
    is_determined = plant.least_uncertainty() < DETERMINED
    doubts = fit.warnings[: len(fit.warnings) - len(fit.bad_cells)]
    alarms = fit.warnings[len(doubts) :] + doubts * is_determined
    alarms += [note for note in fit.notes if "controller" in note and not plant.closed_loop]
    return Outcome(
        plant=f"{seed}: {plant}",
        is_determined=is_determined,
        miss=float(np.abs(response - plant.step_response(plant.horizon)).max() / abs(plant.gain)),
        has_wrong_sign=bool(response[-1] * plant.gain < 0),
        is_doubted=bool(doubts),
        is_clean=not plant.bad_cells,
        false_alarms=[] if plant.bad_cells else alarms,
        terms=sum(len(equation.terms) for equation in fit.model.equations),
    )


def summarise(outcomes: list[Outcome]) -> None:
    determined, clean = [each for each in outcomes if each.is_determined], [each for each in outcomes if each.is_clean]
    wrong = [each for each in outcomes if each.has_wrong_sign]
    print(
        f"{sum(each.miss <= NEAR for each in determined)} of {len(determined)} determined plants are within {NEAR:.0%}"
    )
    print(f"their median miss is {np.median([each.miss for each in determined]):.1%}")
    print(f"the median model has {np.median([each.terms for each in outcomes]):g} terms")
    print(f"{len(wrong)} of {len(outcomes)} have the wrong sign, {sum(not each.is_doubted for each in wrong)} untold")
    print(f"{sum(bool(each.false_alarms) for each in clean)} of {len(clean)} clean records get a false alarm")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plants", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--generations", type=int)
    parser.add_argument("--processes", type=int)
    given, outcomes = parser.parse_args(), []
    seeds = range(given.first_seed, given.first_seed + given.plants)
    with ProcessPoolExecutor(given.processes) as pool:
        for outcome in pool.map(partial(judge, given.generations), seeds):
            outcomes.append(outcome)
            if (outcome.is_determined and outcome.miss > NEAR) or outcome.has_wrong_sign or outcome.false_alarms:
                print(outcome, flush=True)
    summarise(outcomes)
