"""The first population: random sums and products of all the terminals, multiplied out."""

import numpy as np

from islands.core.arrays import Ints
from islands.core.compiled import compiled, compiled_lean
from islands.core.streams import Stream, below, draw_to_front, uniform
from islands.families.narx.terms import NO_TERM, Grammar, TermPool, add_term, multiply

_PRODUCT_SHARE = 0.4


@compiled_lean
def multiply_out(terms: Ints, left: int, right: int, end: int, bits: int, degree: int, limit: int) -> int:
    """Replace the sums `terms[left:right]` and `terms[right:end]` by their product, and return its end.

    A product past the degree, or of more than `limit` terms, is not made: the two sums stay, added.
    """
    count = (right - left) * (end - right)
    if count > limit:
        return end
    for i in range(count):
        product = multiply(terms[left + i // (end - right)], terms[right + i % (end - right)], bits, degree)
        if product == NO_TERM:
            return end
        terms[end + i] = product
    for i in range(count):
        terms[left + i] = terms[end + i]
    return left + count


@compiled
def grow_tree(pool: TermPool, row: int, grammar: Grammar, stream: Stream) -> None:
    """Build a tree in postfix order on a stack of sums, and keep a random number of its terms."""
    leaves = grammar.terminals.copy()
    draw_to_front(stream, leaves, len(leaves), len(leaves))
    terms = np.empty((len(leaves) + 1) * (grammar.max_terms + 1), np.int64)
    starts = np.empty(len(leaves), np.int64)
    depth = end = used = 0
    while used < len(leaves) or depth > 1:
        if used < len(leaves) and (depth < 2 or uniform(stream) < 0.5):
            starts[depth], terms[end] = end, leaves[used]
            depth, end, used = depth + 1, end + 1, used + 1
            continue
        depth -= 1
        if uniform(stream) < _PRODUCT_SHARE:
            left, right = starts[depth - 1], starts[depth]
            end = multiply_out(terms, left, right, end, grammar.bits, grammar.degree, grammar.max_terms)
    kept = min(end, 1 + below(stream, grammar.max_terms))
    draw_to_front(stream, terms, end, kept)
    pool.sizes[row] = 0
    for i in range(kept):
        add_term(pool, row, terms[i], grammar)
