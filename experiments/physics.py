"""Fits of written equations: the cascaded tanks, and a pendulum from poor starts beside SciPy's usual recipe."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
from harness import HERE, pin_to_one_core
from scipy.integrate import odeint
from scipy.optimize import least_squares

from islands import Record, fit_physical, read_record

TRUE, STEP, ROWS, HOLD = np.array([9.81, 0.3, 1.0]), 0.05, 600, 15
PENDULUM = """
[parameters]
gravity = {{ start = {}, low = 0 }}
friction = {{ start = {}, low = 0 }}
gain = {{ start = {}, low = 0 }}
[derivatives]
angle = "speed"
speed = "gain*torque - gravity*sin(angle) - friction*speed"
"""


def swing(values: np.ndarray, torques: np.ndarray) -> np.ndarray:
    """`values` are the parameters and then the start. Each torque is held for some samples."""
    (gravity, friction, gain), states = values[:3], [values[None, 3:]]

    def rates(x: np.ndarray, _: float, torque: float) -> list[float]:
        return [x[1], gain * torque - gravity * np.sin(x[0]) - friction * x[1]]

    for torque in torques:
        states.append(odeint(rates, states[-1][-1], STEP * np.arange(HOLD + 1), (torque,))[1:])
    return np.vstack(states)[:ROWS, 0]


def pendulums(count: int) -> None:
    """The starts are up to ten times off."""
    results: dict[str, list[tuple[bool, float]]] = {"islands": [], "SciPy": []}
    for seed in range(-1, count):  # the first loads the compiled code
        random = np.random.default_rng(seed + 1)
        torques, start = random.uniform(-1.5, 1.5, ROWS // HOLD), TRUE * 10 ** random.uniform(-1, 1, 3)
        angle = swing(np.append(TRUE, [0.6, -0.5]), torques) + random.normal(0, 0.005, ROWS)
        record = Record({"torque": np.repeat(torques, HOLD), "angle": angle}, sample_time=STEP)
        began = time.perf_counter()
        ours = fit_physical([record], ["torque"], ["angle"], PENDULUM.format(*start), workers=1).model.values
        between = time.perf_counter()
        theirs = least_squares(
            lambda values, torques=torques, angle=angle: swing(values, torques) - angle,
            np.append(start, [angle[0], 0]),
            bounds=([0, 0, 0, -np.inf, -np.inf], np.inf),
        ).x[:3]
        seconds = between - began, time.perf_counter() - between
        for found, took, rows in zip((list(ours.values()), theirs), seconds, results.values(), strict=True):
            rows += [(np.allclose(found, TRUE, rtol=0.03), took)] * (seed >= 0)
    for name, rows in results.items():
        print(f"{name}: {sum(r for r, _ in rows)} of {count} right, in {statistics.median(s for _, s in rows):.2f} s")


def cascaded_tanks(data: Path, seeds: int) -> None:
    train, test = (read_record(data / f"cascaded_tanks/{n}.csv", ["u", "y"], sample_time=4) for n in ("train", "test"))
    for add_terms in (False, True):
        for seed in range(seeds):
            began, file = time.perf_counter(), HERE / "cascaded_tanks.toml"
            model = fit_physical([train], ["u"], ["y"], file, seed=seed, workers=1, add_terms=add_terms).model
            seconds, errors = time.perf_counter() - began, (model.rmse([train])["y"], model.rmse([test], init=50)["y"])
            added = list(model.numbers)[len(model.parameters) :]
            print(
                f"Tanks, seed {seed}: {errors[0]:.3f} in training, {errors[1]:.3f} in the test, {seconds:.0f} s", *added
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the data sets")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    pin_to_one_core()
    pendulums(20)
    cascaded_tanks(arguments.data, arguments.seeds)
