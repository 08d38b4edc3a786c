"""How well the data pin each parameter down, and which of them they can't tell apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from islands.core.arrays import Floats
from islands.core.noise import Noise
from islands.families.physical.problem import PointProblem
from islands.families.physical.runs import Point, Runs
from islands.fitting.choice.rules import WHITE
from islands.fitting.correlation import correlation_length
from islands.fitting.jackknife import jackknife

_WIDER = 100.0  # nudges to both sides, which leave less rounding in the derivatives
_NOTHING = 3e-6  # a combination of parameters whose effect is this share of each one's has none
_INVOLVED = 0.02  # a parameter's least part in such a combination
_ENTANGLED = 30.0  # times the standard error that a parameter would have if the others were known


class Uncertainty(NamedTuple):
    errors: list[float | None]
    """The standard error of each of a model's numbers, if it has one."""
    inseparable: tuple[tuple[str, ...], ...]


def uncertainty_at(runs: Runs, point: Point, noises: Sequence[Noise]) -> Uncertainty:
    """From the linearised fit. One at its bound is taken as known."""
    names, errors = list(runs.model.numbers), list[float | None]([None] * len(point.values))
    moving = runs.free[
        (runs.low[runs.free] < point.values[runs.free]) & (point.values[runs.free] < runs.high[runs.free])
    ]
    if not len(moving):
        return Uncertainty(errors, ())
    slopes, residual, sizes = _slopes(runs, PointProblem(runs, point, runs.spans, moving, noises), point, len(moving))
    padding = np.zeros((max(len(moving) - len(slopes), 0), len(moving)))
    _, strengths, directions = np.linalg.svd(np.vstack([slopes, padding]), full_matrices=False)
    is_told = strengths > _NOTHING
    spare = max(len(residual) - int(is_told.sum()) - point.starts.size, 1)
    noise = np.sqrt(np.sum(residual**2) / spare)
    roots = directions[is_told].T / strengths[is_told]
    deviations = noise * np.linalg.norm(roots, axis=1)
    is_free = np.linalg.norm(directions[~is_told], axis=0) > _INVOLVED
    if correlation_length(residual, 0.0) > WHITE:
        kept = slopes @ directions[is_told].T @ directions[is_told]
        deviations = np.fmax(deviations, jackknife(np.column_stack([kept, residual])))
    for place, deviation in zip(moving[~is_free], (deviations / sizes)[~is_free].tolist(), strict=True):
        errors[place] = deviation
    # One may also be as uncertain as it is large, only because another can stand in for it.
    is_vague = (
        (deviations / sizes > np.abs(point.values[moving])) & (np.linalg.norm(roots, axis=1) > _ENTANGLED) & ~is_free
    )
    units = roots / np.linalg.norm(roots, axis=1, keepdims=True).clip(1e-300)
    likeness = np.abs(units @ units.T) - np.eye(len(units))
    links = (np.abs(directions[~is_told].T @ directions[~is_told]) > _INVOLVED**2) & np.outer(is_free, is_free)
    links[is_vague, likeness.argmax(axis=1)[is_vague]] = True
    labels = connected_components(links, directed=False)[1]
    groups = (np.flatnonzero(labels == label) for label in dict.fromkeys(labels[is_free | is_vague].tolist()))
    return Uncertainty(errors, tuple(tuple(names[place] for place in moving[group]) for group in groups))


def _slopes(runs: Runs, problem: PointProblem, point: Point, count: int) -> tuple[Floats, Floats, Floats]:
    """What each parameter does that no start value can, in units of all that it does; the residual; those units."""
    problem.columns(point)
    columns = (problem.columns(point, _WIDER) + problem.columns(point, -_WIDER)) / 2
    sizes = np.sqrt(np.sum(columns[:, :count] ** 2, axis=(0, 2))).clip(1e-300)
    pieces = []
    for start, stop in runs.spans.tolist():
        rows = start + np.flatnonzero(runs.observed[start:stop])
        piece = columns[:, :, rows].transpose(0, 2, 1).reshape(-1, columns.shape[1])
        slopes, by_starts = piece[:, :count] / sizes, piece[:, count:-1]
        by_starts = by_starts / np.linalg.norm(by_starts, axis=0).clip(1e-300)
        slopes -= by_starts @ np.linalg.lstsq(by_starts, slopes, _NOTHING)[0]
        pieces.append(np.column_stack([slopes, piece[:, -1]]))
    table = np.vstack(pieces)
    return table[:, :-1], table[:, -1].copy(), sizes
