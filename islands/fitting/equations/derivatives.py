"""Derivatives of free runs by coefficients, knots, widths and start values, with or without hidden signals.

Each parameter has a column. It is filled with the parameter's direct effect on each equation, a tile of rows at a time,
and then spread through the equations' linearised links. The outputs' entries are whitened as their errors are. Only the
columns' inner products are kept.
"""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled, compiled_lean
from islands.core.lanes import LANES
from islands.fitting.equations.columns import (
    add_products,
    add_squares,
    groups_for,
    new_columns,
    next_tile,
    whiten_group,
)
from islands.fitting.equations.direct import fill_gains, fill_shapes, fill_terms, prepare_series
from islands.fitting.equations.free_runs import TILE_ROWS, FreeRuns, Unknowns, first_start_value, needs_filter
from islands.fitting.equations.links import links_of, spread
from islands.fitting.equations.structure import Structure, equation_writing
from islands.fitting.work import derivative_work

_FORGOTTEN = 1e-30  # a start value's effect below this is dropped, before it slows the processor as a denormal number


class Products(NamedTuple):
    """Weighted inner products of derivatives. The shared parameters are followed by the residual."""

    blocks: Floats  # shape (blocks, shared + 1, shared + 1)
    starts: Floats  # shape (runs, start samples, shared + 1 + start samples); each row up to its own place
    cross: Floats  # shape (absent terms, shared + 1), padded
    own: Floats  # of each absent term with itself


@compiled_lean
def _seed_starts(columns: Floats, structure: Structure, unknowns: Unknowns, first: int, history: int) -> None:
    """Each start value moves its own sample of the history."""
    for i in range(len(unknowns.start_samples)):
        stretch, lag = equation_writing(structure, unknowns.start_samples[i, 0]), unknowns.start_samples[i, 1]
        columns[(first + i) // LANES, stretch, history - lag, (first + i) % LANES] = 1.0


@compiled_lean
def _forget(columns: Floats, first: int, stop: int, history: int) -> None:
    """Clear what is left of the columns `first` to `stop` in the history, where it has become tiny."""
    for j in range(first, stop):
        for stretch in range(columns.shape[1]):
            for k in range(history):
                if abs(columns[j // LANES, stretch, k, j % LANES]) < _FORGOTTEN:
                    columns[j // LANES, stretch, k, j % LANES] = 0.0


@compiled_lean
def _multiply(
    columns: Floats, stretch: int, start: int, stop: int, fitted: int, weight: float, sums: Floats, cross: Floats,
    own: Floats,
) -> None:  # fmt: skip
    """Add the products of the first `fitted` groups to `sums`, and those of the absent terms to `cross` and `own`."""
    for group in range(len(columns)):
        values, is_absent = columns[group, stretch, start:stop], group >= fitted
        first = (group - fitted * is_absent) * LANES
        for other in range(min(group + 1, fitted)):
            add_products(
                values, columns[other, stretch, start:stop], weight, cross if is_absent else sums, first, other * LANES
            )
        if is_absent:
            add_squares(values, weight, own, first)


@compiled
def differentiate(
    runs: FreeRuns, structure: Structure, unknowns: Unknowns, parameters: Floats, absent: Structure, blocks: Floats
) -> Products:
    """About the runs that the table holds, which must be those of these parameters.

    `absent` has further terms for the same equations, whose coefficients are zero. `blocks` is overwritten.
    """
    prepare_series(runs, structure, unknowns, absent)
    links, shared = links_of(structure, TILE_ROWS), first_start_value(structure, unknowns)
    history, samples, options = links.history, len(unknowns.start_samples), absent.first_term[-1]
    fitted = groups_for(shared + 1 + samples)  # the shared parameters, the residual, then the start values
    columns = new_columns(fitted + groups_for(options), len(structure.targets), history + TILE_ROWS)
    gains, scratch, width = np.empty((len(links.offsets), TILE_ROWS)), np.empty(TILE_ROWS), fitted * LANES
    sums, tile_sums = np.zeros((len(blocks), width, width)), np.zeros((width, width))
    starts, own = np.zeros((len(unknowns.start_guesses), samples, width)), np.zeros(groups_for(options) * LANES)
    cross, rows = np.zeros((len(own), width)), 0
    memories, white = (
        np.zeros((len(runs.measured), len(columns), 3, LANES)),
        new_columns(len(columns) * needs_filter(runs), 1, TILE_ROWS),
    )
    for tile in range(len(runs.tiles)):
        start, stop, block, run = runs.tiles[tile, 0], runs.tiles[tile, 1], runs.tiles[tile, 2], runs.tiles[tile, 3]
        is_first, is_estimated = start == runs.runs[run, 0], run < len(starts)
        next_tile(columns, history, 0 if is_first else rows, stop - start)
        if is_first:
            memories.fill(0.0)
        if is_first and is_estimated:
            _seed_starts(columns, structure, unknowns, shared + 1, history)
        _forget(columns, shared + 1, shared + 1 + samples, history)
        columns[shared // LANES, :, :history, shared % LANES] = 0.0
        rows, end = stop - start, history + stop - start
        fill_terms(runs.table, structure, start, history, scratch[:rows], columns)
        fill_terms(runs.table, absent, start, history, scratch[:rows], columns[fitted:])
        fill_shapes(runs, structure, unknowns, parameters, start, history, scratch[:rows], columns)
        fill_gains(runs, structure, parameters, links, start, scratch[:rows], gains)
        spread(columns, history, rows, links, gains)
        into = tile_sums if is_estimated else sums[block]
        for output in range(len(runs.measured)):
            row, weight = runs.first_output + output, runs.weights[start] / runs.sizes[output] ** 2
            e = equation_writing(structure, row)
            residual = columns[shared // LANES, e, history:end, shared % LANES]
            measured, simulated = runs.measured[output, start:], runs.table[row, start:]
            for k in range(rows):
                residual[k] = measured[k] - simulated[k]
            for group in range(len(white)):
                whiten_group(
                    columns[group, e, history:end],
                    runs.noise,
                    runs.observed[start:],
                    memories[output, group],
                    white[group, 0],
                )
            if len(white):
                _multiply(white, 0, 0, rows, fitted, weight, into, cross, own)
            else:
                _multiply(columns, e, history, end, fitted, weight, into, cross, own)
        if is_estimated:
            _share_out(tile_sums, shared + 1, sums[block], starts[run])
        runs.work[0] += derivative_work(rows, shared + 1 + samples + options, len(links.offsets), shared + 1 + samples)
    for place in unknowns.pinned:  # a solve passes over a parameter that has no effect
        for block in range(len(blocks)):
            for i in range(width):
                sums[block, place, i] = sums[block, i, place] = 0.0
        for run in range(len(starts)):
            for i in range(samples):
                starts[run, i, place] = 0.0
    for block in range(len(blocks)):
        for i in range(shared + 1):
            for j in range(shared + 1):
                blocks[block, i, j] = sums[block, max(i, j), min(i, j)]
    return Products(blocks, starts, cross, own)


@compiled_lean
def _share_out(tile_sums: Floats, first_start: int, block: Floats, starts: Floats) -> None:
    """Move a tile's products to its block, or to its run where they are those of a start value."""
    for i in range(first_start + len(starts)):
        into = block[i] if i < first_start else starts[i - first_start]
        for j in range(i + 1):
            into[j] += tile_sums[i, j]
    tile_sums.fill(0.0)
