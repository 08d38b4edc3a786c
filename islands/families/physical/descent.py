"""Goes downhill from a point, with as many substeps as the integrator turns out to need."""

from collections.abc import Sequence

import numpy as np

from islands.core.arrays import Floats
from islands.core.limits import MAX_SUBSTEPS
from islands.core.noise import Noise
from islands.families.physical.problem import COARSE, FINE, PointProblem
from islands.families.physical.runs import GUESSES, Point, Runs
from islands.fitting.marquardt import Stopping

ROUGHLY = Stopping(iterations=25, tolerance=1e-4, first_damping=1e-2, tries=8)
EXACTLY = Stopping(iterations=100, tolerance=1e-9, first_damping=1e-4, tries=10)

_BRIEFLY = ROUGHLY._replace(iterations=8)
_GROWTH, _ROWS_PER_UNKNOWN = 4, 8
_START_ROWS = 300
# The integrator's error should be slight beside the residual. A kink makes it fall slowly, so beyond some substeps it
# only has to be small beside the output.
_SLIGHT, _NEGLIGIBLE, _SMALL = 0.03, 1e-7, 3e-3
_MANY_SUBSTEPS = 32


def descended(runs: Runs, point: Point, stopping: Stopping, noises: Sequence[Noise] = ()) -> Point | None:
    """None if it diverges. The outputs' weights follow their errors, so it goes again once those have changed."""
    found = PointProblem(runs, point, runs.spans, runs.free, noises, COARSE if runs.switches else FINE).solved(stopping)
    return found and PointProblem(runs, found, runs.spans, runs.free, noises).solved(stopping)


def grown(runs: Runs, point: Point) -> Point | None:
    """On ever longer first parts of the runs. A wrong frequency, say, has no local minima in a short one."""
    rows, longest = _ROWS_PER_UNKNOWN * (len(runs.free) + len(runs.states) + 1), int(np.diff(runs.spans).max())
    while _GROWTH * rows < 2 * longest:
        if not (found := PointProblem(runs, point, runs.first_part(rows), runs.free).solved(_BRIEFLY)):
            return None
        point, rows = found, _GROWTH * rows
    return descended(runs, point, ROUGHLY)


def started(runs: Runs, values: Floats, substeps: int) -> Point | None:
    """These values, with the start values that suit them."""
    spans, lanes = runs.first_part(_START_ROWS), np.repeat(values[:, None], GUESSES, axis=1)
    point = runs.best_lane(lanes, runs.guessed_starts(), substeps, spans)
    return point and PointProblem(runs, point, spans, runs.free[:0]).solved(ROUGHLY)


def substeps_for(runs: Runs, values: Floats) -> int | None:
    """The fewest with which the runs' first rows are about right, or None if they diverge with any."""
    spans, lanes = runs.first_part(_START_ROWS // len(runs.spans) + 10), np.repeat(values[:, None], GUESSES, axis=1)
    bounded = None
    for substeps in (1 << power for power in range(MAX_SUBSTEPS.bit_length() if runs.model.system.states else 1)):
        if point := runs.best_lane(lanes, runs.guessed_starts(), substeps, spans):
            gap = runs.residual(point, spans) - runs.residual(point._replace(substeps=2 * substeps), spans)
            if (runs.errors(gap, spans) < _SMALL * runs.sizes).all():
                return substeps
            bounded = bounded or substeps
    return bounded


def is_accurate(runs: Runs, point: Point) -> bool:
    """Whether twice the substeps would change nothing that matters."""
    if not runs.model.system.states:
        return True
    residual = runs.residual(point)
    gaps = runs.errors(residual - runs.residual(point._replace(substeps=2 * point.substeps)))
    floor = (_SMALL if point.substeps >= _MANY_SUBSTEPS else _NEGLIGIBLE) * runs.sizes
    return bool(np.isfinite(gaps).all() and (gaps <= np.maximum(_SLIGHT * runs.errors(residual), floor)).all())


def with_enough_substeps(runs: Runs, point: Point, stopping: Stopping, most: int = MAX_SUBSTEPS) -> Point:
    """With as few as are accurate, but at most so many. A fit can lean on the integrator's error, so it goes on."""
    while point.substeps > 1 and is_accurate(runs, fewer := point._replace(substeps=point.substeps // 2)):
        point = fewer
    while point.substeps < min(most, MAX_SUBSTEPS) and not is_accurate(runs, point):
        finer = point._replace(substeps=2 * point.substeps)
        point = descended(runs, finer, stopping) or finer
    return point
