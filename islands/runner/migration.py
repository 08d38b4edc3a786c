"""Who travels where."""

from collections.abc import Sequence
from dataclasses import dataclass

from islands.core.pareto import in_order, points_of, thin
from islands.core.search import Candidate, Genome
from islands.runner.settings import RunSettings
from islands.runner.streams import Purpose, stream
from islands.runner.topology import Edge, parse_edges, topology_edges


@dataclass(frozen=True, slots=True)
class MigrationRow:
    """A copy of one elite, sent after `generation` and taken in before the next."""

    generation: int
    source: int
    destination: int
    key: bytes
    objectives: tuple[float, ...]


def edges_after(settings: RunSettings, generation: int) -> list[Edge]:
    """The sorted edges along which elites travel after a generation. None do before the first epoch."""
    if generation == 0 or not settings.migrates:
        return []
    if settings.edges is None:
        return topology_edges(settings.topology, settings.islands, settings.seed, generation)
    return parse_edges(settings.edges, settings.islands)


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
