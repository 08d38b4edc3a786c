"""The free runs over training data that equations are fitted to, and the parameters that they depend on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline, compiled_lean
from islands.core.dynamics import bounds_about
from islands.core.noise import Noise, whiten
from islands.core.stepping import run_free
from islands.core.training import Training
from islands.fitting.cholesky import dot
from islands.fitting.equations.program import program_of
from islands.fitting.equations.series import SeriesTable, compute_series, fill_values
from islands.fitting.equations.structure import Structure, equation_writing, series_by_equation
from islands.fitting.work import free_run_work

TILE_ROWS = 128
BLOCKS = 8
ESTIMATED_RUNS = 16  # the normal matrix grows with the square of the runs whose start values are fitted


class FreeRuns(NamedTuple):
    """Runs laid end to end in one table, each after `lag` columns of history."""

    table: Floats  # the signals, then the series
    slopes: Floats  # scratch, with a row for each series
    lag: int
    first_output: int  # the table's row; the other outputs and the hidden signals follow it
    measured: Floats  # shape (outputs, columns)
    sizes: Floats  # the unit of each output's errors
    bounds: Floats  # (low, high) of each output, beyond which a run has diverged
    runs: Ints  # (first simulated column, stop)
    weights: Floats  # of each column's squared errors, equal within a run
    observed: Floats  # 1 in each column whose error counts
    has_holes: bool  # whether any simulated column's doesn't
    noise: Floats  # the noise model that whitens the errors: `Noise` as an array, which its owner may change
    tiles: Ints  # (start, stop, block, run), in order, none across a run or a block
    work: Floats  # one number: the work done


class Unknowns(NamedTuple):
    """The parameters after the coefficients: some series' knots, some series' widths, then start values run by run."""

    knots: Ints
    widths: Ints
    start_samples: Ints  # shape (samples, 2): the table's row, and the lag
    start_guesses: Floats  # shape (runs, samples), for the first so many runs; the others start as measured
    start_weights: Floats  # of each sample's squared distance from its guess
    pinned: Ints  # the places of shared parameters that stay as they are


@compiled
def coefficients_only() -> Unknowns:
    none = np.empty(0, np.int64)
    return Unknowns(none, none, np.empty((0, 2), np.int64), np.empty((0, 0)), np.empty(0), none)


def start_weight(residual: Floats) -> float:
    """How many rows' error a measured start value's miss counts as.

    It is one if the free run's residual is the sensor's white noise. A slow residual is the model's own error, which
    start values must not soak up, so they then stay nearer to their measurements.
    """
    rough = float(np.sum(np.diff(residual) ** 2)) / 2
    return max(float(np.sum(residual**2)) / rough, 1.0) if rough > 0 else 1.0


def lay_out_runs(
    training: Training,
    series: SeriesTable,
    outputs: Sequence[str],
    sizes: Floats,
    hidden: int = 0,
    restarts: Sequence[tuple[int, int]] = (),
    restart_weight: float = 1.0,
    one_step_depth: int | None = None,
) -> FreeRuns:
    """A run through each span, then the `restarts`: further (start, stop) within the spans, with their history.

    The `outputs` are neighbours among the training's signals, and are the last of them if there are `hidden` signals.
    Given how far back they are read, the outputs stay as measured, and their predictions go to rows of their own.
    """
    spans, row_weights = [*map(tuple, training.spans), *restarts], training.weights
    laid, reached = training.cut(spans, training.lag), np.cumsum(row_weights)
    source_rows = np.concatenate([np.arange(*span) for span in spans])
    blocks = ((reached - row_weights)[source_rows] * BLOCKS // reached[-1]).astype(int)
    runs, tiles = laid.spans + np.array([training.lag, 0]), []
    for run, (start, stop) in enumerate(runs):
        for first, end in pairwise([start, *(start + 1 + np.flatnonzero(np.diff(blocks[start:stop]))), stop]):
            tiles += [(row, min(row + TILE_ROWS, end), blocks[row], run) for row in range(first, end, TILE_ROWS)]
    whole = replace(training, missing=np.zeros_like(training.missing))
    weights = replace(laid, missing=np.zeros_like(laid.missing)).fitted * whole.weights[source_rows]
    weights[len(row_weights) :] *= restart_weight
    signals = np.vstack([laid.signals, np.zeros((hidden, len(weights)))])
    first_output = training.names.index(outputs[0])
    measured = signals[first_output : first_output + len(outputs)].copy()
    if one_step_depth is not None:
        signals, first_output = np.vstack([signals, measured]), len(signals)
    return FreeRuns(
        table=np.vstack([signals, compute_series(series, signals)]),
        slopes=np.empty((len(series), len(weights))),
        lag=training.lag,
        first_output=first_output,
        measured=measured,
        sizes=sizes,
        bounds=bounds_about(measured),
        runs=runs,
        weights=weights,
        observed=laid.complete(one_step_depth or 0).astype(np.float64),
        has_holes=bool(laid.missing.any()),
        noise=np.zeros(len(Noise())),
        tiles=np.array(tiles, np.int64),
        work=np.zeros(1),
    )


@compiled_inline
def first_start_value(structure: Structure, unknowns: Unknowns) -> int:
    """Its place among the parameters, which is the number of those that all runs share."""
    return int(structure.first_term[-1]) + len(unknowns.knots) + len(unknowns.widths)


@compiled_inline
def needs_filter(runs: FreeRuns) -> bool:
    """Whether the errors are whitened, or some of them left out."""
    return bool(runs.has_holes or dot(runs.noise, runs.noise) > 0)


@compiled_inline
def recompute_series(runs: FreeRuns, structure: Structure, series: int) -> None:
    fill_values(structure.series[series], runs.table, runs.table[structure.first_series + series])


@compiled_lean
def _recompute_if_given(runs: FreeRuns, structure: Structure, series: int) -> None:
    """A run computes the others as it goes."""
    if equation_writing(structure, structure.series[series].signal) < 0:
        recompute_series(runs, structure, series)


@compiled
def compute_given_series(runs: FreeRuns, structure: Structure) -> None:
    """For a table that was laid out without this structure's series."""
    listed, starts = series_by_equation(structure)
    for series in listed[: starts[1]]:
        recompute_series(runs, structure, series)


@compiled
def free_run_error(
    runs: FreeRuns, structure: Structure, unknowns: Unknowns, parameters: Floats, give_up: float
) -> float:
    """Simulate every run in the table, and return the weighted squared error: infinite on divergence or past `give_up`.

    The knots and widths are written into the structure's series.
    """
    table, place = runs.table, structure.first_term[-1]
    for series in unknowns.knots:
        structure.series[series].origin = parameters[place]
        _recompute_if_given(runs, structure, series)
        place += 1
    for series in unknowns.widths:
        if not parameters[place] > 0:
            return np.inf
        structure.series[series].gain = 1 / parameters[place]
        _recompute_if_given(runs, structure, series)
        place += 1
    program, error = program_of(structure, parameters, True, runs.bounds[:0]), 0.0
    white, is_filtered = np.empty(table.shape[1]), needs_filter(runs)
    for run in range(len(runs.runs)):
        start, stop, squares = runs.runs[run, 0], runs.runs[run, 1], 0.0
        for output in range(len(runs.measured)):
            for k in range(start - runs.lag, start):
                table[runs.first_output + output, k] = runs.measured[output, k]
        for i in range(len(unknowns.start_samples) if run < len(unknowns.start_guesses) else 0):
            table[unknowns.start_samples[i, 0], start - unknowns.start_samples[i, 1]] = parameters[place]
            squares += unknowns.start_weights[i] * (parameters[place] - unknowns.start_guesses[run, i]) ** 2
            place += 1
        for k in range(start - runs.lag, start):
            program.refresh(table, k)
        reached = run_free(program, table, start, stop, runs.first_output, runs.bounds, runs.bounds[:0])
        live = len(program.live) - program.live_starts[0]
        runs.work[0] += free_run_work(reached - start, structure.first_term[-1], live)
        for output in range(len(runs.measured)):
            measured, simulated, misses = (
                runs.measured[output, start:],
                table[runs.first_output + output, start:],
                white[: stop - start],
            )
            for k in range(len(misses)):
                misses[k] = measured[k] - simulated[k]
            if is_filtered:
                whiten(Noise(runs.noise[0], runs.noise[1], runs.noise[2]), misses, runs.observed[start:], misses)
            squares += dot(misses, misses) / runs.sizes[output] ** 2
        error += runs.weights[start] * squares
        if reached < stop or error > give_up:
            return np.inf
    return error
