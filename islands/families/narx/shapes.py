"""The origins, knots and widths that suit a signal's data."""

import math

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.core.training import Training
from islands.families.narx.model.equation import Series
from islands.families.narx.settings import NarxSettings

_NEAR_ZERO = 0.25  # a mean within this many deviations of zero isn't an operating point
_FAR_FROM_ZERO = 100.0  # beyond this many, powers about zero are too collinear to fit
_KNOTS = 10  # equal steps of the range
_PARTS, _LEAST_PARTS = 12, 3


def choose_origins(training: Training, settings: NarxSettings) -> list[dict[str, float]]:
    """The ways to centre the signals that are worth a search."""
    origin, means, zeros = settings.origin, {}, {}
    for name, signal in zip(training.names, training.signals, strict=True):
        means[name] = _operating_point(signal)
        far = origin == "auto" and abs(signal.mean()) > _FAR_FROM_ZERO * signal.std()
        zeros[name] = means[name] if far else 0.0
    # The user's own terms are meant about zero.
    if origin == "auto" and not (settings.require or settings.forbid):
        return [means] if means == zeros else [means, zeros]
    return [means if origin == "mean" else zeros]


def shaped_series(name: str, signal: Floats, changes: Floats, kinds: set[str]) -> list[Series]:
    """Every series of the allowed kinds, for a signal and its changes from sample to sample."""
    low, high, deviation = signal.min(), signal.max(), signal.std()
    centre = 0.0 if low < 0 < high else _operating_point(signal)
    found = []
    if "hinge" in kinds:
        for step in range(1, _KNOTS):
            knot = rounded(low + (high - low) * step / _KNOTS, deviation)
            if _is_common(signal < knot) and _is_common(signal > knot):
                found.append(Series(name, "min" if 2 * step < _KNOTS else "max", origin=knot))
    if "sqrt" in kinds and low > -0.1 * high:
        found.append(Series(name, "sqrt", origin=0.0 if low < high - low else rounded(low - deviation, deviation)))
    found += _symmetric_series(name, False, centre, [deviation, deviation / 3], kinds)
    if "difference" in kinds and changes.std() > 0:
        found.append(Series(name, difference=True))
        found += _symmetric_series(name, True, 0.0, [changes.std() / 2, changes.std() / 20], kinds)
    return list(dict.fromkeys(found))


def _is_common(rows: Flags) -> bool:
    """A hinge that bends for one event alone would fit whatever happened during it."""
    return sum(bool(part.any()) for part in np.array_split(rows, _PARTS)) >= _LEAST_PARTS


def _symmetric_series(name: str, difference: bool, origin: float, widths: list[float], kinds: set[str]) -> list[Series]:
    found = [Series(name, "abs", difference, origin), Series(name, "sign", difference, origin)]
    found += [Series(name, "tanh", difference, origin, rounded(width, width)) for width in widths]
    return [series for series in found if series.shape in kinds]


def _operating_point(signal: Floats) -> float:
    mean, deviation = float(np.mean(signal)), float(np.std(signal))
    return rounded(mean, deviation) if abs(mean) > _NEAR_ZERO * deviation else 0.0


def rounded(value: float, spread: float, digits: int = 1) -> float:
    """The value to so many digits below the spread's first, so that it reads well in an equation."""
    return round(float(value), digits - math.floor(math.log10(spread))) + 0.0 if spread else float(value)
