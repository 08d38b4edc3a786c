"""Genomes as the driver handles them. Most only pass through it, and unpickling those would be most of its work."""

import pickle
from collections.abc import Iterable
from typing import Any

import cloudpickle

from islands.core.search import Candidate


class Sealed:
    """A genome that is pickled on its own if it travels, and unpickled only if it is opened."""

    __slots__ = ("_genome", "_pickled")

    def __init__(self, genome: list[Any], pickled: bytes = b"") -> None:
        """`genome` is a list of the one, or empty beside its `pickled` form."""
        self._genome, self._pickled = genome, pickled

    def __reduce__(self) -> tuple[Any, ...]:
        self._pickled = self._pickled or cloudpickle.dumps(self._genome)
        return Sealed, ([], self._pickled)

    def open(self) -> Any:
        self._genome = self._genome or pickle.loads(self._pickled)
        return self._genome[0]


def sealed(candidate: Candidate[Any]) -> Candidate[Sealed]:
    return Candidate(candidate.key, candidate.objectives, Sealed([candidate.genome]))


def opened(candidates: Iterable[Candidate[Sealed]]) -> tuple[Candidate[Any], ...]:
    return tuple(Candidate(each.key, each.objectives, each.genome.open()) for each in candidates)
