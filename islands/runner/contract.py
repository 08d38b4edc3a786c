"""Checks that a search keeps the promises on which repeatable runs rest."""

import copy
import io
import math
import pickle
from collections.abc import Sequence
from functools import cached_property
from inspect import getmembers_static
from typing import Any

from islands.core.caches import without_caches
from islands.core.errors import InputError
from islands.core.search import Candidate, Epoch, Search

_Summary = list[tuple[bytes, tuple[float, ...]]]


def check_search(search: Search[Any, Any], seed: int = 0, generations: int = 3) -> None:
    """Run a search for a few short epochs, and raise an `InputError` that names the first broken promise.

    `seed` is the run's, and an epoch has so many `generations`. States are compared by their fronts, now and after one
    more epoch.
    """
    first, second, third = (Epoch(seed, 0, n * generations, (n + 1) * generations) for n in range(3))

    def future(searcher: Search[Any, Any], state: Any, epoch: Epoch) -> tuple[_Summary, _Summary]:
        now = _summary(searcher.front(state))
        return now, _summary(searcher.front(searcher.advance(_copied(state), epoch, ())))

    fresh = _sent(search)
    start = search.start(seed, 0)
    expected = future(search, start, first)
    _require(
        expected[0] == _summary(search.front(search.start(seed, 0))), "start gives another state each time" + _CURE
    )
    _require(expected == future(search, start, first), "advance gives another state each time" + _CURE)

    state = search.advance(_copied(start), first, ())
    arrivals = list(search.front(search.advance(search.start(seed, 1), Epoch(seed, 1, 0, generations), ())))[:2]
    before, sent, stored = future(search, state, second), _copied(arrivals), _copied(state)
    genomes = _fingerprint([arrival.genome for arrival in arrivals])
    expected = future(search, search.advance(state, second, arrivals), third)
    _require(before == future(search, state, second), "advance changes the state that it is given; change a copy")
    _require(genomes == _fingerprint([each.genome for each in arrivals]), "advance changes its arrivals; copy them")
    _require(
        expected == future(fresh, fresh.advance(stored, second, sent), third),
        "a fresh copy of the search continues differently; keep all that changes in the state",
    )


_CURE = "; derive random numbers from the seed, the island and the generation alone"


def _require(kept: bool, breach: str) -> None:
    if not kept:
        raise InputError(f"the search breaks its contract: {breach}")


def _summary(front: Sequence[Candidate[Any]]) -> _Summary:
    for elite in front:
        _require(
            isinstance(elite, Candidate) and isinstance(elite.key, bytes),
            "front must list Candidates with bytes for keys",
        )
        _require(
            isinstance(elite.objectives, tuple) and len(elite.objectives) == len(front[0].objectives) >= 2,
            "objectives must be tuples of one length, 2 or more",
        )
        _require(all(map(math.isfinite, elite.objectives)), f"objectives must be finite, unlike {elite.objectives}")
    return [(elite.key, elite.objectives) for elite in front]


class _CacheBlindPickler(pickle.Pickler):
    """To fill a cached property is no change."""

    def reducer_override(self, value: Any) -> Any:
        if not getmembers_static(type(value), lambda member: isinstance(member, cached_property)):
            return NotImplemented
        match value.__reduce_ex__(pickle.DEFAULT_PROTOCOL):
            case (make, arguments, dict(state), *rest):
                return make, arguments, without_caches(state, type(value)) or None, *rest
        return NotImplemented


def _fingerprint(value: Any) -> bytes:
    _CacheBlindPickler(file := io.BytesIO()).dump(value)
    return file.getvalue()


def _copied(value: Any) -> Any:
    try:
        return pickle.loads(pickle.dumps(value))
    except Exception as error:
        raise InputError(f"the search breaks its contract: states and genomes must pickle ({error})") from error


def _sent(search: Search[Any, Any]) -> Search[Any, Any]:
    """Functions travel to workers by value, so like a deep copy, that can't fail on a lambda."""
    try:
        return copy.deepcopy(search)
    except Exception as error:
        raise InputError(f"the search breaks its contract: it cannot be copied to workers ({error})") from error
