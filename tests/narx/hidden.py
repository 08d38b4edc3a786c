"""Hand-written models with hidden signals, and the same plants by SciPy's filters."""

import numpy as np
from scipy.signal import butter, cheby1, lfilter

from islands import Equation, NarxModel, Record, Series
from tests.narx.builders import term

FIRST, SECOND = cheby1(3, 0.5, 0.25), butter(2, 0.3)


def filter_terms(coefficients, source, target):
    b, a = coefficients
    own = [term(-float(value), (target, lag)) for lag, value in enumerate(a) if lag]
    return (*own, *(term(float(value), (source, lag)) for lag, value in enumerate(b)))


def wiener_hammerstein(shared=False):
    """A filter, a static curve and a filter. With `shared`, a second output reads the same hidden signals."""
    curve = (
        term(1.0, ("x1", 0)),
        term(-0.7, (Series("x1", "max", origin=0.3), 0)),
        term(0.4, (Series("x1", "tanh", origin=-0.5, width=0.4), 0)),
    )
    equations = [
        Equation("x1", filter_terms(FIRST, "u", "x1"), hidden=True),
        Equation("x2", curve, hidden=True),
        Equation("y", filter_terms(SECOND, "x2", "y")),
    ]
    equations += [Equation("z", (term(0.5, ("z", 1)), term(1.0, ("x1", 1), ("x2", 0))))] * shared
    return NarxModel(("u",), tuple(equations), dict.fromkeys(["u", *(e.output for e in equations)], (-3.0, 3.0)))


def by_filters(rows=600, seed=0, skipped=0, noise=0.0):
    """It rests under a zero input at first, unless some rows are `skipped`."""
    generator = np.random.default_rng(seed)
    u = np.append(np.zeros(300), generator.uniform(-3, 3, skipped + rows - 1))
    x1 = lfilter(*FIRST, u)
    x2 = x1 - 0.7 * np.maximum(x1 - 0.3, 0) + 0.4 * np.tanh((x1 + 0.5) / 0.4)
    outputs = {"y": lfilter(*SECOND, x2), "z": lfilter([1], [1, -0.5], np.roll(x1, 1) * x2 * (np.arange(len(u)) > 0))}
    return Record(
        {"u": u[-rows:]} | {name: y[-rows:] + generator.normal(0, noise, rows) for name, y in outputs.items()}
    )
