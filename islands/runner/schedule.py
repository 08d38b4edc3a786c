"""Starts an island's next epoch as soon as the islands that send to it have finished theirs.

No island waits for the slowest one or for the driver's merge. What it receives is the same as if it had.
"""

from collections.abc import Sequence

from islands.core.search import Epoch
from islands.runner.migration import edges_after
from islands.runner.settings import RunSettings
from islands.runner.tasks import Backend, Outcome, Task

# How many epochs an island may get beyond the last one that all have finished. Each holds a state in the driver.
_LEAD = 3


class _Stage:
    """The islands' outcomes at one generation, as they come in."""

    def __init__(self, settings: RunSettings, generation: int) -> None:
        self.outcomes: dict[int, Outcome] = {}
        self.held: list[Task] = []
        self.sources: list[list[int]] = [[] for _ in range(settings.islands)]
        self.dependants = [[island] for island in range(settings.islands)]
        for source, destination in edges_after(settings, generation):
            self.sources[destination].append(source)
            self.dependants[source].append(destination)
        self.awaited = [1 + len(sources) for sources in self.sources]


class Schedule:
    """A task's order is (the generation that it reaches, its island)."""

    def __init__(self, settings: RunSettings, backend: Backend, generation: int, known: Sequence[Outcome]) -> None:
        """From the outcomes that a checkpoint has at that generation. Without any, the islands are started."""
        self._settings, self._backend, self._generation = settings, backend, generation
        self._stages = {generation: _Stage(settings, generation)}
        if known:
            self._take_in(known)
            self._pass_stage()
        else:
            epochs = (Epoch(settings.seed, island, 0, 0) for island in range(settings.islands))
            backend.submit([Task((0, epoch.island), (epoch, ()), epoch.island) for epoch in epochs])

    def next_stage(self) -> tuple[int, list[Outcome]]:
        """The next generation that every island reaches, and their outcomes there."""
        generation, outcomes = self._generation, self._stage(self._generation).outcomes
        # In order, so that the same error is raised on any number of workers.
        for island in range(self._settings.islands):
            while island not in outcomes:
                self._take_in(self._backend.collect())
            if error := outcomes[island].error:
                raise error
        self._pass_stage()
        return generation, [outcomes[island] for island in range(self._settings.islands)]

    def _pass_stage(self) -> None:
        del self._stages[self._generation]
        self._generation = self._after(self._generation)
        self._release()

    def _take_in(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            generation, island = outcome.order
            stage = self._stage(generation)
            stage.outcomes[island] = outcome
            if outcome.error or generation >= self._settings.generation_limit:
                continue
            for dependant in stage.dependants[island]:
                stage.awaited[dependant] -= 1
                if not stage.awaited[dependant]:
                    stage.held.append(self._task(stage, generation, dependant))
        self._release()

    def _release(self) -> None:
        horizon, tasks = self._generation + (_LEAD - 1) * self._settings.migration_interval, []
        for generation, stage in self._stages.items():
            if generation < horizon:
                tasks += stage.held
                stage.held = []
        self._backend.submit(tasks)

    def _task(self, stage: _Stage, generation: int, island: int) -> Task:
        epoch = Epoch(self._settings.seed, island, generation, self._after(generation), self._settings.replace)
        arrivals = [elite for source in stage.sources[island] for elite in stage.outcomes[source].result.emigrants]
        return Task((epoch.stop, island), (epoch, arrivals), island, stage.outcomes[island].memory)

    def _stage(self, generation: int) -> _Stage:
        if generation not in self._stages:
            self._stages[generation] = _Stage(self._settings, generation)
        return self._stages[generation]

    def _after(self, generation: int) -> int:
        return min(generation + self._settings.migration_interval, self._settings.generation_limit)
