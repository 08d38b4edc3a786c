"""Derivatives of free runs by coefficients, knots, widths and start values, with or without hidden signals.

Each parameter has a column. It is filled with the parameter's direct effect on each equation, a tile of rows at a time,
and then spread through the equations' linearised links. Only the columns' inner products are kept.
"""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled, compiled_inline, compiled_lean, compiled_sums
from islands.fitting.cholesky import dot
from islands.fitting.equations.free_runs import TILE_ROWS, FreeRuns, Unknowns, first_start_value, recompute_series
from islands.fitting.equations.links import Links, links_of, spread_four
from islands.fitting.equations.series import series_argument, series_slope
from islands.fitting.equations.structure import Structure, equation_writing, series_by_equation
from islands.fitting.work import derivative_work

_FORGOTTEN = 1e-30  # a start value's effect below this is dropped, before it slows the processor as a denormal number


class Products(NamedTuple):
    """Weighted inner products of derivatives. The shared parameters are followed by the residual."""

    blocks: Floats  # shape (blocks, shared + 1, shared + 1)
    starts: Floats  # shape (runs, start samples, shared + 1 + start samples); each row up to its own place
    cross: Floats  # shape (absent terms, shared + 1)
    own: Floats  # of each absent term with itself


@compiled_inline
def _fours(count: int) -> int:
    return (count + 3) // 4 * 4


@compiled_lean
def _fill_product(
    table: Floats, structure: Structure, term: int, skipped: int, start: int, scale: float, out: Floats
) -> None:
    """`scale` times the term's factors, but for the one numbered `skipped`, from column `start` on."""
    for k in range(len(out)):
        out[k] = scale
    for f in range(structure.first_factor[term], structure.first_factor[term + 1]):
        if f != skipped:
            values = table[structure.first_series + structure.factor_series[f], start - structure.factor_lag[f] :]
            for k in range(len(out)):
                out[k] *= values[k]


@compiled_lean
def _fill_terms(runs: FreeRuns, structure: Structure, start: int, rows: int, length: int, columns: Floats) -> None:
    for e in range(len(structure.targets)):
        at = e * length + runs.lag
        for t in range(structure.first_term[e], structure.first_term[e + 1]):
            _fill_product(runs.table, structure, t, -1, start, structure.units[e], columns[t, at : at + rows])


@compiled_lean
def _fill_slopes(
    runs: FreeRuns, structure: Structure, unknowns: Unknowns, parameters: Floats, links: Links, start: int,
    rest: Floats, gains: Floats, columns: Floats,
) -> None:  # fmt: skip
    """The gain of each link, and the direct effect of each knot and width. `rest` is scratch for the tile's rows."""
    gains.fill(0.0)
    first_knot, rows = structure.first_term[-1], len(rest)
    first_width = first_knot + len(unknowns.knots)
    for e in range(len(structure.targets)):
        at = e * links.length + runs.lag
        for t in range(structure.first_term[e], structure.first_term[e + 1]):
            for f in range(structure.first_factor[t], structure.first_factor[t + 1]):
                series, lag = structure.factor_series[f], structure.factor_lag[f]
                row, slopes = structure.series[series], runs.slopes[series, start - lag :]
                source = equation_writing(structure, row.signal)
                if source < 0 and not len(unknowns.knots) + len(unknowns.widths):
                    continue
                _fill_product(runs.table, structure, t, f, start, parameters[t] * structure.units[e], rest)
                for older in range(1 + row.difference if source >= 0 else 0):
                    gain, sign = gains[links.numbers[e, source, lag + older]], 1 - 2 * older
                    for k in range(rows):
                        gain[k] += sign * rest[k] * slopes[k]
                for i in range(len(unknowns.knots)):
                    for k in range(rows if unknowns.knots[i] == series else 0):
                        columns[first_knot + i, at + k] -= rest[k] * slopes[k]
                for i in range(len(unknowns.widths)):
                    for k in range(rows if unknowns.widths[i] == series else 0):
                        stretched = series_argument(row, runs.table, start + k - lag)
                        columns[first_width + i, at + k] -= rest[k] * slopes[k] * stretched


@compiled_lean
def _next_tile(columns: Floats, length: int, history: int, last_rows: int) -> None:
    """Keep the end of the last tile as history, and clear the rest. A run's first tile has no `last_rows`."""
    for j in range(len(columns)):
        for at in range(0, columns.shape[1], length):
            stretch = columns[j, at : at + length]
            for k in range(history):
                stretch[k] = stretch[last_rows + k] if last_rows else 0.0
            stretch[history:].fill(0.0)


@compiled_lean
def _are_forgotten(columns: Floats) -> bool:
    squares = 0.0
    for j in range(len(columns)):
        squares += dot(columns[j], columns[j])
    return squares < _FORGOTTEN**2


@compiled_sums
def _add_products(column: Floats, columns: Floats, count: int, at: int, weight: float, sums: Floats) -> None:
    """Add the column's products with the first `count` columns, rounded up to fours, to `sums`."""
    for j in range(0, count, 4):
        a, b, c, d = columns[j, at:], columns[j + 1, at:], columns[j + 2, at:], columns[j + 3, at:]
        w = x = y = z = 0.0
        for k in range(len(column)):
            w, x, y, z = w + column[k] * a[k], x + column[k] * b[k], y + column[k] * c[k], z + column[k] * d[k]
        sums[j] += weight * w
        sums[j + 1] += weight * x
        sums[j + 2] += weight * y
        sums[j + 3] += weight * z


@compiled
def _prepare_series(runs: FreeRuns, structure: Structure, unknowns: Unknowns, absent: Structure) -> None:
    """The slopes of the series that can change, and the values of those that only absent terms read."""
    listed, starts = series_by_equation(structure)
    for series in listed[0 if len(unknowns.knots) + len(unknowns.widths) else starts[1] :]:
        for k in range(runs.table.shape[1]):
            runs.slopes[series, k] = series_slope(structure.series[series], runs.table, k)
    listed, starts = series_by_equation(absent)
    for series in listed[starts[1] :]:
        recompute_series(runs, absent, series)


@compiled
def differentiate(
    runs: FreeRuns, structure: Structure, unknowns: Unknowns, parameters: Floats, absent: Structure, blocks: Floats
) -> Products:
    """About the runs that the table holds, which must be those of these parameters.

    `absent` has further terms for the same equations, whose coefficients are zero. `blocks` is overwritten.
    """
    _prepare_series(runs, structure, unknowns, absent)
    history, length = runs.lag, runs.lag + TILE_ROWS
    links, shared = links_of(structure, history, length), first_start_value(structure, unknowns)
    samples, options = len(unknowns.start_samples), absent.first_term[-1]
    width = _fours(shared + 1 + samples)  # the shared parameters, the residual and the start values
    columns = np.zeros((width + _fours(options), len(structure.targets) * length))
    gains, scratch = np.empty((len(links.offsets), TILE_ROWS)), np.empty(TILE_ROWS)
    sums, starts = np.zeros((len(blocks), width, width)), np.zeros((len(unknowns.start_guesses), samples, width))
    cross, own = np.zeros((options, width)), np.zeros(options)
    rows = felt = 0
    for tile in range(len(runs.tiles)):
        start, stop, block, run = runs.tiles[tile, 0], runs.tiles[tile, 1], runs.tiles[tile, 2], runs.tiles[tile, 3]
        is_first = start == runs.runs[run, 0]
        _next_tile(columns, length, history, 0 if is_first else rows)
        if is_first:
            felt = samples if run < len(starts) else 0
            for i in range(felt):
                row, lag = unknowns.start_samples[i, 0], unknowns.start_samples[i, 1]
                columns[shared + 1 + i, equation_writing(structure, row) * length + history - lag] = 1.0
        elif felt and _are_forgotten(columns[shared + 1 : width]):
            felt = 0
            columns[shared + 1 : width].fill(0.0)
        rows = stop - start
        columns[shared].fill(0.0)
        _fill_terms(runs, structure, start, rows, length, columns)
        _fill_terms(runs, absent, start, rows, length, columns[width:])
        _fill_slopes(runs, structure, unknowns, parameters, links, start, scratch[:rows], gains, columns)
        for j in range(0, len(columns), 4):
            if j < (shared + 1 + felt if felt else shared) or j >= width:
                spread_four(columns, j, history, rows, links, gains)
        for output in range(len(runs.measured)):
            row, weight = runs.first_output + output, runs.weights[start] / runs.sizes[output] ** 2
            at = equation_writing(structure, row) * length + history
            for k in range(rows):
                columns[shared, at + k] = runs.measured[output, start + k] - runs.table[row, start + k]
            for j in range(shared + 1 + felt):
                into = sums[block, j] if j <= shared else starts[run, j - shared - 1]
                _add_products(columns[j, at : at + rows], columns, j + 1, at, weight, into)
            for j in range(options):
                column = columns[width + j, at : at + rows]
                _add_products(column, columns, shared + 1, at, weight, cross[j])
                own[j] += weight * dot(column, column)
        fitted = _fours(shared + 1 + felt)
        runs.work[0] += derivative_work(rows, fitted + _fours(options), len(links.offsets), fitted)
    for block in range(len(blocks)):
        for i in range(shared + 1):
            for j in range(shared + 1):
                blocks[block, i, j] = sums[block, max(i, j), min(i, j)]
    return Products(blocks, starts, cross, own)
