"""The least-squares problem in the free parameters and the start values of each run."""

from collections.abc import Sequence

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.noise import Noise
from islands.families.physical.lanes import normal_of
from islands.families.physical.runs import Point, Runs
from islands.fitting.marquardt import Stopping, hold_at_bounds, levenberg_marquardt, move_within
from islands.fitting.noise import whiten_spans

# Derivatives are differences. A nudge should move the outputs by this share of their size, whatever its unit.
# A coarse one also moves the moments at which a condition switches, which a fine one never does.
FINE, COARSE = 1e-7, 2e-2
_LEEWAY = 1e3
_LARGEST_NUDGE = 0.05  # of a value that isn't zero
_TRIES = 3
_SPREAD = 2.0  # of the range of a hidden state's run, within which its start is expected


class PointProblem:
    """About a point, whose errors set the outputs' weights. `moving` are the places of the values that it moves."""

    def __init__(
        self, runs: Runs, at: Point, spans: Ints, moving: Ints, noises: Sequence[Noise] = (), aim: float = FINE
    ) -> None:
        self._runs, self._at, self._spans, self._moving, self._noises = runs, at, spans, moving, noises
        self._observed = runs.observed.astype(np.float64)
        self.sizes = runs.errors(self.whitened(runs.residual(at, spans)[:, None])[:, 0], spans)
        self.start = np.append(at.values[moving], at.starts)
        magnitudes = np.append(np.abs(at.values[moving]), np.abs(at.starts).max(axis=0))
        self._aim, self._nudges = aim, aim * np.where(magnitudes > 0, magnitudes, 1.0)
        self._is_tuned = False
        if self.is_sound:
            self._expected, self._pulls = self._expected_starts()

    @property
    def is_sound(self) -> bool:
        return bool(np.isfinite(self.sizes).all() and np.isfinite(self._runs.signals).all())

    def solved(self, stopping: Stopping) -> Point | None:
        """None if the start diverges."""
        if not self.is_sound:
            return None
        enough = self._runs.count(self._spans) * float(np.sum((self._runs.least_errors / self.sizes) ** 2))
        held = np.zeros(len(self.start))
        return self._point(levenberg_marquardt(self, self.start.copy(), held, stopping._replace(enough=enough))[0])

    def error(self, parameters: Floats, give_up: float) -> float:
        runs = self._runs
        move_within(parameters, runs.low[self._moving], runs.high[self._moving])
        point = self._point(parameters)
        white = self.whitened(runs.residual(point, self._spans)[:, None])[:, 0] / self.sizes[:, None]
        error = np.sum(white**2) + np.sum((self._pulls * (point.starts - self._expected)) ** 2)
        return float(np.fmin(error, np.inf))

    def normal_matrix(self, parameters: Floats) -> Floats:
        point, shared, runs = self._point(parameters), len(self._moving), self._runs
        normal = normal_of(self.columns(point), self._spans, shared)
        places, pulls = np.arange(shared, len(parameters)), self._pulls.ravel() ** 2
        normal[places, places] += pulls
        normal[places, -1] = normal[-1, places] = normal[places, -1] + pulls * (self._expected - point.starts).ravel()
        return hold_at_bounds(normal, parameters, runs.low[self._moving], runs.high[self._moving])

    def columns(self, point: Point, factor: float = 1.0) -> Floats:
        """Shape (outputs, derivatives then the residual, columns), whitened and weighted.

        The nudges that give the derivatives are so many times the usual ones.
        """
        for _ in range(1 if self._is_tuned else _TRIES):
            nudges, misses = self._nudged(point, factor)
            changes = misses[:, -1:] - misses[:, :-1]
            if factor != 1 or self._tune(point, changes):
                break
        self._is_tuned = True
        misses[:, :-1] = np.nan_to_num(changes, copy=False) / nudges[:, None]
        return np.asarray(self.whitened(misses) / self.sizes[:, None, None])

    def whitened(self, misses: Floats) -> Floats:
        """Of shape (outputs, lanes, columns)."""
        misses = np.array(misses) if self._noises else misses
        for noise, lanes in zip(self._noises, misses, strict=False):
            for lane in lanes:
                whiten_spans(noise, lane, self._observed, self._spans, lane)
        return misses

    def _nudged(self, point: Point, factor: float) -> tuple[Floats, Floats]:
        """A lane for each nudge, and a last one without any. No nudge leaves the bounds."""
        shared, count, runs = len(self._moving), len(self._nudges), self._runs
        nudges, values = factor * self._nudges, np.repeat(point.values[:, None], count + 1, axis=1)
        moved = point.values[self._moving] + nudges[:shared]
        nudges[:shared] *= np.where((moved < runs.low[self._moving]) | (moved > runs.high[self._moving]), -1, 1)
        values[self._moving, np.arange(shared)] += nudges[:shared]
        starts = np.repeat(point.starts[:, :, None], count + 1, axis=2)
        starts[:, np.arange(count - shared), np.arange(shared, count)] += nudges[shared:]
        return nudges, runs.misses(values, starts, point.substeps, self._spans)

    def _tune(self, point: Point, changes: Floats) -> bool:
        """Sets the next nudges by the `changes` that the last ones made. True if those were about right."""
        effects = np.fmin((np.abs(changes).max(axis=2) / self._runs.sizes[:, None]).max(axis=0), 1.0)
        magnitudes = np.append(np.abs(point.values[self._moving]), np.abs(point.starts).max(axis=0))
        # A value that has come near zero may need a nudge that is larger than itself.
        largest = np.where(
            (magnitudes > 0) & (effects > 0),
            np.maximum(min(_LARGEST_NUDGE, 1e4 * self._aim) * magnitudes, self._nudges),
            np.inf,
        )
        wanted = np.minimum(self._nudges * self._aim / np.maximum(effects, self._aim / _LEEWAY), largest)
        self._nudges = np.where((effects > 0) | (not self._is_tuned), wanted, self._nudges)
        return bool(((effects > self._aim / _LEEWAY) & (effects < min(self._aim * _LEEWAY, 0.1))).all())

    def _expected_starts(self) -> tuple[Floats, Floats]:
        """And the weight of a departure from each. A measured state is as sure as its sensor."""
        runs, expected, pulls = self._runs, self._runs.guessed_starts()[:, :, 0], np.empty_like(self._at.starts)
        simulated = np.concatenate([np.arange(*span) for span in self._spans.tolist()])
        for place, (output, row) in enumerate(zip(runs.measured_by, runs.state_places[:, 0], strict=True)):
            if output is None:
                signal = runs.signals[row, simulated]
                expected[:, place] = mean = signal.mean()
                pulls[:, place] = 1 / (
                    _SPREAD * (np.ptp(signal) + np.abs(self._at.starts[:, place] - mean).max()) or 1.0
                )
            else:
                pulls[:, place] = 1 / self.sizes[output]
        return expected, pulls

    def _point(self, parameters: Floats) -> Point:
        values = self._at.values.copy()
        values[self._moving] = parameters[: len(self._moving)]
        return Point(values, parameters[len(self._moving) :].reshape(self._at.starts.shape), self._at.substeps)
