"""The global search for the parameters and for added terms, in the form that the runner puts on islands."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from islands.core.search import Candidate, Epoch
from islands.families.physical.elites import Island, Solution, elites_among
from islands.families.physical.moves import Generation, Space
from islands.families.physical.settings import PhysicalSettings
from islands.families.physical.terms import Addition
from islands.fitting.choice import rules

_GENERATION_WORK, _WORK_PER_ROW = 6e7, 3e4


def search_work(settings: PhysicalSettings, rows: int) -> float:
    """Most searches stagnate long before their last generation."""
    generations = settings.generations or min(settings.max_generations, 2 * settings.stagnation)
    return min(_GENERATION_WORK, _WORK_PER_ROW * rows) * settings.islands * generations


class ParameterSearch:
    """A candidate's objectives are its free-run RMSE and the complexity of its added terms."""

    stored_types: ClassVar[dict[str, type]] = {"island": Island, "solution": Solution, "addition": Addition}

    def __init__(self, space: Space) -> None:
        self._space = space

    def start(self, seed: int, island: int) -> Island:
        turn = Generation(self._space, Island(()), np.random.default_rng([seed, island, 0]))
        with np.errstate(all="ignore"):
            return turn.after(turn.from_start() if island == 0 else turn.afresh())

    def advance(self, state: Island, epoch: Epoch, arrivals: Sequence[Candidate[Solution]]) -> Island:
        state = Island(elites_among([*state.elites, *(each.genome for each in arrivals)]), state.credit)
        for generation in range(epoch.start + 1, epoch.stop + 1):
            state = Island(state.elites, min(state.credit, 0.0) + _GENERATION_WORK)
            if state.credit > 0:
                turn = Generation(self._space, state, np.random.default_rng([epoch.seed, epoch.island, generation]))
                with np.errstate(all="ignore"):
                    state = turn.after(turn.moved())
        return state

    def front(self, state: Island) -> Sequence[Candidate[Solution]]:
        best = {each.complexity: each for each in reversed(state.elites)}
        return [Candidate(each.key, (each.error, each.complexity), each) for each in best.values()]

    def leaders(self, state: Island, front: Sequence[Candidate[Solution]]) -> Sequence[Candidate[Solution]]:
        return front

    def aims(self, objectives: tuple[float, ...]) -> tuple[float, ...]:
        """More terms gain a little for ever. Only a gain that pays their least price keeps a run going."""
        return (objectives[0] * math.exp(rules.free_run_price(self._space.white_price, 1) * objectives[1] / 2),)
