"""The search for hidden signals that several outputs share, in the form that the runner puts on islands."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from islands.core.caches import Caching
from islands.core.search import Candidate, Epoch
from islands.families.narx.hidden.elites import LINEAR, WiredElites, WiredWalk
from islands.families.narx.hidden.network import Exact, Network, Trace, Wired
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.hidden.walks import Wirers
from islands.families.narx.leaders import leaders_of, travellers_of
from islands.families.narx.lineage import Lineage
from islands.families.narx.model.equation import Equation, Factor, Series, Term

STORED_TYPES: dict[str, type] = {
    "wired elites": WiredElites,
    "wired walk": WiredWalk,
    "lineage": Lineage,
    "wired": Wired,
    "network": Network,
    "trace": Trace,
    "equation": Equation,
    "term": Term,
    "exact": Exact,
    "factor": Factor,
    "series": Series,
}

_COMMON_WIRINGS = 3

Pools = tuple[WiredElites, WiredElites]
"""An island's own elites, and the common ones."""


class SharedSearch(Caching):
    """A candidate's objectives are its pooled held-out RMSE and its complexity. One output's islands do this work
    beside that on plain equations."""

    stored_types: ClassVar[dict[str, type]] = STORED_TYPES

    def __init__(self, space: HiddenSpace, generation_work: float) -> None:
        self.space, self.generation_work = space, generation_work

    def start(self, seed: int, island: int) -> Pools:
        return self._wirers.of(island).begin(), WiredElites()

    def advance(self, state: Pools, epoch: Epoch, arrivals: Sequence[Candidate[Wired]]) -> Pools:
        own, common = (each.copy() for each in _pools(state))
        for arrival in arrivals:
            self._wirers.receive(epoch.island, common, arrival.genome)
        for generation in range(epoch.start + 1, epoch.stop + 1):
            self._wirers.of(epoch.island).share_out(own, common, self.generation_work, random_for(epoch, generation))
        return own, common

    def front(self, state: Pools) -> Sequence[Candidate[Wired]]:
        return [Candidate(each.key, (each.held_out_error, each.complexity), each) for each in shown_of(*_pools(state))]

    def travellers(self, state: Pools, front: Sequence[Candidate[Wired]]) -> Sequence[Candidate[Wired]]:
        return travellers_of(front, _pools(state)[0].price, self.space.settings)

    def leaders(self, state: Pools, front: Sequence[Candidate[Wired]]) -> Sequence[Candidate[Wired]]:
        own, _ = _pools(state)
        return leaders_of(front, own.price, own_keys(own))

    def aims(self, objectives: tuple[float, ...]) -> tuple[float, ...]:
        return self.space.worth(*objectives), 0.0

    @cached_property
    def _wirers(self) -> Wirers:
        return Wirers(self.space)


def random_for(epoch: Epoch, generation: int) -> np.random.Generator:
    return np.random.default_rng([epoch.seed, epoch.island, generation])


def shown_of(own: WiredElites, common: WiredElites) -> list[Wired]:
    """The best common ones are shown too, so that they travel on."""
    niches = common.by_wiring(common.price)
    best = [niche[0] for niche in niches.values()][:_COMMON_WIRINGS] + niches.get(LINEAR, [])[:1]
    return list({each.key: each for each in own.shown + best}.values())


def own_keys(own: WiredElites) -> set[bytes]:
    """Of the best that an island has found without migrants."""
    return {each.key for each in (*own.elites[:1], *own.lineage.retired)}


def _pools(state: Pools | WiredElites) -> Pools:
    """A checkpoint of version 2 has no common elites."""
    return state if isinstance(state, tuple) else (state, WiredElites())
