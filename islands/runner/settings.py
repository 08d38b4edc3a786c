"""How a run is laid out, and when it stops."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from islands.core.search import Replacement
from islands.core.settings import Settings
from islands.runner.topology import Topology, parse_edges

Emigrants = Literal["best", "random", "spread"]

MAX_GENERATIONS = 10**9
MAX_WORKERS = 4096
# Every arrival becomes a row of the migration log.
MAX_ARRIVALS = 250_000
PATIENCE_SECONDS = 30.0


class Placement(Settings):
    """Where the work runs. None of this changes a result."""

    workers: int | None = Field(default=None, ge=1, le=MAX_WORKERS)
    """Worker processes: 1 runs in process, more start a private local Ray. On a cluster, the most to use."""

    address: str | None = Field(default=None, exclude=True)
    """Run on the Ray cluster whose head is at HOST:PORT, or on the one that `auto` finds."""

    patience: float = Field(default=PATIENCE_SECONDS, ge=1, le=1e6)
    """Seconds to wait for a worker that neither answers nor computes, or for a cluster's first free CPU."""

    @field_validator("address")
    @classmethod
    def _check_address(cls, address: str | None) -> str | None:
        match = re.fullmatch(r"([\w-]{1,63}(\.[\w-]{1,63})*|\[[0-9a-fA-F:]+\]):([0-9]{1,5})", address or "", re.ASCII)
        if address not in (None, "auto") and not (match and 0 < int(match[3]) < 2**16):
            raise ValueError("give HOST:PORT of the cluster's head, such as 10.0.0.5:6379, or auto")
        return address


class RunSettings(Placement):
    """The settings that every search shares, by the names of the flags. A mistake raises `InputError`."""

    seed: int = Field(default=0, ge=0, le=2**63 - 1)
    """One seed gives one result, on any number of workers."""

    islands: int = Field(default=4, ge=1, le=4096)
    """Number of populations that evolve side by side."""

    generations: int | None = Field(default=None, ge=1, le=MAX_GENERATIONS)
    """Run exactly this many generations, with no stop on stagnation."""

    max_generations: int = Field(default=300, ge=1, le=MAX_GENERATIONS)
    """The most generations to run when their number is not given."""

    stagnation: int = Field(default=100, ge=1, le=MAX_GENERATIONS)
    """Stop after this many generations in which the archive did not improve."""

    target_error: float | None = Field(default=None, ge=0)
    """Stop once a candidate's error (the first objective) is this small."""

    time_limit: float | None = Field(default=None, gt=0)
    """Stop each output's search after this many seconds, checked between epochs."""

    topology: Topology = "ring"
    """Which islands send migrants to which. With groups, each eight form a random ring of their own."""

    edges: str | None = None
    """Your own topology, such as '0>1,1>2'. Islands count from 0."""

    migration_interval: int = Field(default=10, ge=1, le=MAX_GENERATIONS)
    """Generations from one migration to the next: the length of an epoch."""

    migrants: int = Field(default=2, ge=0, le=10_000)
    """Elites sent along each edge at a migration."""

    emigrants: Emigrants = "random"
    """Which elites are sent: those of least error, random ones, or ones spread along the front."""

    replace: Replacement = "worst"
    """Whom the arrivals replace."""

    archive_size: int = Field(default=400, ge=2, le=100_000)
    """The most candidates that the archive keeps."""

    @property
    def migrates(self) -> bool:
        return self.topology != "none" and self.islands > 1 and self.migrants > 0

    @property
    def generation_limit(self) -> int:
        """The generation beyond which the run never goes."""
        return self.max_generations if self.generations is None else self.generations

    @model_validator(mode="after")
    def _check_migration(self) -> Self:
        if self.edges is None:
            by_topology = {"full": self.islands * (self.islands - 1), "star": 2 * (self.islands - 1), "none": 0}
            edge_count = by_topology.get(self.topology, self.islands)
        elif self.topology == "ring":
            edge_count = len(parse_edges(self.edges, self.islands))
        else:
            raise ValueError(f"edges and topology = {self.topology!r} exclude each other; give only one")
        if edge_count * self.migrants > MAX_ARRIVALS:
            raise ValueError(
                f"{self.migrants} migrants on each of {edge_count:,} edges is more than {MAX_ARRIVALS:,} "
                "a migration; use fewer migrants or islands, or a sparser topology"
            )
        return self
