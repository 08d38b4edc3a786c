"""Small searches and models for the tests."""

from itertools import combinations_with_replacement

import numpy as np

from islands import PLANTS, Equation, Factor, NarxModel, Series, Term
from islands.core.training import Training
from islands.families.narx.search_space import prepare
from islands.families.narx.settings import NarxSettings
from islands.families.narx.term_lists import read_terms
from islands.families.narx.terms import new_pool


def space_of(*records, **settings):
    """The factors are u[k], u[k-1], u[k-2], y[k-1] and y[k-2], numbered from 1, unless the settings say otherwise."""
    training = Training.from_records(records or [PLANTS["B"].record(300, seed=0)], ["u"], ["y"])
    chosen = NarxSettings(**{"ny": 2, "nu": 2, "origin": "zero", "factors": "none", "survey": False} | settings)
    return prepare(training, chosen)[1][0]


def regression_of(space):
    return space.frames[0].lay_out(space.sample)[0]


def terms_named(space, text):
    return read_terms(text, space.alphabet, {"u": 0.0, "y": 0.0}, ["y"])


def all_terms(alphabet):
    factors = range(1, len(alphabet.factors))
    return [term for n in range(alphabet.degree + 1) for term in combinations_with_replacement(factors, n)]


def random_structure(alphabet, generator, most=6):
    terms = all_terms(alphabet)
    return {terms[i] for i in generator.choice(len(terms), generator.integers(1, most + 1), replace=False)}


def grammar_of(space, max_terms=20, excluded=()):
    packed = np.array([space.alphabet.pack(term) for term in excluded], np.int64)
    return space.grammar(0, coupled=True)._replace(max_terms=max_terms, excluded=packed)


def pool_of(alphabet, structures, width=20):
    pool = new_pool(len(structures), width)
    for row, structure in enumerate(structures):
        pool.sizes[row] = len(structure)
        pool.terms[row, : len(structure)] = sorted(map(alphabet.pack, structure))
    return pool


def structure_in(alphabet, pool, row):
    terms = pool.terms[row, : pool.sizes[row]]
    assert (np.diff(terms) > 0).all()
    return frozenset(tuple(alphabet.unpack(term)) for term in terms)


def term(coefficient, *factors):
    """Each factor is (signal or series, lag) or (signal or series, lag, power)."""
    return Term(coefficient, tuple(Factor(Series(s) if isinstance(s, str) else s, *rest) for s, *rest in factors))


def model_of(inputs=("u",), **terms):
    equations = tuple(Equation(output, tuple(each)) for output, each in terms.items())
    return NarxModel(tuple(inputs), equations, dict.fromkeys([*inputs, *terms], (-1.0, 1.0)))
