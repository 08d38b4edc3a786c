"""Who travels where."""

from collections.abc import Sequence
from dataclasses import dataclass

from islands.core.pareto import in_order, points_of, thin
from islands.core.search import Candidate, Genome
from islands.runner.settings import RunSettings
from islands.runner.streams import Purpose, stream
from islands.runner.topology import parse_edges, topology_edges


@dataclass(frozen=True, slots=True)
class MigrationRow:
    """A copy of one elite, sent after `generation` and taken in before the next."""

    generation: int
    source: int
    destination: int
    key: bytes
    objectives: tuple[float, ...]


def migrate(
    fronts: Sequence[Sequence[Candidate[Genome]]], settings: RunSettings, generation: int
) -> tuple[list[list[Candidate[Genome]]], list[MigrationRow]]:
    """Each island's arrivals, in the order of their sources, and the rows that log them."""
    if settings.edges is None:
        edges = topology_edges(settings.topology, settings.islands, settings.seed, generation)
    else:
        edges = parse_edges(settings.edges, settings.islands)
    emigrants: dict[int, list[Candidate[Genome]]] = {}
    arrivals: list[list[Candidate[Genome]]] = [[] for _ in fronts]
    rows: list[MigrationRow] = []
    for source, destination in edges:
        if source not in emigrants:
            emigrants[source] = choose_emigrants(fronts[source], settings, source, generation)
        for elite in emigrants[source]:
            arrivals[destination].append(elite)
            rows.append(MigrationRow(generation, source, destination, elite.key, elite.objectives))
    return arrivals, rows


def choose_emigrants(
    front: Sequence[Candidate[Genome]], settings: RunSettings, island: int, generation: int
) -> list[Candidate[Genome]]:
    """The elites that an island sends along every one of its edges."""
    elites, count = in_order(front), settings.migrants
    if settings.emigrants == "best" or len(elites) <= count:
        return elites[:count]
    if settings.emigrants == "spread":
        return [elites[index] for index in thin(points_of(elites), count)]
    shuffled = stream(Purpose.EMIGRANTS, settings.seed, island, generation).permutation(len(elites))
    return [elites[index] for index in sorted(shuffled[:count].tolist())]
