"""NSGA-II in the form that the runner puts on islands."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.search import Candidate, Epoch
from islands.core.streams import open_stream
from islands.nsga.survival import best_first, front_ranks
from islands.nsga.variation import vary_genes, vary_vectors

Variation = Literal["genes", "vectors"]


@dataclass(frozen=True, eq=False)
class Population:
    """A row for each member, best first."""

    genes: Floats
    objectives: Floats


class Nsga2:
    """An NSGA-II search for `optimise`.

    It minimises `objectives`, a function from (members, genes) to (members, objectives).

    An island has `population` members, and `variation` is genes or vectors. Each gene stays from `lower` to `upper`. A
    member with an objective that isn't finite is infeasible. The first population is uniform, or is `starts` and then
    copies of them with normal noise of deviation `spread`.
    """

    stored_types: ClassVar[dict[str, type]] = {"population": Population}

    def __init__(
        self,
        objectives: Callable[[Floats], ArrayLike],
        lower: ArrayLike,
        upper: ArrayLike,
        population: int = 100,
        variation: Variation = "genes",
        starts: ArrayLike | None = None,
        spread: float = 0.0,
    ) -> None:
        self._objectives, self._size, self._variation, self._spread = objectives, population, variation, spread
        self._lower, self._upper = np.array(lower, np.float64), np.array(upper, np.float64)
        self._starts = None if starts is None else np.array(starts, np.float64, ndmin=2)
        if self._lower.ndim != 1 or not self._lower.size or self._lower.shape != self._upper.shape:
            raise InputError("lower and upper must each list one bound for each gene")
        if not (np.isfinite([self._lower, self._upper]).all() and (self._lower <= self._upper).all()):
            raise InputError("every bound must be finite, and no lower one above its upper one")
        if self._starts is not None and (self._starts.shape[1:] != self._lower.shape or not len(self._starts)):
            raise InputError(f"starts must have rows of {len(self._lower)} genes, but has shape {self._starts.shape}")
        if self._starts is not None and not np.isfinite(self._starts).all():
            raise InputError("every gene of starts must be finite")
        if population < 2 or variation not in ("genes", "vectors"):
            raise InputError("population must be 2 or more, and variation 'genes' or 'vectors'")

    def start(self, seed: int, island: int) -> Population:
        generator, shape = np.random.default_rng([seed, island]), (self._size, len(self._lower))
        if self._starts is None:
            genes = generator.uniform(self._lower, self._upper, shape)
        else:
            copies = np.resize(self._starts, shape) + generator.normal(0, self._spread, shape)
            genes = np.clip(np.vstack([self._starts, copies[len(self._starts) :]]), self._lower, self._upper)
        return self._survivors(genes, self._evaluate(genes))

    def advance(self, state: Population, epoch: Epoch, arrivals: Sequence[Candidate[Floats]]) -> Population:
        if arrivals:
            state = self._settle(state, epoch, arrivals[: self._size])
        # Copies, since the read-only arrays that a worker receives would each need their own compilation.
        parents, bounds = np.array(state.genes), (np.array(self._lower), np.array(self._upper))
        for generation in range(epoch.start + 1, epoch.stop + 1):
            stream = open_stream(epoch.seed, epoch.island, generation, 0)
            if self._variation == "genes":
                children = vary_genes(parents, *bounds, stream)
            else:
                children = vary_vectors(parents, state.objectives[:, 0].copy(), *bounds, stream)
            state = self._survivors(
                np.vstack([parents, children]), np.vstack([state.objectives, self._evaluate(children)])
            )
            parents = state.genes
        return state

    def front(self, state: Population) -> Sequence[Candidate[Floats]]:
        best = (front_ranks(np.array(state.objectives)) == 0) & np.isfinite(state.objectives[:, 0])
        return [
            Candidate(hashlib.blake2b(genes.data, digest_size=16).digest(), tuple(objectives), genes.copy())
            for genes, objectives in zip(state.genes[best], state.objectives[best].tolist(), strict=True)
        ]

    def _evaluate(self, genes: Floats) -> Floats:
        objectives = np.array(self._objectives(genes.copy()), np.float64, order="C")
        if objectives.ndim != 2 or len(objectives) != len(genes) or objectives.shape[1] < 2:
            raise InputError(
                f"the objectives of {len(genes)} members have shape {objectives.shape}; "
                "return a row for each member, with two or more columns"
            )
        objectives[~np.isfinite(objectives).all(axis=1)] = np.inf
        return objectives

    def _survivors(self, genes: Floats, objectives: Floats) -> Population:
        kept = best_first(objectives)[: self._size]
        return Population(genes[kept], objectives[kept])

    def _settle(self, state: Population, epoch: Epoch, arrivals: Sequence[Candidate[Floats]]) -> Population:
        genes, objectives, places = np.array(state.genes), np.array(state.objectives), np.arange(self._size)
        if epoch.replace == "random":
            np.random.default_rng([epoch.seed, epoch.island, epoch.start]).shuffle(places)
        for place, arrival in zip(places[::-1], arrivals, strict=False):
            genes[place], objectives[place] = arrival.genome, arrival.objectives
        return self._survivors(genes, objectives)
