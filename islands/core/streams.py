"""Random numbers inside kernels: SplitMix64, with one stream for each (seed, island, generation)."""

import numpy as np
from numpy.typing import NDArray

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled, compiled_inline

Stream = NDArray[np.uint64]

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)


@compiled_inline
def scramble(bits: np.uint64) -> np.uint64:
    """A one-to-one mix in which every bit affects every other."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@compiled_inline
def absorb(digest: np.uint64, value: int) -> np.uint64:
    """Extend a hash by one integer."""
    return scramble(digest + _GOLDEN_GAMMA + np.uint64(value))


@compiled
def open_stream(seed: int, island: int, generation: int, purpose: int) -> Stream:
    """`purpose` tells apart the streams that one generation needs."""
    stream = np.empty(1, np.uint64)
    stream[0] = absorb(absorb(absorb(absorb(np.uint64(0), seed), island), generation), purpose)
    return stream


@compiled_inline
def uniform(stream: Stream) -> float:
    """A number in [0, 1)."""
    stream[0] += _GOLDEN_GAMMA
    return float(scramble(stream[0]) >> np.uint64(11)) * 2.0**-53


@compiled_inline
def below(stream: Stream, bound: int) -> int:
    """An integer in [0, bound)."""
    return int(uniform(stream) * bound)


@compiled_inline
def spin(stream: Stream, cumulative: Floats) -> int:
    """Roulette: an index with probability proportional to its step in `cumulative`."""
    mark = uniform(stream) * cumulative[-1]
    low, remaining = 0, len(cumulative)
    while remaining > 1:
        half = remaining // 2
        low += half * (cumulative[low + half - 1] <= mark)
        remaining -= half
    return low


@compiled_inline
def draw_to_front(stream: Stream, values: Ints, count: int, drawn: int) -> None:
    """Move a random `drawn` of the first `count` values to the front, in random order."""
    for i in range(drawn):
        j = i + below(stream, count - i)
        values[i], values[j] = values[j], values[i]
