"""Crossover and mutation of multiplied-out trees."""

from islands.core.arrays import Ints
from islands.core.compiled import compiled_inline, compiled_lean
from islands.core.streams import Stream, below, draw_to_front, uniform
from islands.families.narx.terms import (
    Grammar,
    TermPool,
    add_term,
    degree_of,
    drop_term,
    factor_at,
    multiply,
    without_factor,
)

# A mutation setting allows the first so many of these.
_TERMINAL, _EXPONENT, _ADD_TERM, _DROP_TERM, _ADD_FACTOR, _DROP_FACTOR = range(6)
MUTATION_KINDS = {"terminals": 1, "exponents": 2, "full": 6}

_PRODUCT_CUT_SHARE = 0.3
_MUTATION_TRIES = 4


@compiled_inline
def _list_cuttable(pool: TermPool, row: int, other: int, protect: bool, cuts: Ints) -> int:
    count = j = 0
    for i in range(pool.sizes[row]):
        term = pool.terms[row, i]
        while j < pool.sizes[other] and pool.terms[other, j] < term:
            j += 1
        if not (protect and j < pool.sizes[other] and pool.terms[other, j] == term):
            cuts[count] = term
            count += 1
    return count


@compiled_inline
def _cut(pool: TermPool, row: int, cuts: Ints, cuttable: int, grammar: Grammar, stream: Stream) -> tuple[int, int]:
    """Remove a subtree and leave its terms at the front of `cuts`.

    Returns their number, and what the subtree was multiplied by: the constant for a cut at sum level.
    """
    inside_product = uniform(stream) < _PRODUCT_CUT_SHARE
    count = 1
    while not inside_product and count < cuttable and uniform(stream) < 0.5:
        count += 1
    draw_to_front(stream, cuts, cuttable, count)
    for i in range(count):
        place = 0
        while pool.terms[row, place] != cuts[i]:
            place += 1
        drop_term(pool, row, place)
    stump, degree = 0, degree_of(cuts[0], grammar.bits)
    if inside_product and degree > 1:
        for left in range(degree, 1 + below(stream, degree - 1), -1):
            place = below(stream, left)
            stump = multiply(stump, factor_at(cuts[0], place, grammar.bits), grammar.bits, grammar.degree)
            cuts[0] = without_factor(cuts[0], place, grammar.bits)
    return count, stump


@compiled_lean
def cross(pool: TermPool, first: int, second: int, protect: bool, grammar: Grammar, cuts: Ints, stream: Stream) -> bool:
    """Swap a subtree between two rows, in place. False if one has no cut point. `cuts` is (2, width) scratch."""
    first_cuts, second_cuts = cuts[0], cuts[1]
    first_count = _list_cuttable(pool, first, second, protect, first_cuts)
    second_count = _list_cuttable(pool, second, first, protect, second_cuts)
    if first_count == 0 or second_count == 0:
        return False
    first_count, first_stump = _cut(pool, first, first_cuts, first_count, grammar, stream)
    second_count, second_stump = _cut(pool, second, second_cuts, second_count, grammar, stream)
    for i in range(second_count):
        add_term(pool, first, multiply(first_stump, second_cuts[i], grammar.bits, grammar.degree), grammar)
    for i in range(first_count):
        add_term(pool, second, multiply(second_stump, first_cuts[i], grammar.bits, grammar.degree), grammar)
    return True


@compiled_inline
def _draw_factor(grammar: Grammar, stream: Stream) -> int:
    return int(grammar.draws[below(stream, len(grammar.draws))])


@compiled_inline
def random_term(grammar: Grammar, stream: Stream) -> int:
    """Each further factor is half as likely, and now and then the term is the constant."""
    if uniform(stream) < 0.03:
        return 0
    term = factor = _draw_factor(grammar, stream)
    for _ in range(grammar.degree - 1):
        if uniform(stream) < 0.5:
            break
        if uniform(stream) < 0.7:
            factor = _draw_factor(grammar, stream)
        term = multiply(term, factor, grammar.bits, grammar.degree)
    return term


@compiled_inline
def vary_term(term: int, kind: int, grammar: Grammar, stream: Stream) -> int:
    """The term with one terminal, exponent or factor changed. May be NO_TERM."""
    bits, degree = grammar.bits, grammar.degree
    if term == 0 or kind == _ADD_FACTOR:
        return multiply(term, _draw_factor(grammar, stream), bits, degree)
    place = below(stream, degree_of(term, bits))
    factor = factor_at(term, place, bits)
    if kind == _DROP_FACTOR:
        return without_factor(term, place, bits)
    rest = power = 0
    for i in range(degree_of(term, bits)):
        if factor_at(term, i, bits) == factor:
            power += 1
        else:
            rest = multiply(rest, factor_at(term, i, bits), bits, degree)
    if kind == _EXPONENT:
        power = 1 + below(stream, degree - degree_of(rest, bits))
    elif uniform(stream) < 0.3:
        factor = grammar.neighbours[factor, below(stream, 2)]
    else:
        factor = _draw_factor(grammar, stream)
    for _ in range(power):
        rest = multiply(rest, factor, bits, degree)
    return rest


@compiled_lean
def mutate(pool: TermPool, row: int, kinds: int, grammar: Grammar, stream: Stream) -> None:
    """Make one change of the first `kinds` kinds, in place."""
    for _ in range(_MUTATION_TRIES):
        size = pool.sizes[row]
        kind = below(stream, kinds) if size else _ADD_TERM
        if kind == _ADD_TERM:
            if add_term(pool, row, random_term(grammar, stream), grammar):
                return
            continue
        place = below(stream, size)
        term = pool.terms[row, place]
        drop_term(pool, row, place)
        if kind == _DROP_TERM:
            return
        varied = vary_term(term, kind, grammar, stream)
        if varied != term and add_term(pool, row, varied, grammar):
            return
        add_term(pool, row, term, grammar)
