"""Terms and structures as integers.

A term packs the numbers of its factors (from 1, largest in the lowest bits, repeated for a power) into
`bits` bits each. The constant is 0, and terms sort by degree. A structure is a sorted array of distinct terms.
"""

from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline, compiled_lean

NO_TERM = -1


class Grammar(NamedTuple):
    """Which structures may exist, and how new factors are drawn."""

    bits: int
    degree: int
    max_terms: int  # not counting the terms that every structure holds
    excluded: Ints  # the forbidden terms, and those that every structure holds
    max_power: Ints  # of each factor
    draws: Ints  # factors, each as often as it should be drawn
    terminals: Ints  # the leaves of the first trees
    neighbours: Ints  # shape (factors, 2): the same series at the nearest lags


class TermPool(NamedTuple):
    """Structures with their objectives, one to a row."""

    terms: Ints
    sizes: Ints
    objectives: Floats  # ln SEF, and the complexity


@compiled
def new_pool(rows: int, width: int) -> TermPool:
    return TermPool(np.zeros((rows, width), np.int64), np.zeros(rows, np.int64), np.zeros((rows, 2)))


@compiled_inline
def copy_row(source: TermPool, row: int, target: TermPool, to: int) -> None:
    for i in range(source.sizes[row]):
        target.terms[to, i] = source.terms[row, i]
    target.sizes[to] = source.sizes[row]
    target.objectives[to, 0] = source.objectives[row, 0]
    target.objectives[to, 1] = source.objectives[row, 1]


@compiled_inline
def degree_of(term: int, bits: int) -> int:
    degree = 0
    while term > 0:
        term >>= bits
        degree += 1
    return degree


@compiled_inline
def factor_at(term: int, place: int, bits: int) -> int:
    return (term >> (place * bits)) & ((1 << bits) - 1)


@compiled_inline
def without_factor(term: int, place: int, bits: int) -> int:
    shift = place * bits
    return ((term >> shift >> bits) << shift) | (term & ((1 << shift) - 1))


@compiled_lean
def multiply(left: int, right: int, bits: int, degree: int) -> int:
    """The product, or NO_TERM if it would pass the degree."""
    mask = (1 << bits) - 1
    product = 0
    for place in range(degree):
        if left & mask < right & mask:
            left, right = right, left
        product |= (left & mask) << (place * bits)
        left >>= bits
    return NO_TERM if left | right else product


@compiled_inline
def is_allowed(term: int, grammar: Grammar) -> bool:
    for i in range(len(grammar.excluded)):
        if term == grammar.excluded[i]:
            return False
    previous = power = 0
    while term > 0:
        factor = factor_at(term, 0, grammar.bits)
        power = power + 1 if factor == previous else 1
        if power > grammar.max_power[factor]:
            return False
        previous = factor
        term >>= grammar.bits
    return term != NO_TERM


@compiled_lean
def add_term(pool: TermPool, row: int, term: int, grammar: Grammar) -> bool:
    """Insert a term in order, unless it is there already or the grammar rules it out."""
    size = pool.sizes[row]
    if size >= grammar.max_terms or not is_allowed(term, grammar):
        return False
    place = 0
    for i in range(size):
        place += pool.terms[row, i] < term
    if place < size and pool.terms[row, place] == term:
        return False
    for i in range(size, place, -1):
        pool.terms[row, i] = pool.terms[row, i - 1]
    pool.terms[row, place] = term
    pool.sizes[row] = size + 1
    return True


@compiled_inline
def drop_term(pool: TermPool, row: int, place: int) -> None:
    pool.sizes[row] -= 1
    for i in range(place, pool.sizes[row]):
        pool.terms[row, i] = pool.terms[row, i + 1]
