from collections import Counter

import pytest

from islands import optimise
from islands.core.search import Candidate
from islands.runner.migration import choose_emigrants
from islands.runner.settings import RunSettings
from islands.runner.topology import topology_edges

FRONT = [Candidate(bytes([x]), (float(x), 20.0 - x), x) for x in (10, 1, 20, 0, 19, 2)]


def emigrants(generation=10, island=0, front=FRONT, **values):
    return [elite.genome for elite in choose_emigrants(front, RunSettings(**values), island, generation)]


@pytest.mark.parametrize(
    ("topology", "edges"),
    [
        ("ring", [(0, 1), (1, 2), (2, 0)]),
        ("full", [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)]),
        ("star", [(0, 1), (0, 2), (1, 0), (2, 0)]),
        ("none", []),
    ],
)
def test_named_topologies(topology, edges):
    assert topology_edges(topology, 3, 0, 10) == edges
    assert topology_edges(topology, 1, 0, 10) == []


def test_the_random_topology_is_a_ring_drawn_from_seed_and_generation():
    drawn = set()
    for seed in range(5):
        for generation in range(5):
            edges = topology_edges("random", 12, seed, generation)
            assert edges == topology_edges("random", 12, seed, generation)
            walk = [0]
            for _ in range(12):
                walk.append(dict(edges)[walk[-1]])
            assert sorted(walk[1:]) == list(range(12))
            drawn.add(tuple(edges))
    assert len(drawn) == 25


def test_best_and_spread_emigrants():
    assert emigrants(emigrants="best", migrants=3) == [0, 1, 2]
    assert emigrants(emigrants="spread", migrants=3) == [0, 10, 20]


@pytest.mark.parametrize("policy", ["best", "random", "spread"])
def test_the_count_is_bounded_by_the_setting_and_the_front(policy):
    assert emigrants(emigrants=policy, migrants=0) == []
    assert emigrants(emigrants=policy, front=[]) == []
    assert emigrants(emigrants=policy, migrants=9) == [0, 1, 2, 10, 19, 20]


@pytest.mark.parametrize("varied", ["generation", "island", "seed"])
def test_random_emigrants_are_distinct_uniform_and_repeatable(varied):
    draws = [emigrants(**{varied: value}) for value in range(600)]
    assert all(len(set(draw)) == 2 for draw in draws)
    counts = Counter(x for draw in draws for x in draw)
    assert all(150 < counts[elite.genome] < 250 for elite in FRONT)
    assert draws[:20] == [emigrants(front=FRONT[::-1], **{varied: value}) for value in range(20)]


def test_arrivals_come_in_source_order_and_match_the_log():
    received = {}

    class Listening:
        def start(self, seed, island):
            return FRONT[2 * island : 2 * island + 2]

        def advance(self, state, epoch, arrivals):
            received[epoch.island, epoch.start] = [elite.genome for elite in arrivals]
            return state

        def front(self, state):
            return state

    rows = optimise(Listening(), RunSettings(islands=3, edges="2>0, 1>0", generations=20)).migrations
    assert {place: genomes for place, genomes in received.items() if genomes} == {(0, 10): [0, 20, 2, 19]}
    assert [(row.generation, row.source, row.destination, row.key, row.objectives) for row in rows] == [
        (10, source, 0, bytes([x]), (x, 20 - x)) for source, x in [(1, 0), (1, 20), (2, 2), (2, 19)]
    ]
