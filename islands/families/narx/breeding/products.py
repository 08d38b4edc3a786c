"""Least squares from cached inner products of term columns: a cost that doesn't depend on the record's length.

Inner products square the condition number, so they only rank, and they say when they can't.
"""

import math
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled_inline, compiled_lean
from islands.core.limits import MAX_TERMS
from islands.core.streams import absorb
from islands.families.narx.breeding.columns import TARGET, Regression, fill_column
from islands.fitting.cholesky import dot

DOUBTFUL = -1.0
_SMALLEST_PIVOT = 1e-11
_RESOLUTION = 1e-12  # of an error, against the squared sum of the terms' sizes: about four digits are right
_NOT_ZERO = 1e-150  # zero marks a product that isn't known yet
_COLUMN_BYTES = 16 * 2**20


class ProductCache(NamedTuple):
    """A lazy cache, emptied when it is full. Each term that it knows has a slot, from 1."""

    used: Ints  # one number: the last slot taken
    directory: Ints  # open addressing: (term, slot)
    table: Floats  # shape (slots, slots)
    columns: Floats  # those of recent terms, and a spare last row
    column_slots: Ints
    slots: Ints  # scratch
    triangle: Floats  # scratch


def new_products(data: Regression, slots: int = 2048) -> ProductCache:
    length = len(data.weights) - data.lag
    lines = min(slots, max(_COLUMN_BYTES // (8 * length), 16))
    return ProductCache(
        used=np.zeros(1, np.int64),
        directory=np.zeros((4 << slots.bit_length(), 2), np.int64),
        table=np.zeros((slots, slots)),
        columns=np.empty((lines + 1, length)),
        column_slots=np.zeros(lines, np.int64),
        slots=np.zeros(MAX_TERMS + 1, np.int64),
        triangle=np.zeros((MAX_TERMS + 1, MAX_TERMS + 1)),
    )


@compiled_inline
def _slot_of(cache: ProductCache, term: int) -> int:
    mask = len(cache.directory) - 1
    place = np.int64(absorb(np.uint64(0), term)) & mask
    while cache.directory[place, 1] and cache.directory[place, 0] != term:
        place = (place + 1) & mask
    if not cache.directory[place, 1]:
        cache.used[0] += 1
        cache.directory[place, 0], cache.directory[place, 1] = term, cache.used[0]
    return int(cache.directory[place, 1])


@compiled_lean
def _compute(data: Regression, cache: ProductCache, left: int, left_slot: int, right: int, right_slot: int) -> float:
    lines = len(cache.column_slots)
    left_line, right_line = left_slot % lines, right_slot % lines
    if cache.column_slots[left_line] != left_slot:
        cache.column_slots[left_line] = left_slot
        fill_column(data, left, data.lag, cache.columns[left_line])
    if cache.column_slots[right_line] != right_slot:
        if right_line == left_line:
            right_line = lines
        else:
            cache.column_slots[right_line] = right_slot
        fill_column(data, right, data.lag, cache.columns[right_line])
    product = dot(cache.columns[left_line], cache.columns[right_line]) or _NOT_ZERO
    cache.table[left_slot, right_slot] = cache.table[right_slot, left_slot] = product
    return product


@compiled_inline
def solve_by_products(data: Regression, cache: ProductCache, terms: Ints, count: int, coefficients: Floats) -> float:
    """Fill in the first `count` terms' coefficients and return the squared error, or DOUBTFUL."""
    slots, table, triangle = cache.slots, cache.table, cache.triangle
    if cache.used[0] + count + 1 >= len(table):
        cache.used[0] = 0
        cache.directory.fill(0)
        cache.column_slots.fill(0)
        table.fill(0.0)
    terms[count] = TARGET
    for i in range(count + 1):
        slots[i] = _slot_of(cache, terms[i])
        for j in range(i + 1):
            product = table[np.uint64(slots[i]), np.uint64(slots[j])]
            if product == 0.0:
                product = _compute(data, cache, terms[i], slots[i], terms[j], slots[j])
            triangle[j, i] = product
    # Elimination on the upper triangle; with the output as last column, the last pivot is the error.
    end = np.uint64(count + 1)
    for j in range(count):
        if not triangle[j, j] > _SMALLEST_PIVOT * table[slots[j], slots[j]] + _NOT_ZERO:
            return DOUBTFUL
        inverse = 1.0 / triangle[j, j]
        for i in range(np.uint64(j + 1), end):
            share = triangle[j, i] * inverse
            for k in range(i, end):
                triangle[i, k] -= share * triangle[j, k]
    size = math.sqrt(table[slots[count], slots[count]])
    for j in range(count - 1, -1, -1):
        total = triangle[j, count]
        for i in range(count - 1, j, -1):
            total -= triangle[j, i] * coefficients[i]
        coefficients[j] = total / triangle[j, j]
        size += abs(coefficients[j]) * math.sqrt(table[slots[j], slots[j]])
    error = float(triangle[count, count])
    return error if error > _RESOLUTION * size**2 else DOUBTFUL
