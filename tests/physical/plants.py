"""Plants that SciPy integrates, and the equations that a user might write for them."""

import numpy as np
from scipy.integrate import solve_ivp

from islands import Record

TANK = """
[parameters]
outflow = { start = 0.65, low = 0 }
area = 7
[derivatives]
level = "(q - outflow*sqrt(level)) / area"
[equations]
h = "level"
"""

PENDULUM = """
[parameters]
gravity = { start = 7, low = 0 }
gain = 1.3
[derivatives]
angle = "speed"
speed = "-gravity*sin(angle) + gain*torque"
"""


def steps(rows, low, high, hold, seed):
    return np.repeat(np.random.default_rng(seed).uniform(low, high, rows // hold + 1), hold)[:rows]


def integrated(rates, start, u, step, method="RK45"):
    """The states at each sample, with the input held until the next."""
    states = [np.array(start, float)]
    for value in u[:-1]:
        solved = solve_ivp(lambda _, x, v=value: rates(x, v), (0, step), states[-1], method, rtol=1e-9, atol=1e-11)
        states.append(solved.y[:, -1])
    return np.array(states).T


def noisy(signal, deviation, seed):
    return signal + np.random.default_rng([seed, 1]).normal(0, deviation, len(signal))


def tank(rows=120, noise=0.01, seed=0, outflow=0.5):
    q = steps(rows, 0.4, 1.2, 8, seed)
    (level,) = integrated(lambda x, v: (v - outflow * np.sqrt(x)) / 10, [2.6], q, 5)
    return Record({"q": q, "h": noisy(level, noise, seed)}, sample_time=5)


def pendulum(rows=400, friction=lambda speed: 0.3 * speed, seed=0):
    torque = steps(rows, -1.5, 1.5, 15, seed)
    angle, _ = integrated(lambda x, v: [x[1], v - 9.81 * np.sin(x[0]) - friction(x[1])], [0.6, -0.5], torque, 0.05)
    return Record({"torque": torque, "angle": noisy(angle, 0.005, seed)}, sample_time=0.05)
