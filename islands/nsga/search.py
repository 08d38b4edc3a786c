"""NSGA-II in the form that the runner puts on islands."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.search import Candidate, Epoch
from islands.core.streams import open_stream
from islands.nsga.problem import Function, Problem
from islands.nsga.survival import best_first, front_ranks
from islands.nsga.variation import make_whole, vary_genes, vary_vectors, vary_within_constraints

Variation = Literal["genes", "vectors"]


@dataclass(frozen=True, eq=False)
class Population:
    """A row for each member, best first."""

    genes: Floats
    objectives: Floats
    violations: Floats | None = None
    """A checkpoint before version 3 has none."""

    @property
    def columns(self) -> tuple[Floats, Floats, Floats]:
        """Copies, since the read-only arrays that a worker receives would each need their own compilation."""
        violations = self.violations
        if violations is None:
            violations = np.where(np.isfinite(self.objectives[:, 0]), 0.0, np.inf)
        return np.array(self.genes), np.array(self.objectives), np.array(violations)


class Nearest(NamedTuple):
    """An infeasible member: its `genome`, `objectives` and `violation`, the sum of its constraints' excesses."""

    genome: Floats
    objectives: tuple[float, ...]
    violation: float


class Nsga2:
    """An NSGA-II search for `optimise`.

    It minimises `objectives`, a function from (members, genes) to (members, objectives). `constraints` is such a
    function too, whose values are met at or below zero. With `elementwise`, both take one member at a time.

    An island has `population` members, and `variation` is genes or vectors. Each gene stays from `lower` to `upper`,
    and those in the places `integers` are whole. A member with an objective that isn't finite is infeasible. The first
    population is uniform, or is `starts` and then copies of them with normal noise of deviation `spread`.
    """

    stored_types: ClassVar[dict[str, type]] = {"population": Population}

    def __init__(
        self,
        objectives: Function,
        lower: ArrayLike,
        upper: ArrayLike,
        population: int = 100,
        variation: Variation = "genes",
        starts: ArrayLike | None = None,
        spread: float = 0.0,
        *,
        constraints: Function | None = None,
        integers: Sequence[int] = (),
        elementwise: bool = False,
    ) -> None:
        self._problem = problem = Problem(objectives, lower, upper, constraints, integers, elementwise)
        self._size, self._variation, self._spread = population, variation, spread
        self._starts = None if starts is None else np.array(starts, np.float64, ndmin=2)
        if self._starts is not None and (self._starts.shape[1:] != problem.lower.shape or not len(self._starts)):
            raise InputError(f"starts must have rows of {len(problem.lower)} genes, but has shape {self._starts.shape}")
        if self._starts is not None and not np.isfinite(self._starts).all():
            raise InputError("every gene of starts must be finite")
        if population < 2 or variation not in ("genes", "vectors"):
            raise InputError("population must be 2 or more, and variation 'genes' or 'vectors'")

    def start(self, seed: int, island: int) -> Population:
        problem, generator = self._problem, np.random.default_rng([seed, island])
        shape, is_whole = (self._size, len(problem.lower)), np.isin(np.arange(len(problem.lower)), problem.integers)
        if self._starts is None:
            genes = generator.uniform(problem.lower - is_whole / 2, problem.upper + is_whole / 2, shape)
        else:
            copies = np.resize(self._starts, shape) + generator.normal(0, self._spread, shape)
            genes = np.vstack([self._starts, copies[len(self._starts) :]])
        genes = np.clip(np.where(is_whole, genes.round() + 0.0, genes), problem.lower, problem.upper)
        return self._survivors(genes, *problem.evaluate(genes))

    def advance(self, state: Population, epoch: Epoch, arrivals: Sequence[Candidate[Floats]]) -> Population:
        if arrivals:
            state = self._settle(state, epoch, arrivals[: self._size])
        problem, state = self._problem, Population(*state.columns)
        bounds, integers = (np.array(problem.lower), np.array(problem.upper)), np.array(problem.integers)
        for generation in range(epoch.start + 1, epoch.stop + 1):
            stream = open_stream(epoch.seed, epoch.island, generation, 0)
            if self._variation == "genes" and not problem.is_constrained:
                children = vary_genes(state.genes, *bounds, stream)
            else:
                vary = vary_vectors if self._variation == "vectors" else vary_within_constraints
                children = vary(state.genes, state.objectives[:, 0].copy(), *bounds, stream)
            if len(integers):
                make_whole(children, integers, *bounds, stream)
            if len(integers) or problem.elementwise:
                children = _new_among(children, state.genes)
            if len(children):
                both = zip(
                    state.columns,
                    (children, *problem.evaluate(children)),
                    strict=True,
                )
                state = self._survivors(*(np.concatenate(pair) for pair in both))
        return state

    def front(self, state: Population) -> Sequence[Candidate[Floats]]:
        genes, objectives, violations = state.columns
        genes, objectives = genes[violations == 0], objectives[violations == 0]
        best = front_ranks(objectives) == 0
        return [
            Candidate(_key_of(member), tuple(values), member.copy())
            for member, values in zip(genes[best], objectives[best].tolist(), strict=True)
        ]

    def leaders(self, state: Population, front: Sequence[Candidate[Floats]]) -> Sequence[Candidate[Nearest]]:
        """If no member is feasible, the one that is nearest to it."""
        if front:
            return ()
        genes, objectives, violation = (column[0] for column in state.columns)
        nearest = Nearest(genes, tuple(objectives.tolist()), float(violation))
        return [Candidate(_key_of(genes), (nearest.violation,), nearest)]

    def _survivors(self, genes: Floats, objectives: Floats, violations: Floats) -> Population:
        """The feasible ones by rank and crowding, then the others by their violation."""
        feasible, others = np.flatnonzero(violations == 0), np.flatnonzero(violations)
        kept = feasible[best_first(objectives[feasible])]
        if len(kept) < self._size:
            kept = np.append(kept, others[np.argsort(violations[others], kind="stable")])
        kept = kept[: self._size]
        return Population(genes[kept], objectives[kept], violations[kept])

    def _settle(self, state: Population, epoch: Epoch, arrivals: Sequence[Candidate[Floats]]) -> Population:
        (genes, objectives, violations), places = state.columns, np.arange(self._size)
        if epoch.replace == "random":
            np.random.default_rng([epoch.seed, epoch.island, epoch.start]).shuffle(places)
        for place, arrival in zip(places[::-1], arrivals, strict=False):
            genes[place], objectives[place], violations[place] = arrival.genome, arrival.objectives, 0.0
        return self._survivors(genes, objectives, violations)


def _key_of(genes: Floats) -> bytes:
    return hashlib.blake2b(genes.data, digest_size=16).digest()


def _new_among(children: Floats, parents: Floats) -> Floats:
    """Whole genes often repeat, and a slow function shouldn't be asked twice."""
    known = {each.tobytes() for each in parents}
    places = {key: place for place, child in enumerate(children) if (key := child.tobytes()) not in known}
    return children[list(places.values())]
