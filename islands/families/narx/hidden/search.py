"""The search for hidden signals that several outputs share, in the form that the runner puts on islands."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from islands.core.search import Candidate, Epoch
from islands.families.narx.hidden.elites import WiredElites, WiredWalk
from islands.families.narx.hidden.fitter import NetworkFitter
from islands.families.narx.hidden.network import Exact, Network, Trace, Wired
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.hidden.walks import Wirer
from islands.families.narx.model.equation import Equation, Factor, Series, Term

STORED_TYPES: dict[str, type] = {
    "wired elites": WiredElites,
    "wired walk": WiredWalk,
    "wired": Wired,
    "network": Network,
    "trace": Trace,
    "equation": Equation,
    "term": Term,
    "exact": Exact,
    "factor": Factor,
    "series": Series,
}


class SharedSearch:
    """A candidate's objectives are its pooled held-out RMSE and its complexity. One output's islands do this work
    beside that on plain equations."""

    stored_types: ClassVar[dict[str, type]] = STORED_TYPES

    def __init__(self, space: HiddenSpace, generation_work: float) -> None:
        self.space, self.generation_work = space, generation_work

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_wirer"}

    def start(self, seed: int, island: int) -> WiredElites:
        return self._wirer.begin()

    def advance(self, state: WiredElites, epoch: Epoch, arrivals: Sequence[Candidate[Wired]]) -> WiredElites:
        elites = state.copy()
        for arrival in arrivals:
            self._wirer.admit(elites, arrival.genome)
        for generation in range(epoch.start + 1, epoch.stop + 1):
            self._wirer.work(elites, self.generation_work, random_for(epoch, generation))
        return elites

    def front(self, state: WiredElites) -> Sequence[Candidate[Wired]]:
        return [Candidate(each.key, (each.held_out_error, each.complexity), each) for each in state.shown]

    def aims(self, objectives: tuple[float, ...]) -> tuple[float, ...]:
        return self.space.worth(*objectives), 0.0

    @cached_property
    def _wirer(self) -> Wirer:
        return Wirer(NetworkFitter(self.space, self.space.sample))


def random_for(epoch: Epoch, generation: int) -> np.random.Generator:
    return np.random.default_rng([epoch.seed, epoch.island, generation])
