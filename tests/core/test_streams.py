from itertools import islice, product

import numpy as np

from islands.core.streams import draw_to_front, open_stream, spin, uniform
from tests.narx import naive


def test_a_stream_is_splitmix64():
    assert next(naive.splitmix(0)) == 0xE220A8397B1DCDAF
    stream = open_stream(2**63 - 1, 2, 3, 0)
    expected = [(bits >> 11) / 2**53 for bits in islice(naive.splitmix(int(stream[0])), 50)]
    assert [uniform(stream) for _ in expected] == expected


def test_each_seed_island_generation_and_purpose_has_its_own_stream():
    assert len({int(open_stream(*key)[0]) for key in product(range(6), repeat=4)}) == 6**4


def test_roulette_agrees_with_a_search_of_the_cumulative_sum():
    for size in range(1, 40):
        wheel = np.cumsum(np.random.default_rng(size).uniform(0, 1, size))
        stream, twin = open_stream(size, 0, 0, 0), open_stream(size, 0, 0, 0)
        for _ in range(50):
            assert spin(stream, wheel) == np.searchsorted(wheel, uniform(twin) * wheel[-1], side="right")


def test_drawing_reaches_every_ordered_pair_and_loses_nothing():
    stream, pairs = open_stream(0, 0, 0, 0), set()
    for _ in range(300):
        values = np.arange(5)
        draw_to_front(stream, values, 4, 2)
        assert sorted(values) == [0, 1, 2, 3, 4] and values[4] == 4
        pairs.add(tuple(values[:2]))
    assert len(pairs) == 12
