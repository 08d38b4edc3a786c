"""Which islands send migrants to which."""

import re
from functools import partial
from itertools import groupby, permutations
from typing import Literal

from islands.core.errors import InputError
from islands.runner.streams import Purpose, stream

Topology = Literal["ring", "full", "star", "random", "groups", "none"]
Edge = tuple[int, int]  # (source, destination)

GROUP = 8
_EDGE = re.compile(r"\s*([0-9]{1,9})\s*>\s*([0-9]{1,9})\s*")


def group_count(islands: int) -> int:
    return max(islands // GROUP, 1)


def group_of(island: int, islands: int) -> int:
    """Each eight islands are a group, and any that are left over join the last."""
    return min(island // GROUP, group_count(islands) - 1)


def groups_of(islands: int) -> list[list[int]]:
    return [list(group) for _, group in groupby(range(islands), partial(group_of, islands=islands))]


def topology_edges(topology: Topology, islands: int, seed: int, generation: int) -> list[Edge]:
    """The sorted edges of a named topology at one migration."""
    if topology == "none" or islands == 1:
        return []
    if topology == "full":
        return list(permutations(range(islands), 2))
    if topology == "star":
        return sorted(edge for spoke in range(1, islands) for edge in ((0, spoke), (spoke, 0)))
    rings = groups_of(islands) if topology == "groups" else [list(range(islands))]
    random = stream(Purpose.TOPOLOGY, seed, 0, generation)
    for ring in rings if topology != "ring" else ():  # a shuffled ring leaves no island out
        random.shuffle(ring)
    return sorted(edge for ring in rings for edge in zip(ring, ring[1:] + ring[:1], strict=True))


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
