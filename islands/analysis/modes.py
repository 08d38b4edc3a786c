"""Describes a step response as a dead time followed by a few lags and resonances, as few as follow it closely."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from islands.core.arrays import Floats

_CLOSE, _FAR = 0.004, 0.05  # of the response's peak: a miss that needs no further mode, and one that badly does
_WORTH, _WORTH_IF_FAR = 1 / 3, 0.85  # the share of the miss that a further mode may leave
_MOST_MODES = 5
_DENSE_ROWS, _FURTHER_ROWS = 800, 200
_BEGUN, _ROUNDING = 0.002, 1e-10  # of the peak
_RINGING = 0.9  # a pair of poles with more damping is two lags
_SHORTEST = 0.1  # samples; a lag that is shorter is over by the next


class Modes(NamedTuple):
    """Times are in samples."""

    dead_time: float
    lags: tuple[float, ...] = ()
    """The logarithms of their time constants."""
    pairs: tuple[tuple[float, float], ...] = ()
    """The logarithm of each resonance's decay rate, and its frequency in radians."""
    miss: float = math.inf

    @property
    def time_constants(self) -> list[float]:
        """The slowest first."""
        found = [*map(math.exp, self.lags)]
        found += [1 / size for size, damping in self._poles if damping > _RINGING for _ in range(2)]
        return sorted((each for each in found if each > _SHORTEST), reverse=True)

    @property
    def resonances(self) -> list[tuple[float, float]]:
        """Each one's natural period and damping ratio, the slowest first."""
        return sorted(
            ((2 * math.pi / size, damping) for size, damping in self._poles if damping <= _RINGING), reverse=True
        )

    @property
    def _poles(self) -> list[tuple[float, float]]:
        sizes = [math.hypot(math.exp(decay), frequency) for decay, frequency in self.pairs]
        return [(size, math.exp(decay) / size) for size, (decay, _) in zip(sizes, self.pairs, strict=True)]


def modes_of(change: Floats, integrates: bool) -> Modes:
    """`change` starts at the sample of the step. If it `integrates`, it ends in a ramp."""
    response = _Response(change / np.abs(change).max(), integrates)
    best = response.without_modes()
    while best.miss > _CLOSE and len(best.lags) + len(best.pairs) < _MOST_MODES:
        lag, *pairs = map(response.fitted, response.with_one_more(best))
        pair = min(pairs, key=lambda each: each.miss)
        richer = pair if pair.miss < (_WORTH_IF_FAR if lag.miss > _FAR else _WORTH) * lag.miss > _CLOSE / 3 else lag
        if not richer.miss < (_WORTH_IF_FAR if best.miss > _FAR else _WORTH) * best.miss:
            break
        best = richer
    if not (best.lags or best.pairs):
        return best
    # Several lags in series begin so gently that a later start fits almost as well.
    earliest = response.fitted(best._replace(dead_time=max(response.first_moved - 1, 0)))
    return min(best, earliest, key=lambda each: each.miss)


class _Response:
    """The modes' sizes enter linearly, so a fit moves only the dead time and the poles."""

    def __init__(self, change: Floats, integrates: bool) -> None:
        # A ramp's peak grows with the time that it was given.
        scale = np.abs(np.diff(change)).max() if integrates else 1.0
        self._begins, self._integrates = int(np.argmax(np.abs(change) > _BEGUN * scale)), integrates
        self.first_moved = int(np.argmax(np.abs(change) > _ROUNDING))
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

    def with_one_more(self, modes: Modes) -> list[Modes]:
        """With a further lag; with a further resonance; and with one in the place of a lag."""
        bare = modes._replace(dead_time=max(self._begins - 1, 0))
        lengths = np.linspace(math.log(0.3), math.log(len(self._change)), 12)
        lags = [bare._replace(lags=(*modes.lags, each)) for each in lengths.tolist()]
        found = [min(lags, key=self._squares)]
        for base in [bare] + [bare._replace(lags=modes.lags[:-1])] * bool(modes.lags):
            left = np.interp(np.arange(len(self._change)), self._times, self._misses(base))
            spectrum = np.abs(np.fft.rfft(np.diff(left), 4 * len(left)))
            frequencies = {math.pi * max(int(spectrum.argmax()), 1) / (len(spectrum) - 1)}
            frequencies |= {math.exp(-each) for each in modes.lags[-1:]}
            pairs = [(math.log(each * damping), each) for each in sorted(frequencies) for damping in (0.01, 0.1, 0.7)]
            found.append(min((base._replace(pairs=(*modes.pairs, each)) for each in pairs), key=self._squares))
        return found

    def fitted(self, start: Modes) -> Modes:
        def modes_at(values: Floats) -> Modes:
            delay, *rest = values.tolist()
            poles, count = np.clip(rest, -16, 16).tolist(), len(start.lags)
            pairs = zip(poles[count::2], (min(abs(each), math.pi) for each in poles[count + 1 :: 2]), strict=True)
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
        for decay, frequency in modes.pairs:
            wave = np.exp(complex(-math.exp(decay), frequency) * since)
            columns += [1 - wave.real, wave.imag]
        shapes = np.column_stack(columns)
        return np.asarray(measured - shapes @ np.linalg.lstsq(shapes, measured, 1e-9)[0])
