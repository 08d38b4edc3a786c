"""Constrained test problems, for both sides of a comparison: (objectives, constraints, lower, upper, integers).

They are Osyczka and Kundu's, Tanaka's, Deb's welded beam, and Golinski's speed reducer, whose third gene counts teeth.
"""

import numpy as np

Array = np.ndarray


def osy(x: Array) -> Array:
    a, b, c, d, e, _ = x.T
    distance = 25 * (a - 2) ** 2 + (b - 2) ** 2 + (c - 1) ** 2 + (d - 4) ** 2 + (e - 1) ** 2
    return np.column_stack([-distance, np.sum(x**2, axis=1)])


def osy_limits(x: Array) -> Array:
    a, b, c, d, e, f = x.T
    sums = [(2 - a - b) / 2, (a + b - 6) / 6, (b - a - 2) / 2, (a - 3 * b - 2) / 2]
    return np.column_stack([*sums, ((c - 3) ** 2 + d - 4) / 4, (4 - (e - 3) ** 2 - f) / 4])


def tnk_limits(x: Array) -> Array:
    a, b = x.T
    wave = 1 + 0.1 * np.cos(16 * np.arctan2(a, b)) - a**2 - b**2
    return np.column_stack([wave, 2 * ((a - 0.5) ** 2 + (b - 0.5) ** 2) - 1])


def beam(x: Array) -> Array:
    weld, length, height, width = x.T
    cost = 1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length)
    return np.column_stack([cost, 2.1952 / (height**3 * width)])


def beam_limits(x: Array) -> Array:
    weld, length, height, width = x.T
    radius, direct = np.hypot(length, weld + height) / 2, 6000 / (np.sqrt(2) * weld * length)
    moment = np.sqrt(2) * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    twist = 6000 * (14 + length / 2) * radius / moment
    shear = np.sqrt(direct**2 + twist**2 + direct * twist * length / radius)
    buckling = 64746.022 * (1 - 0.0282346 * height) * height * width**3
    stress = 504_000 / (height**2 * width)
    return np.column_stack([shear / 13_600 - 1, stress / 30_000 - 1, (weld - width) / 4.875, 1 - buckling / 6000])


def _shaft_stress(x: Array, length: Array, diameter: Array, load: float) -> Array:
    return np.sqrt((745 * length / (x[:, 1] * x[:, 2])) ** 2 + load) / (0.1 * diameter**3)


def reducer(x: Array) -> Array:
    face, module, teeth, first, second, thin, thick = x.T
    gears = 0.7854 * face * module**2 * (10 * teeth**2 / 3 + 14.933 * teeth - 43.0934)
    shafts = 7.477 * (thin**3 + thick**3) + 0.7854 * (first * thin**2 + second * thick**2)
    return np.column_stack(
        [gears + shafts - 1.508 * face * (thin**2 + thick**2), _shaft_stress(x, first, thin, 1.69e7)]
    )


def reducer_limits(x: Array) -> Array:
    face, module, teeth, first, second, thin, thick = x.T
    ratios = [27 / (face * module**2 * teeth), 397.5 / (face * module**2 * teeth**2), module * teeth / 40]
    ratios += [1.93 * first**3 / (module * teeth * thin**4), 1.93 * second**3 / (module * teeth * thick**4)]
    ratios += [face / module / 12, 5 * module / face, (1.5 * thin + 1.9) / first, (1.1 * thick + 1.9) / second]
    ratios += [_shaft_stress(x, first, thin, 1.69e7) / 1300, _shaft_stress(x, second, thick, 1.575e8) / 1100]
    return np.column_stack(ratios) - 1


PROBLEMS = {
    "OSY": (osy, osy_limits, [0, 0, 1, 0, 1, 0], [10, 10, 5, 6, 5, 10], []),
    "TNK": (np.copy, tnk_limits, [0, 0], [np.pi, np.pi], []),
    "welded beam": (beam, beam_limits, [0.125, 0.1, 0.1, 0.125], [5, 10, 10, 5], []),
    "speed reducer": (
        reducer,
        reducer_limits,
        [2.6, 0.7, 17, 7.3, 7.3, 2.9, 5],
        [3.6, 0.8, 28, 8.3, 8.3, 3.9, 5.5],
        [2],
    ),
}
