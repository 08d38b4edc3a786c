"""Derivatives of a free run: each term's column, filtered through the model's linearised feedback."""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import kernel, lean_kernel, summing_kernel
from islands.narx.columns import dot, fill_column
from islands.narx.series import series_slope, series_value
from islands.narx.simulation import Program
from islands.narx.terms import factor_at, without_factor
from islands.narx.trial import Trial, program_of

TILE_ROWS = 256


class Sensitivities(NamedTuple):
    """Weighted inner products of the terms' derivatives and, after them, the residual."""

    blocks: Floats  # shape (blocks, terms + 1, terms + 1)
    total: Floats  # their sum
    cross: Floats  # shape (absent terms, terms + 1)
    own: Floats  # of each absent term with itself


@kernel
def _feedback_lags(trial: Trial, program: Program) -> tuple[Ints, Ints]:
    """The lags at which the output feeds back, largest first, and the place of each lag in that list."""
    places = np.zeros(trial.data.lag + 1, np.int64)
    for f in range(len(program.factor_lag)):
        series = trial.table[program.factor_series[f]]
        if series.signal == trial.output:
            places[program.factor_lag[f]] = places[program.factor_lag[f] + series.difference] = 1
    lags, count = np.empty(len(places), np.int64), 0
    for lag in range(trial.data.lag, 0, -1):
        if places[lag]:
            lags[count], places[lag] = lag, count
            count += 1
    return lags[:count], places


@lean_kernel
def _fill_gains(
    trial: Trial, program: Program, terms: Ints, coefficients: Floats, places: Ints, start: int, rest: Floats,
    gains: Floats,
) -> None:  # fmt: skip
    """How the output moves with each of its own lags, on the rows from `start`. `rest` is scratch for them."""
    data = trial.data
    gains.fill(0.0)
    for t in range(len(terms)):
        for place in range(program.first_factor[t + 1] - program.first_factor[t]):
            factor = factor_at(terms[t], place, data.bits)
            series, lag = data.factor_series[factor], data.factor_lag[factor]
            if trial.table[series].signal != trial.output:
                continue
            fill_column(data, without_factor(terms[t], place, data.bits), start, rest)
            slopes = trial.slopes[series, start - lag :]
            for older in range(1 + trial.table[series].difference):
                gain, weight = gains[places[lag + older]], coefficients[t] * trial.size * (1 - 2 * older)
                for k in range(len(rest)):
                    gain[k] += weight * rest[k] * slopes[k]


@summing_kernel
def _filter_four(columns: Floats, first: int, history: int, rows: int, lags: Ints, gains: Floats) -> None:
    """Four recursions at once keep the processor busy while each waits for its previous row."""
    a, b, c, d = columns[first], columns[first + 1], columns[first + 2], columns[first + 3]
    for k in range(rows):
        now = np.uint64(history + k)
        w, x, y, z = a[now], b[now], c[now], d[now]
        for i in range(len(lags)):
            gain, then = gains[i, k], np.uint64(history + k - lags[i])
            if gain:  # also keeps this short loop from being vectorised, which is slower
                w, x, y, z = w + gain * a[then], x + gain * b[then], y + gain * c[then], z + gain * d[then]
        a[now], b[now], c[now], d[now] = w, x, y, z


@summing_kernel
def _add_products(column: Floats, columns: Floats, count: int, history: int, weight: float, sums: Floats) -> None:
    """Add the column's products with the first `count` columns, rounded up to fours, to `sums`."""
    for j in range(0, count, 4):
        a, b = columns[j, history:], columns[j + 1, history:]
        c, d = columns[j + 2, history:], columns[j + 3, history:]
        w = x = y = z = 0.0
        for k in range(len(column)):
            w, x, y, z = w + column[k] * a[k], x + column[k] * b[k], y + column[k] * c[k], z + column[k] * d[k]
        sums[j] += weight * w
        sums[j + 1] += weight * x
        sums[j + 2] += weight * y
        sums[j + 3] += weight * z


@kernel
def differentiate(trial: Trial, program: Program, terms: Ints, coefficients: Floats, absent: Ints) -> Sensitivities:
    """About the free run that the trial holds, which must be this model's. Absent terms have coefficient 0."""
    data, count, history = trial.data, len(terms), trial.data.lag
    for s in program.fed_back:
        for k in range(len(trial.measured)):
            trial.slopes[s, k] = series_slope(trial.table[s], trial.signals, k)
    for s in program_of(trial, absent).fed_back:
        for k in range(len(trial.measured)):
            data.values[s, k] = series_value(trial.table[s], trial.signals, k)
    lags, places = _feedback_lags(trial, program)
    width = (count + 4) // 4 * 4  # the terms, the residual, and zeros; the absent terms follow
    columns = np.zeros((width + (len(absent) + 3) // 4 * 4, history + TILE_ROWS))
    gains, scratch = np.empty((len(lags), TILE_ROWS)), np.empty(TILE_ROWS)
    sums, cross, own = np.zeros((trial.blocks, width, width)), np.zeros((len(absent), width)), np.zeros(len(absent))
    previous_stop = rows = 0
    for tile in range(len(trial.tiles)):
        start, stop, block = trial.tiles[tile, 0], trial.tiles[tile, 1], trial.tiles[tile, 2]
        for j in range(len(columns)):
            for k in range(history):
                columns[j, k] = columns[j, rows + k] if start == previous_stop else 0.0
        previous_stop, rows, end, weight = stop, stop - start, history + stop - start, trial.row_weights[start]
        for j in range(count):
            fill_column(data, terms[j], start, columns[j, history:end])
        for j in range(len(absent)):
            fill_column(data, absent[j], start, columns[width + j, history:end])
        _fill_gains(trial, program, terms, coefficients, places, start, scratch[:rows], gains)
        columns[count].fill(0.0)
        for j in range(0, len(columns), 4):
            _filter_four(columns, j, history, rows, lags, gains)
        for k in range(rows):
            residual = trial.measured[start + k] - trial.signals[trial.output, start + k]
            columns[count, history + k] = residual / trial.size
        for j in range(count + 1):
            _add_products(columns[j, history:end], columns, j + 1, history, weight, sums[block, j])
        for j in range(len(absent)):
            column = columns[width + j, history:end]
            _add_products(column, columns, count + 1, history, weight, cross[j])
            own[j] += weight * dot(column, column)
        trial.work[0] += (rows + 30) * (10 + len(columns) * (0.8 + 0.2 * len(lags) + 0.035 * width))
    blocks, total = np.empty((trial.blocks, count + 1, count + 1)), np.zeros((count + 1, count + 1))
    for block in range(trial.blocks):
        for i in range(count + 1):
            for j in range(count + 1):
                blocks[block, i, j] = sums[block, max(i, j), min(i, j)]
                total[i, j] += blocks[block, i, j]
    return Sensitivities(blocks, total, cross, own)
