"""The two objectives of a structure: SEF, half the squared one-step error, and the complexity CF."""

import math
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Flags, Floats, Ints
from islands.core.compiled import inlined_kernel, lean_kernel
from islands.core.streams import absorb
from islands.narx.columns import Regression
from islands.narx.householder import solve_by_qr
from islands.narx.products import DOUBTFUL, Products, new_products, solve_by_products
from islands.narx.settings import MAX_TERMS
from islands.narx.terms import Pool, drop_term

# Errors below this share of the output's size are rounding. They tie, so the simplest model wins.
ROUNDING_ERROR = 1e-10
_SMALLEST_COEFFICIENT = 1e-4  # so a term pays at most 4 for its smallness
_MEMO_LIMIT = 2**21


class Complexity(NamedTuple):
    factor_costs: Floats  # what each factor adds to a term's 1
    charge_small_coefficients: bool


class Memo(NamedTuple):
    """Known structures by their 64-bit hash, emptied when half full."""

    counts: Ints  # structures held, and structures fitted in all
    entries: Ints  # open addressing: (hash, a bit for each dependent term, the two objectives)
    objectives: Floats  # the same memory as floats, so that a look-up touches one cache line


class Scorer(NamedTuple):
    data: Regression
    fixed: Ints  # the terms that every structure holds; pools leave them out
    complexity: Complexity
    products: Products
    memo: Memo
    terms: Ints  # scratch
    coefficients: Floats  # scratch
    kept: Flags  # scratch


def new_scorer(data: Regression, fixed: Ints, complexity: Complexity, expected_structures: int) -> Scorer:
    entries = np.zeros((min(_MEMO_LIMIT, 2 << expected_structures.bit_length()), 4), np.int64)
    memo = Memo(np.zeros(2, np.int64), entries, entries.view(np.float64))
    scratch = np.zeros(MAX_TERMS + 1, np.int64), np.zeros(MAX_TERMS), np.zeros(MAX_TERMS, np.bool_)
    return Scorer(data, fixed, complexity, new_products(data), memo, *scratch)


@inlined_kernel
def structure_hash(pool: Pool, row: int) -> int:
    """Never zero."""
    digest = np.uint64(0)
    for i in range(pool.sizes[row]):
        digest += absorb(np.uint64(0), pool.terms[row, i])
    return int(np.int64(digest) or 1)


@inlined_kernel
def complexity_of(rule: Complexity, bits: int, terms: Ints, coefficients: Floats, kept: Flags, count: int) -> float:
    total, smallness = 0.0, 1.0
    for i in range(count):
        if kept[i]:
            total += 1.0
            smallness *= min(max(abs(coefficients[i]), _SMALLEST_COEFFICIENT), 1.0)
            term = terms[i]
            while term:
                total += rule.factor_costs[term & ((1 << bits) - 1)]
                term >>= bits
    return total - math.log10(smallness) if rule.charge_small_coefficients else total


@lean_kernel
def score_rows(scorer: Scorer, pool: Pool, first: int, stop: int) -> None:
    """Fill in the objectives of rows `first` to `stop`, and drop their dependent terms."""
    data, fixed, complexity, products, memo, terms, coefficients, kept = scorer
    mask = len(memo.entries) - 1
    for row in range(first, stop):
        if 2 * memo.counts[0] > mask:
            memo.counts[0] = 0
            memo.entries.fill(0)
        size, digest = pool.sizes[row], structure_hash(pool, row)
        place = digest & mask
        while memo.entries[place, 0] and memo.entries[place, 0] != digest:
            place = (place + 1) & mask
        if not memo.entries[place, 0]:
            count = len(fixed) + size
            for i in range(count):
                terms[i] = fixed[i] if i < len(fixed) else pool.terms[row, i - len(fixed)]
                kept[i] = True
            error = solve_by_products(data, products, terms, count, coefficients)
            if error == DOUBTFUL:
                error = solve_by_qr(data, terms[:count], coefficients, kept)
            memo.entries[place, 0] = digest
            for i in range(size):
                memo.entries[place, 1] |= (not kept[len(fixed) + i]) << i
            memo.objectives[place, 2] = math.log(0.5 * max(error, data.rows * ROUNDING_ERROR**2))
            # A model with no terms isn't an equation, so it must not pass for the simplest one.
            memo.objectives[place, 3] = complexity_of(complexity, data.bits, terms, coefficients, kept, count) or 9.0
            memo.counts[0] += 1
            memo.counts[1] += 1
        pool.objectives[row, 0] = memo.objectives[place, 2]
        pool.objectives[row, 1] = memo.objectives[place, 3]
        dependent = memo.entries[place, 1]
        if dependent:
            for i in range(size - 1, -1, -1):
                if dependent >> i & 1:
                    drop_term(pool, row, i)
