"""Starts an island's next epoch as soon as the islands that send to it have finished theirs.

No island waits for the slowest one or for the driver's merge. What it receives is the same as if it had.
"""

from collections.abc import Callable, Sequence

from islands.core.search import Epoch
from islands.runner.migration import edges_after
from islands.runner.settings import RunSettings
from islands.runner.tasks import Backend, Outcome, Task

# How many epochs an island may get beyond the last one that all have finished.
_LEAD = 3


class _Stage:
    """The islands' outcomes at one generation, as they come in."""

    def __init__(self, settings: RunSettings, generation: int, is_kept: bool) -> None:
        self.is_kept, self.has_error = is_kept, False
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

    def __init__(
        self, settings: RunSettings, backend: Backend, service: int, wants_states: Callable[[int], bool]
    ) -> None:
        """`wants_states` is asked once for each generation that the islands are about to reach."""
        self._settings, self._backend, self._service, self._wants_states = settings, backend, service, wants_states
        self._stages: dict[int, _Stage] = {}
        self._generation = 0

    def begin(self, generation: int, known: Sequence[Outcome]) -> None:
        """From the outcomes that a checkpoint has at that generation. Without any, the islands are started."""
        self._generation = generation
        if known:
            self._stages[generation] = _Stage(self._settings, generation, False)
            self.take_in(known)
            self._pass_stage()
        else:
            epochs, is_kept = (
                (Epoch(self._settings.seed, n, 0, 0) for n in range(self._settings.islands)),
                self._stage(0).is_kept,
            )
            self._backend.submit([Task(self._service, (0, e.island), (e, ()), e.island, None, is_kept) for e in epochs])

    def next_stage(self) -> tuple[int, list[Outcome], bool] | None:
        """The next generation, if every island has reached it, their outcomes there, and whether their states came."""
        generation, stage, islands = self._generation, self._stages.get(self._generation), range(self._settings.islands)
        if not stage or (len(stage.outcomes) < len(islands) and not stage.has_error):
            return None
        # In order, so that the same error is raised on any number of workers.
        for island in islands:
            if island not in stage.outcomes:
                return None
            if error := stage.outcomes[island].error:
                raise error
        self._pass_stage()
        return generation, [stage.outcomes[island] for island in islands], stage.is_kept

    def _pass_stage(self) -> None:
        del self._stages[self._generation]
        self._generation = self._after(self._generation)
        self._release()

    def take_in(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            generation, island = outcome.order
            stage = self._stage(generation)
            stage.outcomes[island] = outcome
            stage.has_error |= outcome.error is not None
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
        memory, is_kept = stage.outcomes[island].memory, self._stage(epoch.stop).is_kept
        return Task(self._service, (epoch.stop, island), (epoch, arrivals), island, memory, is_kept)

    def _stage(self, generation: int) -> _Stage:
        if generation not in self._stages:
            self._stages[generation] = _Stage(self._settings, generation, self._wants_states(generation))
        return self._stages[generation]

    def _after(self, generation: int) -> int:
        return min(generation + self._settings.migration_interval, self._settings.generation_limit)
