"""Columns of derivatives on one tile of rows, laid out so that eight are worked on at once.

An array of them has shape (groups, stretches, history + rows, lanes). Column j is lane j % 8 of group j // 8, and has
one stretch for each equation's signal.
"""

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled, compiled_inline, compiled_lean
from islands.core.lanes import LANES, everywhere, load, multiply_add, store


@compiled_inline
def groups_for(count: int) -> int:
    return (count + LANES - 1) // LANES


@compiled
def new_columns(groups: int, stretches: int, length: int) -> Floats:
    """Aligned to cache lines, since a vector that straddles two takes twice as long."""
    size = groups * stretches * length * LANES
    memory = np.zeros(size + LANES)
    first = -np.int64(memory.ctypes.data // 8) % LANES
    return memory[first : first + size].reshape((groups, stretches, length, LANES))


@compiled_inline
def add_to_column(columns: Floats, column: int, stretch: int, first: int, values: Floats) -> None:
    entries, lane = columns[column // LANES, stretch, first:], np.uint64(column % LANES)
    for k in range(len(values)):
        entries[k, lane] += values[k]


@compiled_lean
def next_tile(columns: Floats, history: int, last_rows: int, rows: int) -> None:
    """Keep the end of the last tile as history, and clear the new rows. A run's first tile has no `last_rows`."""
    for group in range(len(columns)):
        for stretch in range(columns.shape[1]):
            entries = columns[group, stretch]
            for k in range(history if last_rows else 0):
                store(entries, k * LANES, load(entries, (last_rows + k) * LANES))
            for k in range(history if last_rows else 0, history + rows):
                store(entries, k * LANES, everywhere(0.0))


@compiled_lean
def add_products(left: Floats, right: Floats, weight: float, sums: Floats, row: int, column: int) -> None:
    """Add the inner products of two groups, each of shape (rows, lanes), to `sums` from a row and a column on."""
    a = b = c = d = e = f = g = h = everywhere(0.0)
    for k in range(len(left)):
        other = load(right, k * LANES)
        a, b = multiply_add(everywhere(left[k, 0]), other, a), multiply_add(everywhere(left[k, 1]), other, b)
        c, d = multiply_add(everywhere(left[k, 2]), other, c), multiply_add(everywhere(left[k, 3]), other, d)
        e, f = multiply_add(everywhere(left[k, 4]), other, e), multiply_add(everywhere(left[k, 5]), other, f)
        g, h = multiply_add(everywhere(left[k, 6]), other, g), multiply_add(everywhere(left[k, 7]), other, h)
    place = row * sums.shape[1] + column
    for products in (a, b, c, d, e, f, g, h):
        store(sums, place, multiply_add(everywhere(weight), products, load(sums, place)))
        place += sums.shape[1]


@compiled_lean
def add_squares(group: Floats, weight: float, sums: Floats, first: int) -> None:
    """Add each lane's sum of squares to `sums`, from its entry `first` on."""
    squares = everywhere(0.0)
    for k in range(len(group)):
        values = load(group, k * LANES)
        squares = multiply_add(values, values, squares)
    store(sums, first, multiply_add(everywhere(weight), squares, load(sums, first)))


@compiled_lean
def whiten_group(group: Floats, noise: Floats, observed: Floats, memory: Floats, white: Floats) -> None:
    """As `islands.core.noise.whiten`, for each lane. `memory` has shape (3, lanes), and carries it to the next tile."""
    first, second, smoothing = everywhere(noise[0]), everywhere(noise[1]), everywhere(noise[2])
    last, before, surprise = load(memory, 0), load(memory, LANES), load(memory, 2 * LANES)
    zero, minus = everywhere(0.0), everywhere(-1.0)
    for k in range(len(group)):
        expected = multiply_add(smoothing, surprise, multiply_add(first, last, multiply_add(second, before, zero)))
        if observed[k]:
            last, before = load(group, k * LANES), last
            surprise = multiply_add(minus, expected, last)
        else:
            last, before, surprise = expected, last, zero
        store(white, k * LANES, surprise)
    store(memory, 0, last)
    store(memory, LANES, before)
    store(memory, 2 * LANES, surprise)
