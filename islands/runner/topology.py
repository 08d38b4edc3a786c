"""Which islands send migrants to which."""

import re
from itertools import permutations
from typing import Literal

from islands.core.errors import InputError
from islands.runner.streams import Purpose, stream

Topology = Literal["ring", "full", "star", "random", "none"]
Edge = tuple[int, int]  # (source, destination)

_EDGE = re.compile(r"\s*([0-9]{1,9})\s*>\s*([0-9]{1,9})\s*")


def topology_edges(topology: Topology, islands: int, seed: int, generation: int) -> list[Edge]:
    """The sorted edges of a named topology at one migration."""
    if topology == "none" or islands == 1:
        return []
    if topology == "full":
        return list(permutations(range(islands), 2))
    if topology == "star":
        return sorted(edge for spoke in range(1, islands) for edge in ((0, spoke), (spoke, 0)))
    ring = list(range(islands))
    if topology == "random":  # a shuffled ring leaves no island out
        stream(Purpose.TOPOLOGY, seed, 0, generation).shuffle(ring)
    return sorted(zip(ring, ring[1:] + ring[:1], strict=True))


def parse_edges(text: str, islands: int) -> list[Edge]:
    """The sorted edges of a text such as "0>1,1>2"."""
    edges: set[Edge] = set()
    for part in text.split(","):
        match = _EDGE.fullmatch(part)
        if match is None:
            raise InputError(f"edges has {part!r}, which is not source>destination; write '0>1,1>2', in quotes")
        source, destination = edge = int(match[1]), int(match[2])
        if max(edge) >= islands:
            raise InputError(f"edges names island {max(edge)}, but the islands are 0 to {islands - 1}")
        if source == destination:
            raise InputError(f"edges leads from island {source} to itself; remove that edge")
        if edge in edges:
            raise InputError(f"edges has {source}>{destination} twice; remove one")
        edges.add(edge)
    return sorted(edges)
