"""Small searches whose behaviour is known."""

import os
import signal
from dataclasses import dataclass

import numpy as np

from islands.core.errors import InputError
from islands.core.search import Candidate

MARK = b"mark"


def outcome(result):
    """Everything in a result, in a form that compares by value."""
    archive = [(c.key, c.objectives, np.asarray(c.genome).tolist()) for c in result.archive]
    return archive, result.generations, result.stopped_by, result.history, result.migrations


@dataclass(frozen=True)
class TwoWells:
    """Minimises the squared distances to two points of a grid, which makes many ties."""

    distance: int = 8

    def start(self, seed, island):
        return np.random.default_rng([seed, island, 0]).integers(-30, 30, (8, 3))

    def advance(self, state, epoch, arrivals):
        population = np.vstack([state, *(arrival.genome for arrival in arrivals)])
        for generation in range(epoch.start + 1, epoch.stop + 1):
            rng = np.random.default_rng([epoch.seed, epoch.island, generation])
            pool = np.vstack([population, population + rng.integers(-2, 3, population.shape)])
            weight = rng.random()
            population = pool[np.argsort(self._errors(pool) @ [weight, 1 - weight], kind="stable")[:8]]
        return population

    def front(self, state):
        pairs = zip(state, self._errors(state).tolist(), strict=True)
        return [Candidate(genome.tobytes(), tuple(errors), genome) for genome, errors in pairs]

    def _errors(self, genomes):
        return np.column_stack([((genomes - well) ** 2).sum(axis=1) for well in (0.0, self.distance)])


class Marked:
    """Island 0 starts with the best candidate. Each island's own elite tells when that one arrived."""

    def start(self, seed, island):
        return island, 0 if island == 0 else None

    def advance(self, state, epoch, arrivals):
        island, marked_at = state
        if marked_at is None and any(arrival.key == MARK for arrival in arrivals):
            marked_at = epoch.start
        return island, marked_at

    def front(self, state):
        island, marked_at = state
        if marked_at is None:
            return [Candidate(b"waiting %d" % island, (1.0 + island, -1.0 - island), state)]
        own = Candidate(b"marked %d" % island, (1.0 + island, -1.5 - island), state)
        return [own, Candidate(MARK, (0.0, 0.0), None)]

    @staticmethod
    def arrival_generations(result):
        return dict(c.genome for c in result.archive if c.key != MARK)


@dataclass(frozen=True)
class Scripted:
    """Its one elite has the objectives that `script` gives for the generation."""

    script: object

    def start(self, seed, island):
        return 0

    def advance(self, state, epoch, arrivals):
        assert epoch.start == state
        return epoch.stop

    def front(self, state):
        objectives = self.script(state)
        return [Candidate(repr(objectives).encode(), objectives, state)]


@dataclass(frozen=True)
class Failing(TwoWells):
    """Fails on every island but the first, in the second epoch."""

    how: str = "bug"

    def advance(self, state, epoch, arrivals):
        if epoch.island > 0 and epoch.start > 0:
            if self.how == "death":
                os.kill(os.getpid(), signal.SIGKILL)
            raise InputError("too few rows") if self.how == "input" else ZeroDivisionError("no luck")
        return super().advance(state, epoch, arrivals)


class Probe:
    """Each island's elite carries what `look` returns in the process that hosts it."""

    def __init__(self, look):
        self.look = look

    def start(self, seed, island):
        return island

    def advance(self, state, epoch, arrivals):
        return state

    def front(self, state):
        return [Candidate(b"%d" % state, (state, -state), self.look())]


@dataclass
class Counter:
    """A state that notes each time it is pickled."""

    count: int
    log: object

    def __reduce__(self):
        with self.log.open("a") as file:
            print(self.count, file=file)
        return Counter, (self.count, self.log)
