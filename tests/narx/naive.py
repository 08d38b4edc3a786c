"""Slow, obvious twins of the kernels. A term is a sorted tuple of factor numbers, and a structure a set."""

import math
from itertools import combinations

import numpy as np

SHAPES = {
    "plain": lambda x: x,
    "abs": abs,
    "sign": np.sign,
    "sqrt": lambda x: math.sqrt(max(x, 0)),
    "max": lambda x: max(x, 0),
    "min": lambda x: min(x, 0),
    "tanh": math.tanh,
}


def splitmix(state):
    while True:
        state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        yield z ^ z >> 31


def series_value(series, signals, k):
    signal = signals[series.signal]
    x = signal[k] - (signal[k - 1] if series.difference else 0)
    return SHAPES[series.shape]((x - series.origin) / series.width)


def term_value(term, signals, k):
    return math.prod(series_value(f.series, signals, k - f.lag) ** f.power for f in term.factors)


def simulate(equations, signals, start, stop):
    signals = {name: list(values) for name, values in signals.items()}
    for k in range(start, stop):
        for equation in equations:
            signals[equation.output][k] = sum(t.coefficient * term_value(t, signals, k) for t in equation.terms)
    return signals


def predict(equations, signals, lag, steps):
    predicted = {equation.output: list(signals[equation.output]) for equation in equations}
    for name, values in predicted.items():
        for k in range(lag, len(values)):
            values[k] = simulate(equations, signals, max(lag, k - steps + 1), k + 1)[name][k]
    return predicted


def column(data, factors):
    """On the rows that have a history. Factor 0 is the output."""
    rows = np.flatnonzero(data.weights)
    values = np.ones(len(rows))
    for factor in factors:
        values = values * data.values[data.factor_series[factor], rows - data.factor_lag[factor]]
    return values


def least_squares(data, terms):
    matrix, target = np.column_stack([column(data, term) for term in terms]), column(data, [0])
    coefficients = np.linalg.lstsq(matrix, target, rcond=None)[0]
    return coefficients, np.sum((target - matrix @ coefficients) ** 2)


def refined_complexity(terms, coefficients, ny, nu):
    smallness = sum(min(4, max(0, -math.log10(abs(c)))) for c in coefficients)
    return len(terms) + sum(map(len, terms)) / (nu + ny + 1) + smallness


def nondominated(points):
    points = set(map(tuple, points))
    return {p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)}


def fitness(points, elites, radius, clustering):
    span = np.where(np.ptp(elites, axis=0) > 0, np.ptp(elites, axis=0), 1)
    points, elites = points / span, elites / span
    if radius is None:
        radius = np.mean([math.dist(a, b) for a, b in combinations(elites, 2)] or [1]) or 1
    shared = np.array([1 / sum(max(0, 1 - math.dist(e, z) / radius) for z in elites) for e in elites])
    shared /= shared.max()
    centre = elites.mean(axis=0)
    if clustering:
        shared[(elites < centre).all(axis=1)] += np.mean([math.dist(e, centre) for e in elites])
    nearest = [min(range(len(elites)), key=lambda e: math.dist(p, elites[e])) for p in points]
    return [shared[e] - math.dist(p, elites[e]) for p, e in zip(points, nearest, strict=True)]


def product(*terms):
    return tuple(sorted(factor for term in terms for factor in term))


def subsets(items):
    items = list(items)
    return [chosen for n in range(1, len(items) + 1) for chosen in combinations(items, n)]


def subtrees(structure, cuttable):
    """Every (what remains, what the subtree is multiplied by, the subtree's terms)."""
    for chosen in subsets(cuttable):
        yield structure - set(chosen), (), chosen
    for term in cuttable:
        for places in subsets(range(len(term))):
            stump = tuple(f for i, f in enumerate(term) if i not in places)
            yield structure - {term}, stump, [tuple(term[i] for i in places)]


def crossovers(first, second, protect, degree):
    """Every pair of children."""
    shared = first & second if protect else set()

    def graft(rest, stump, terms):
        return frozenset(rest | {product(stump, t) for t in terms if len(stump) + len(t) <= degree})

    return {
        (graft(rest_a, stump_a, terms_b), graft(rest_b, stump_b, terms_a))
        for rest_a, stump_a, terms_a in subtrees(first, first - shared)
        for rest_b, stump_b, terms_b in subtrees(second, second - shared)
    }


def mutants(structure, factors, degree, exponents):
    """Every structure that is one changed terminal, or exponent, away."""
    found = set()
    for term in structure:
        for factor in set(term):
            rest, power = tuple(f for f in term if f != factor), term.count(factor)
            options = [(other,) * power for other in factors]
            options += [(factor,) * n for n in range(1, degree - len(rest) + 1) if exponents]
            varied = {product(rest, option) for option in options} - structure
            found |= {frozenset(structure - {term} | {new}) for new in varied}
    return found
