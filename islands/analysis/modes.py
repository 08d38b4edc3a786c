"""Describes a step response as a dead time followed by a few lags and resonances, as few as follow it closely."""

import cmath
import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from islands.core.arrays import Floats

_CLOSE, _FAR = 0.004, 0.05  # of the response's peak: a miss that needs no further mode, and one that badly does
_WORTH, _WORTH_IF_FAR = 1 / 3, 0.85  # the share of the miss that a further mode may leave
_MOST_POLES = 10
_HIGHEST = math.log(math.pi)
# Starts for a pair that takes a lag's place: the logarithms of its frequency over the lag's, and of its damping.
_JOINED = ((2.0, 1.3), (1.0, 0.4), (0.5, -0.3), (0.0, -1.2))
_DENSE_ROWS, _FURTHER_ROWS = 800, 200
_BEGUN, _ROUNDING = 0.002, 1e-10  # of the peak
_RINGING = 0.9  # a pair of poles with more damping is two lags
_SHORTEST = 0.2  # samples; a lag that is shorter is over by the next


class Modes(NamedTuple):
    """Times are in samples. The poles are held as logarithms, in which a fit moves them."""

    dead_time: float
    lags: tuple[float, ...] = ()
    """Each one's time constant."""
    pairs: tuple[tuple[float, float], ...] = ()
    """Each one's natural frequency and damping ratio. With a damping above 1, it is two lags."""
    miss: float = math.inf

    @property
    def order(self) -> int:
        return len(self.lags) + 2 * len(self.pairs)

    @property
    def time_constants(self) -> list[float]:
        """The slowest first."""
        found = [*map(math.exp, self.lags)]
        found += [1 / abs(pole) for pair in self.pairs if math.exp(pair[1]) > _RINGING for pole in _poles_of(pair)]
        return sorted((each for each in found if each > _SHORTEST), reverse=True)

    @property
    def resonances(self) -> list[tuple[float, float]]:
        """Each one's natural period and damping ratio, the slowest first."""
        pairs = ((2 * math.pi / math.exp(frequency), math.exp(damping)) for frequency, damping in self.pairs)
        lasting = (each for each in pairs if each[0] > 2 * math.pi * each[1])  # for more than a sample
        return sorted((each for each in lasting if each[1] <= _RINGING), reverse=True)


def modes_of(change: Floats, integrates: bool) -> Modes:
    """`change` starts at the sample of the step. If it `integrates`, it ends in a ramp."""
    response = _Response(change / np.abs(change).max(), integrates)
    best = response.without_modes()
    while best.miss > _CLOSE and best.order < _MOST_POLES:
        one_more, two_more = map(response.fitted, response.with_more(best))
        richer = two_more if one_more.miss > _CLOSE and _is_worth(two_more, one_more) else one_more
        if not _is_worth(richer, best):
            break
        best = richer
    return best


def _is_worth(richer: Modes, simpler: Modes) -> bool:
    return richer.miss < (_WORTH_IF_FAR if simpler.miss > _FAR else _WORTH) * simpler.miss


def _poles_of(pair: tuple[float, float]) -> tuple[complex, complex]:
    frequency, damping = map(math.exp, pair)
    faster = -frequency * (damping + (cmath.sqrt(damping**2 - 1) or 1e-7))
    return frequency**2 / faster, faster


class _Response:
    """The modes' sizes enter linearly, so a fit moves only the dead time and the poles."""

    def __init__(self, change: Floats, integrates: bool) -> None:
        # A ramp's peak grows with the time that it was given.
        scale = np.abs(np.diff(change)).max() if integrates else 1.0
        self._begins, self._integrates = int(np.argmax(np.abs(change) > _BEGUN * scale)), integrates
        self._first_moved = int(np.argmax(np.abs(change) > _ROUNDING))
        first, self._change = max(self._begins - _FURTHER_ROWS, 0), change
        later = np.linspace(self._begins, len(change) - 1, _FURTHER_ROWS).astype(int)
        self._times = np.union1d(np.arange(first, min(self._begins + _DENSE_ROWS, len(change))), later)
        self._is_direct = abs(change[0]) > _FAR * scale

    def without_modes(self) -> Modes:
        if self._integrates:
            return self.fitted(Modes(max(self._begins - 1, 0)))
        jump = int(np.argmax(np.abs(self._change) > 0.5))
        miss = np.abs(self._change - self._change[-1] * (np.arange(len(self._change)) >= jump)).max()
        return Modes(jump, miss=float(miss))

    def with_more(self, modes: Modes) -> tuple[Modes, Modes]:
        """Starts with one further pole and with two. A second lag joins the first in a pair, which may then ring."""
        if modes.lags:
            (lag,) = modes.lags
            options = [
                modes._replace(lags=(), pairs=(*modes.pairs, (-lag + faster, damping))) for faster, damping in _JOINED
            ]
        else:
            lengths = np.linspace(math.log(0.3), math.log(len(self._change)), 12).tolist()
            options = [modes._replace(lags=(each,)) for each in lengths]
        left = np.interp(np.arange(len(self._change)), self._times, self._misses(modes))
        spectrum = np.abs(np.fft.rfft(np.diff(left), 4 * len(left)))
        peak = math.log(math.pi * max(int(spectrum.argmax()), 1) / (len(spectrum) - 1))
        ringing = [modes._replace(pairs=(*modes.pairs, (peak, math.log(damping)))) for damping in (0.01, 0.1, 0.7)]
        return self._likeliest(options), self._likeliest(ringing)

    def _likeliest(self, options: list[Modes]) -> Modes:
        """Several lags in series begin so gently that the dead time may end well before the response shows."""
        delays = {max(row - 1, 0) for row in (self._begins, self._first_moved)}
        return min((each._replace(dead_time=delay) for delay in sorted(delays) for each in options), key=self._squares)

    def fitted(self, start: Modes) -> Modes:
        def modes_at(values: Floats) -> Modes:
            delay, *rest = values.tolist()
            poles, count = np.clip(rest, -16, 16).tolist(), len(start.lags)
            pairs = zip((min(each, _HIGHEST) for each in poles[count::2]), poles[count + 1 :: 2], strict=True)
            return Modes(0.0 if self._is_direct else abs(delay), tuple(poles[:count]), tuple(pairs))

        values = np.array([start.dead_time + 0.01, *start.lags, *(each for pair in start.pairs for each in pair)])
        padding = np.zeros(len(values))  # the method wants at least as many rows as unknowns
        found = least_squares(
            lambda at: np.append(self._misses(modes_at(at)), padding), values, method="lm", max_nfev=30 * len(values)
        )
        return modes_at(found.x)._replace(miss=float(np.abs(found.fun).max()))

    def _squares(self, modes: Modes) -> float:
        return float(np.sum(self._misses(modes) ** 2))

    def _misses(self, modes: Modes) -> Floats:
        since, measured = np.maximum(self._times - modes.dead_time, 0.0), self._change[self._times]
        columns = [np.full(len(since), float(self._is_direct)), since * self._integrates / len(self._change)]
        columns += [-np.expm1(-since / math.exp(lag)) for lag in modes.lags]
        for slower, faster in map(_poles_of, modes.pairs):
            first, second = np.exp(slower * since), np.exp(faster * since)
            columns += [1 - (first + second).real / 2, ((first - second) * abs(faster) / (slower - faster)).real]
        shapes = np.column_stack(columns)
        return np.asarray(measured - shapes @ np.linalg.lstsq(shapes, measured, 1e-9)[0])
