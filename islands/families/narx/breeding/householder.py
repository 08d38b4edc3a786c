"""Least squares by Householder QR, a tile of rows at a time so that memory doesn't grow with the record."""

import math

import numpy as np

from islands.core.arrays import Flags, Floats, Ints
from islands.core.compiled import compiled, compiled_lean
from islands.families.narx.breeding.columns import TARGET, Regression, fill_column
from islands.fitting.cholesky import dot

# A term is dependent when the terms before it leave less than this share of its norm. Keeping it
# would give huge coefficients that cancel.
DEPENDENT = 1e-8
_TILE_ROWS = 256


@compiled_lean
def _reflect(head: Floats, tile: Floats, rows: int, pivot: int) -> None:
    """Zero column `pivot` of the tile against the row `head` of R. The tile holds a column in each row."""
    column = tile[pivot, :rows]
    below = dot(column, column)
    if below < 1e-280:
        return
    diagonal = -math.copysign(math.sqrt(head[pivot] ** 2 + below), head[pivot])
    lead = head[pivot] - diagonal
    head[pivot] = diagonal
    for j in range(pivot + 1, len(head)):
        other = tile[j, :rows]
        share = (lead * head[j] + dot(column, other)) / (diagonal * lead)
        head[j] += share * lead
        for k in range(rows):
            other[k] += share * column[k]


@compiled
def _triangulate(data: Regression, terms: Ints) -> Floats:
    """R of the terms' columns followed by the output."""
    size = len(terms) + 1
    triangle, tile = np.zeros((size, size)), np.empty((size, _TILE_ROWS))
    for start in range(data.lag, len(data.weights), _TILE_ROWS):
        rows = min(_TILE_ROWS, len(data.weights) - start)
        for j in range(size):
            fill_column(data, terms[j] if j < len(terms) else TARGET, start, tile[j, :rows])
        for j in range(size):
            _reflect(triangle[j], tile, rows, j)
    return triangle


@compiled
def solve_by_qr(data: Regression, terms: Ints, coefficients: Floats, kept: Flags) -> float:
    """Fill in the coefficients, drop each term that earlier ones explain, and return the squared error."""
    count = len(terms)
    triangle = _triangulate(data, terms)
    # A second pass over R alone, which skips dependent columns instead of spending a row on them.
    tile, reduced = np.empty_like(triangle), np.zeros_like(triangle)
    norms = np.empty(count + 1)
    for j in range(count + 1):
        for i in range(count + 1):
            tile[j, i] = triangle[i, j]
        norms[j] = dot(tile[j], tile[j])
    for j in range(count):
        kept[j] = dot(tile[j], tile[j]) > max(DEPENDENT**2 * norms[j], 1e-200)
        if kept[j]:
            _reflect(reduced[j], tile, count + 1, j)
    for j in range(count - 1, -1, -1):
        total = reduced[j, count]
        for i in range(j + 1, count):
            total -= reduced[j, i] * coefficients[i]
        coefficients[j] = total / reduced[j, j] if kept[j] else 0.0
    return dot(tile[count], tile[count])
