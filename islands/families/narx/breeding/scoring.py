"""The two objectives of a structure: SEF, half the squared one-step error, and the complexity CF."""

import math
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Flags, Floats, Ints
from islands.core.compiled import compiled_inline, compiled_lean
from islands.core.limits import MAX_TERMS
from islands.core.streams import absorb
from islands.families.narx.breeding.columns import Regression
from islands.families.narx.breeding.householder import solve_by_qr
from islands.families.narx.breeding.products import DOUBTFUL, ProductCache, new_products, solve_by_products
from islands.families.narx.terms import TermPool, drop_term
from islands.fitting.choice.rules import ROUNDING_ERROR

_SMALLEST_COEFFICIENT = 1e-4  # so a term pays at most 4 for its smallness
_MEMO_LIMIT = 2**21
_HASH, _DEPENDENT, _ERROR, _COMPLEXITY = range(4)  # the fields of a memo's entry
_HELD, FITTED = range(2)  # a memo's counts of structures


class Complexity(NamedTuple):
    factor_costs: Floats  # what each factor adds to a term's 1
    charge_small_coefficients: bool


class Memo(NamedTuple):
    """Known structures by their 64-bit hash, emptied when half full."""

    counts: Ints
    entries: Ints  # open addressing: a structure's hash, a bit for each dependent term, and its objectives
    objectives: Floats  # the same memory as floats, so that a look-up touches one cache line


class Scorer(NamedTuple):
    data: Regression
    fixed: Ints  # the terms that every structure holds; pools leave them out
    complexity: Complexity
    products: ProductCache
    memo: Memo
    terms: Ints  # scratch
    coefficients: Floats  # scratch
    kept: Flags  # scratch


def new_scorer(data: Regression, fixed: Ints, complexity: Complexity, expected_structures: int) -> Scorer:
    entries = np.zeros((min(_MEMO_LIMIT, 2 << expected_structures.bit_length()), 4), np.int64)
    memo = Memo(np.zeros(2, np.int64), entries, entries.view(np.float64))
    scratch = np.zeros(MAX_TERMS + 1, np.int64), np.zeros(MAX_TERMS), np.zeros(MAX_TERMS, np.bool_)
    return Scorer(data, fixed, complexity, new_products(data), memo, *scratch)


@compiled_inline
def structure_hash(pool: TermPool, row: int) -> int:
    """Never zero."""
    digest = np.uint64(0)
    for i in range(pool.sizes[row]):
        digest += absorb(np.uint64(0), pool.terms[row, i])
    return int(np.int64(digest) or 1)


@compiled_inline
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


@compiled_lean
def score_rows(scorer: Scorer, pool: TermPool, first: int, stop: int) -> None:
    """Fill in the objectives of rows `first` to `stop`, and drop their dependent terms."""
    data, fixed, complexity, products, memo, terms, coefficients, kept = scorer
    mask = len(memo.entries) - 1
    for row in range(first, stop):
        if 2 * memo.counts[_HELD] > mask:
            memo.counts[_HELD] = 0
            memo.entries.fill(0)
        size, digest = pool.sizes[row], structure_hash(pool, row)
        place = digest & mask
        while memo.entries[place, _HASH] and memo.entries[place, _HASH] != digest:
            place = (place + 1) & mask
        if not memo.entries[place, _HASH]:
            count = len(fixed) + size
            for i in range(count):
                terms[i] = fixed[i] if i < len(fixed) else pool.terms[row, i - len(fixed)]
                kept[i] = True
            error = solve_by_products(data, products, terms, count, coefficients)
            if error == DOUBTFUL:
                error = solve_by_qr(data, terms[:count], coefficients, kept)
            memo.entries[place, _HASH] = digest
            for i in range(size):
                memo.entries[place, _DEPENDENT] |= (not kept[len(fixed) + i]) << i
            memo.objectives[place, _ERROR] = math.log(0.5 * max(error, data.rows * ROUNDING_ERROR**2))
            # A model with no terms isn't an equation, so it must not pass for the simplest one.
            memo.objectives[place, _COMPLEXITY] = (
                complexity_of(complexity, data.bits, terms, coefficients, kept, count) or 9.0
            )
            memo.counts[_HELD] += 1
            memo.counts[FITTED] += 1
        pool.objectives[row, 0] = memo.objectives[place, _ERROR]
        pool.objectives[row, 1] = memo.objectives[place, _COMPLEXITY]
        dependent = memo.entries[place, _DEPENDENT]
        if dependent:
            for i in range(size - 1, -1, -1):
                if dependent >> i & 1:
                    drop_term(pool, row, i)
