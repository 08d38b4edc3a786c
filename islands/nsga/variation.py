"""Makes offspring from parents that are ordered best first."""

import math

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline
from islands.core.streams import Stream, below, uniform

_CROSSOVER_RATE = 0.9
_CROSSOVER_INDEX, _MUTATION_INDEX = 15.0, 20.0
_STEP_RATE = 0.5  # beside that of mutation
_LEAP_RATE, _LEAP_REACH = 0.05, 1.5  # of the children; of a gene's range
_NEIGHBOURS = 3  # on each side along the front


@compiled_inline
def _tournament(stream: Stream, count: int) -> int:
    return min(below(stream, count), below(stream, count))


@compiled_inline
def _spread(draw: float, room: float, gap: float) -> float:
    """Simulated binary crossover: how many half gaps a child lies from the parents' middle, within its bound."""
    draw *= 2 - (1 + 2 * room / gap) ** -(_CROSSOVER_INDEX + 1)
    return float((draw if draw <= 1 else 1 / (2 - draw)) ** (1 / (_CROSSOVER_INDEX + 1)))


@compiled_inline
def _mutated(gene: float, low: float, high: float, draw: float) -> float:
    """Polynomial mutation."""
    down = draw < 0.5
    room, share = (gene - low, 2 * draw) if down else (high - gene, 2 - 2 * draw)
    power = _MUTATION_INDEX + 1
    step = 1 - (share + (1 - share) * (1 - room / (high - low)) ** power) ** (1 / power)
    return float(gene + (-step if down else step) * (high - low))


@compiled
def vary_genes(parents: Floats, lower: Floats, upper: Floats, stream: Stream) -> Floats:
    """The classic operators, which treat each gene apart."""
    count, genes = parents.shape
    children = np.empty((count + count % 2, genes))
    for row in range(0, count, 2):
        first, second = _tournament(stream, count), _tournament(stream, count)
        crossed = uniform(stream) < _CROSSOVER_RATE
        for g in range(genes):
            a, b = parents[first, g], parents[second, g]
            if crossed and a != b and uniform(stream) < 0.5:
                least, most, draw = min(a, b), max(a, b), uniform(stream)
                middle, gap = (a + b) / 2, most - least
                a = middle - _spread(draw, least - lower[g], gap) * gap / 2
                b = middle + _spread(draw, upper[g] - most, gap) * gap / 2
                if uniform(stream) < 0.5:
                    a, b = b, a
            children[row, g], children[row + 1, g] = a, b
    for row in range(count):
        for g in range(genes):
            gene = min(max(children[row, g], lower[g]), upper[g])
            if uniform(stream) * max(genes, 2) < 1 and lower[g] < upper[g]:
                gene = min(max(_mutated(gene, lower[g], upper[g], uniform(stream)), lower[g]), upper[g])
            children[row, g] = gene
    return children[:count]


@compiled
def vary_vectors(parents: Floats, errors: Floats, lower: Floats, upper: Floats, stream: Stream) -> Floats:
    """Whole-vector moves, which suit coupled genes: along the difference of two neighbours in the first objective.

    Half of the children also take a random step, of a size that is drawn over several decades.
    """
    count, genes = parents.shape
    along, places = np.argsort(errors, kind="mergesort"), np.empty(count, np.int64)
    for place in range(count):
        places[along[place]] = place
    children = np.empty((count, genes))
    for row in range(count):
        parent = _tournament(stream, count)
        start, stop = max(places[parent] - _NEIGHBOURS, 0), min(places[parent] + _NEIGHBOURS + 1, count)
        a, b = along[start + below(stream, stop - start)], along[start + below(stream, stop - start)]
        stride = uniform(stream)
        jitter = math.exp(-2 - 9 * uniform(stream)) if a == b or uniform(stream) < 0.5 else 0.0
        share = uniform(stream) ** 2  # of the genes that the random step moves
        for g in range(genes):
            gene = parents[parent, g] + stride * (parents[a, g] - parents[b, g])
            if jitter and uniform(stream) < share + 1 / genes:
                gene += jitter * (upper[g] - lower[g]) * (uniform(stream) - 0.5)
            children[row, g] = min(max(gene, lower[g]), upper[g])
    return children


@compiled
def vary_within_constraints(parents: Floats, errors: Floats, lower: Floats, upper: Floats, stream: Stream) -> Floats:
    """The best members lie on constraints, which only a move of all genes together can follow.

    Constraints may also cut the feasible region in pieces, so a few children leap in one gene, often onto a bound.
    """
    children, along = vary_genes(parents, lower, upper, stream), vary_vectors(parents, errors, lower, upper, stream)
    for row in range(len(children)):
        for g in range(len(lower) if row % 3 == 2 else 0):
            children[row, g] = along[row, g]
        if uniform(stream) < _LEAP_RATE:
            g = below(stream, len(lower))
            gene = (lower[g] + upper[g]) / 2 + _LEAP_REACH * (upper[g] - lower[g]) * (uniform(stream) - 0.5)
            children[row, g] = min(max(gene, lower[g]), upper[g])
    return children


@compiled
def make_whole(children: Floats, integers: Ints, lower: Floats, upper: Floats, stream: Stream) -> None:
    """Round some genes in place, up or down by chance. Some also step by one, which a small mutation never would."""
    for row in range(len(children)):
        for g in integers:
            gene = np.floor(children[row, g] + uniform(stream))
            if uniform(stream) * max(children.shape[1], 2) < _STEP_RATE:
                gene += 1.0 if gene <= lower[g] or (gene < upper[g] and uniform(stream) < 0.5) else -1.0
            children[row, g] = min(max(gene, lower[g]), upper[g]) + 0.0
