"""Default fits of simulated plants with hidden signals, under a sensor's noise of 2% of the output's deviation.

Each seed draws a plant of each kind, its input and its noise. A run succeeds if its free run on a new record is nearer
to the noise-free output than the sensor is.
"""

import argparse
import itertools
import math
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import lfilter

from islands import DivergenceError, FitSettings, Record, fit_narx

ROWS, SETTLING_ROWS, START_ROWS, NOISE = 1000, 300, 50, 0.02
Plant = Callable[[np.ndarray], np.ndarray]
Generator = np.random.Generator


def lag(random: Generator) -> Plant:
    """Of first or second order and unit gain, with a delay of one sample."""
    pole = random.uniform(0.6, 0.9)
    a = [1, -pole] if random.random() < 0.3 else [1, -2 * pole * math.cos(random.uniform(0.2, 0.7)), pole**2]
    return partial(lfilter, [0, sum(a)], a)


def curve(random: Generator) -> Plant:
    edge = random.uniform(0.3, 0.7)
    curves: list[Plant] = [
        lambda x: np.clip(x, -edge, 1.3 * edge),
        lambda x: x - np.clip(x, -edge / 2, edge / 2),
        lambda x: np.tanh(x / edge),
        lambda x: x + edge * x**2,
    ]
    return curves[random.integers(len(curves))]


def chain(*kinds: Callable[[Generator], Plant]) -> Callable[[Generator], Plant]:
    def draw(random: Generator) -> Plant:
        blocks = [kind(random) for kind in kinds]
        return lambda u: list(itertools.accumulate(blocks, lambda x, block: block(x), initial=u))[-1]

    return draw


def stepped(step: Callable[[Any, float], Any], start: Any) -> Plant:
    """The output is the last entry of the state."""
    return lambda u: np.array([state[-1] for state in itertools.accumulate(u[:-1].tolist(), step, initial=start)])


def backlash(random: Generator) -> Plant:
    play = random.uniform(0.2, 0.6)
    return stepped(lambda state, u: (min(max(state[0], u - play), u + play),), (0.0,))


def feedback(random: Generator) -> Plant:
    """A saturating spring closes a loop about a resonance, whose output a lag then measures."""
    radius, angle, width, sensor = random.uniform([0.8, 0.25, 0.2, 0.5], [0.92, 0.5, 0.6, 0.8])
    first, second = 2 * radius * math.cos(angle), -(radius**2)

    def step(state: tuple[float, float, float], u: float) -> tuple[float, float, float]:
        x, before, y = state
        new = first * x + second * before + (1 - first - second) * (u - 1.5 * width * math.tanh(x / width))
        return new, x, sensor * y + (1 - sensor) * new

    return stepped(step, (0.0, 0.0, 0.0))


def friction(random: Generator) -> Plant:
    """A sprung mass with dry friction, whose position is measured."""
    stiffness, damping, dry = random.uniform([0.03, 0.05, 0.15], [0.12, 0.15, 0.4])

    def step(state: tuple[float, float], u: float) -> tuple[float, float]:
        speed, position = state
        speed += stiffness * (u - position - dry * math.tanh(speed / 0.03)) - damping * speed
        return speed, position + speed

    return stepped(step, (0.0, 0.0))


def cascade(random: Generator) -> Plant:
    """Two tanks with square-root outflows. The upper one overflows, and only the lower one is measured."""
    upper_rate, lower_rate, brim = random.uniform([0.15, 0.15, 1.2], [0.4, 0.4, 1.5])

    def step(state: tuple[float, float], u: float) -> tuple[float, float]:
        upper, lower = (max(level, 0.0) for level in state)
        filled = min(upper + upper_rate * (1 + 0.4 * u - math.sqrt(upper)), brim)
        return filled, lower + lower_rate * (math.sqrt(upper) - math.sqrt(lower))

    return stepped(step, (1.0, 1.0))


# Each with the wirings that say what it is.
KINDS: dict[str, tuple[Callable[[Generator], Plant], Callable[[str], bool]]] = {
    "Wiener": (chain(lag, curve), "filter, static curve".__eq__),
    "Hammerstein": (chain(curve, lag), "static curve, filter".__eq__),
    "Wiener-Hammerstein": (chain(lag, curve, lag), "filter, static curve, filter".__eq__),
    "feedback": (
        feedback,
        {"filter with nonlinear feedback, filter", "static curve, filter, filter, in a loop"}.__contains__,
    ),
    "friction": (friction, "filter with friction".__eq__),
    "backlash": (chain(backlash, lag), "backlash, filter".__eq__),
    "cascade": (cascade, lambda wiring: wiring.startswith(("filter with nonlinear", "integrator with nonlinear"))),
}


class Outcome(NamedTuple):
    kind: str
    seed: int
    miss: float
    """The free run's distance from the noise-free output, over the sensor's."""
    wiring: str


def records(kind: str, seed: int, rows: int = ROWS) -> tuple[Record, Record, np.ndarray]:
    """For training and for the test, and the test's noise-free output. The input is noise, held for a few samples."""
    random = np.random.default_rng([list(KINDS).index(kind), seed])
    plant, total, found = KINDS[kind][0](random), rows + SETTLING_ROWS, []
    for _ in range(2):
        u = lfilter([0.5], [1, -0.5], random.uniform(-2, 2, total + 1)[np.cumsum(random.random(total) < 0.2)])
        y = plant(u)[-rows:]
        found.append(Record({"u": u[-rows:], "y": y + random.normal(0, NOISE * y.std(), rows)}))
    return found[0], found[1], y


def judge(generations: int | None, case: tuple[str, int]) -> Outcome:
    train, test, clean = records(*case)
    with warnings.catch_warnings(action="ignore"):
        model = fit_narx([train], ["u"], ["y"], FitSettings(workers=1, seed=case[1], generations=generations)).model
        try:
            miss = np.sqrt(np.mean((model.simulate(test, START_ROWS)["y"] - clean)[START_ROWS:] ** 2))
        except DivergenceError:
            miss = math.inf
    return Outcome(*case, float(miss / (NOISE * clean.std())), model.wiring)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--generations", type=int)
    parser.add_argument("--processes", type=int)
    given, outcomes = parser.parse_args(), []
    cases = itertools.product(given.kinds, range(given.first_seed, given.first_seed + given.seeds))
    with ProcessPoolExecutor(given.processes) as pool:
        for outcome in pool.map(partial(judge, given.generations), cases):
            print(f"{outcome.kind} {outcome.seed}: {outcome.miss:.2f} times the noise; {outcome.wiring}", flush=True)
            outcomes.append(outcome)
    print("\n| Plant | Nearer than the sensor | Median miss over the noise | True wiring |\n|---|---|---|---|")
    for kind in given.kinds:
        own = [each for each in outcomes if each.kind == kind]
        near, true = sum(each.miss < 1 for each in own), sum(KINDS[kind][1](each.wiring) for each in own)
        print(f"| {kind} | {near} of {len(own)} | {np.median([each.miss for each in own]):.2f} | {true} |")
