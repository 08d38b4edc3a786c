import numpy as np
import pytest

from islands.core.streams import open_stream
from islands.families.narx.breeding.trees import grow_tree, multiply_out
from islands.families.narx.breeding.variation import MUTATION_KINDS, cross, mutate
from islands.families.narx.terms import NO_TERM, multiply
from tests.narx import naive
from tests.narx.builders import all_terms, grammar_of, pool_of, random_structure, space_of, structure_in

SPACE = space_of()
ALPHABET = SPACE.alphabet
GRAMMAR = grammar_of(SPACE)


def test_multiplying_packed_terms_merges_their_factors():
    for left in all_terms(ALPHABET):
        for right in all_terms(ALPHABET):
            expected = ALPHABET.pack(left + right) if len(left + right) <= 3 else NO_TERM
            assert multiply(ALPHABET.pack(left), ALPHABET.pack(right), ALPHABET.bits, 3) == expected


def test_multiplying_out_distributes_or_leaves_a_sum():
    generator, products = np.random.default_rng(0), 0
    for _ in range(500):
        left, right = (list(random_structure(ALPHABET, generator, most=3)) for _ in range(2))
        stack = np.zeros(50, np.int64)
        stack[: len(left + right)] = [ALPHABET.pack(term) for term in left + right]
        end = multiply_out(stack, 0, len(left), len(left + right), ALPHABET.bits, 5, 6)
        expected = [naive.product(a, b) for a in left for b in right]
        allowed = len(expected) <= 6 and max(map(len, expected)) <= 5
        assert [tuple(ALPHABET.unpack(term)) for term in stack[:end]] == (expected if allowed else left + right)
        products += allowed
    assert 50 < products < 450


def test_trees_use_every_terminal_and_obey_the_grammar():
    pool, stream, seen = pool_of(ALPHABET, [set()]), open_stream(0, 0, 0, 0), set()
    for _ in range(3000):
        grow_tree(pool, 0, grammar_of(SPACE, max_terms=4, excluded=[(1,)]), stream)
        assert pool.sizes[0] <= 4
        seen |= structure_in(ALPHABET, pool, 0)
    assert seen == {term for term in all_terms(ALPHABET) if len(set(term)) == len(term)} - {(1,)}


@pytest.mark.parametrize("protect", [True, False])
def test_crossover_makes_exactly_the_children_of_a_subtree_swap(protect):
    parents = [{(1,), (2, 3), (4, 4, 5)}, {(2, 3), (1, 5)}]
    stream, seen = open_stream(0, 0, 0, 0), set()
    for _ in range(40_000):
        pool = pool_of(ALPHABET, parents)
        assert cross(pool, 0, 1, protect, GRAMMAR, np.zeros((2, 20), np.int64), stream)
        seen.add((structure_in(ALPHABET, pool, 0), structure_in(ALPHABET, pool, 1)))
    assert seen == naive.crossovers(*parents, protect, degree=3)
    assert all((2, 3) in first & second for first, second in seen) == protect


def test_protected_crossover_has_no_cut_point_in_a_parent_that_the_other_contains():
    pool = pool_of(ALPHABET, [{(1,)}, {(1,), (2,)}])
    assert not cross(pool, 0, 1, True, GRAMMAR, np.zeros((2, 20), np.int64), open_stream(0, 0, 0, 0))


def mutated(parent, setting, grammar=GRAMMAR):
    stream, seen = open_stream(0, 0, 0, 0), set()
    for _ in range(4000):
        pool = pool_of(ALPHABET, [parent])
        mutate(pool, 0, MUTATION_KINDS[setting], grammar, stream)
        seen.add(structure_in(ALPHABET, pool, 0))
    return seen - {frozenset(parent)}


@pytest.mark.parametrize("setting", ["terminals", "exponents"])
def test_mutation_makes_exactly_the_single_changes(setting):
    parent = {(1,), (2, 3), (4, 4, 5)}
    assert mutated(parent, setting) == naive.mutants(parent, range(1, 6), 3, setting == "exponents")


def test_full_mutation_also_resizes_within_the_grammar():
    parent = {(1,), (2, 3)}
    assert {len(child) for child in mutated(parent, "full")} == {1, 2, 3}
    limited = mutated(parent, "full", grammar_of(SPACE, max_terms=2, excluded=[(1, 1)]))
    assert {len(child) for child in limited} == {1, 2}
    assert not any((1, 1) in child for child in limited)
