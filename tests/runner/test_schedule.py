"""Whatever order a back end finishes its tasks in, the result is that of lockstep epochs."""

import numpy as np
import pytest

from islands import Epoch, IslandsError, RunSettings, optimise
from islands.runner.backends import InProcess
from islands.runner.loop import Plan, run_search, run_searches
from islands.runner.migration import choose_emigrants
from islands.runner.topology import topology_edges
from tests.runner.toys import Failing, TwoWells, outcome


class Shuffling(InProcess):
    def __init__(self, seed):
        super().__init__()
        self.generator, self.lead = np.random.default_rng(seed), 0

    def collect(self):
        generations = [task.order[0] for task in self._waiting]
        self.lead = max(self.lead, max(generations) - min(generations))
        task = self._waiting.pop(self.generator.integers(len(self._waiting)))
        others, self._waiting = self._waiting, [task]
        outcomes, self._waiting = super().collect(), others
        return outcomes


def lockstep_errors(search, settings):
    states = [search.start(settings.seed, island) for island in range(settings.islands)]
    for start in range(0, settings.generations, settings.migration_interval):
        stop, arrivals = min(start + settings.migration_interval, settings.generations), [[] for _ in states]
        for source, to in topology_edges(settings.topology, len(states), settings.seed, start) if start else ():
            arrivals[to] += choose_emigrants(search.front(states[source]), settings, source, start)
        states = [search.advance(s, Epoch(settings.seed, i, start, stop), arrivals[i]) for i, s in enumerate(states)]
        yield from (min(elite.objectives[0] for elite in search.front(state)) for state in states)


@pytest.mark.parametrize("topology", ["ring", "random", "star", "full", "none"])
@pytest.mark.parametrize("seed", range(3))
def test_any_order_gives_the_lockstep_result(topology, seed):
    settings = RunSettings(islands=6, generations=31, migration_interval=3, topology=topology, seed=seed)
    backend = Shuffling(seed)
    result = run_search(TwoWells(), settings, backend)
    assert [row.best_error for row in result.history[6:]] == list(lockstep_errors(TwoWells(), settings))
    assert outcome(result) == outcome(optimise(TwoWells(), settings))
    assert 0 < backend.lead <= 3 * settings.migration_interval


@pytest.mark.parametrize("seed", range(5))
def test_an_error_counts_only_if_the_run_gets_there_and_the_first_island_s_is_raised(seed):
    with pytest.raises(IslandsError, match="island 1 in generations 11 to 20"):
        run_search(Failing(), RunSettings(), Shuffling(seed))
    settings = RunSettings(target_error=optimise(TwoWells(), RunSettings(generations=10)).archive[0].objectives[0])
    assert run_search(Failing(), settings, Shuffling(seed)).generations == 10


@pytest.mark.parametrize("seed", range(5))
def test_searches_side_by_side_give_what_each_gives_alone_and_the_first_one_s_error(seed):
    backend = Shuffling(seed)
    backend.is_parallel, backend.workers = True, 7
    plans = [Plan(TwoWells(n), RunSettings(islands=n, generations=10 * n, seed=n)) for n in (4, 1, 3, 2)]
    assert list(map(outcome, run_searches(plans, backend))) == [outcome(optimise(p.search, p.settings)) for p in plans]
    with pytest.raises(IslandsError, match="too few rows"):
        run_searches(
            [plans[0], Plan(Failing(how="input"), RunSettings()), Plan(Failing(), RunSettings(migration_interval=1))],
            backend,
        )
