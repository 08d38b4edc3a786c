"""What the driver knows of a run at the last generation that every island has reached."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from islands.runner.archive import Aims, Archive
from islands.runner.migration import MigrationRow, edges_after
from islands.runner.settings import RunSettings
from islands.runner.tasks import Outcome


@dataclass(frozen=True, slots=True)
class HistoryRow:
    """One island's front after a generation. An empty front has an infinite error."""

    generation: int
    island: int
    front_size: int
    best_error: float


@dataclass
class Ledger:
    archive: Archive[Any]
    generation: int = 0
    improved_at: int = 0
    history: list[HistoryRow] = field(default_factory=list)
    migrations: list[MigrationRow] = field(default_factory=list)
    outcomes: Sequence[Outcome] = ()
    """Each island's bulletin and snapshot. There are none until the islands have started."""

    def enter(self, generation: int, outcomes: Sequence[Outcome], settings: RunSettings, aims: Aims = tuple) -> None:
        """Log the migration that led to this generation, and merge its fronts."""
        if self.archive.merge([outcome.result.newcomers for outcome in outcomes], aims):
            self.improved_at = generation
        self.migrations += (
            MigrationRow(self.generation, source, destination, elite.key, elite.objectives)
            for source, destination in edges_after(settings, self.generation)
            for elite in self.outcomes[source].result.emigrants
        )
        self.history += (
            HistoryRow(generation, island, outcome.result.front_size, outcome.result.best_error)
            for island, outcome in enumerate(outcomes)
        )
        self.generation, self.outcomes = generation, outcomes
