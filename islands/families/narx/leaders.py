"""Which of an island's elites may emigrate, and which it puts forward for the final choice."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import Any, TypeVar

from islands.core.search import Candidate, Genome
from islands.families.narx.hidden.elites import LINEAR
from islands.families.narx.settings import NarxSettings
from islands.fitting.choice.rules import GOOD, score
from islands.runner.loop import RunResult
from islands.runner.topology import GROUP, groups_of

Kind = TypeVar("Kind")

_LEADERS = 4


def travellers_of(front: Sequence[Candidate[Genome]], price: float, settings: NarxSettings) -> list[Candidate[Genome]]:
    """With clustering: the best of each of the few wirings that could be chosen, and the best linear model."""
    if not settings.clustering:
        return list(front)
    best: dict[str | None, Candidate[Genome]] = {}
    for each in _ranked(front, price):
        best.setdefault(getattr(each.genome, "wiring", None), each)
    linear = [best.pop(LINEAR)] if LINEAR in best and settings.migrants > 1 else []
    return list(best.values())[: settings.migrants - len(linear)] + linear


def leaders_of(front: Sequence[Candidate[Genome]], price: float, own: Collection[bytes]) -> list[Candidate[Genome]]:
    """The best few, and those of the `own` keys, as far as they are nearly as good as the best."""
    ranked = _ranked(front, price)
    listed = dict.fromkeys([*ranked[:1], *(each for each in ranked if each.key in own), *ranked[:_LEADERS]])
    return [each for each in listed if _score(each, price) < _score(ranked[0], price) + GOOD * price]


def put_forward(run: RunResult[Any], kind: type[Kind]) -> list[Kind]:
    """Every island's first leader, then every second one and so on. The groups take turns."""
    islands = sorted(range(len(run.leaders)), key=lambda island: island % GROUP)
    listed = in_turns(run.leaders[island] for island in islands)
    return list({each.key: each.genome for each in listed if isinstance(each.genome, kind)}.values())


def in_turns(lists: Iterable[Sequence[Kind]]) -> list[Kind]:
    """The first of each, then the second of each, and so on."""
    return [each for turn in zip_longest(*lists) for each in turn if each is not None]


def runs_of_groups(run: RunResult[Genome]) -> list[RunResult[Genome]]:
    """Each group of islands as a run of its own, whose archive is its islands' leaders."""
    runs = []
    for group in groups_of(len(run.leaders)):
        leaders = [run.leaders[island] for island in group]
        archive = {each.key: each for each in chain.from_iterable(leaders)}
        runs.append(replace(run, archive=tuple(archive.values()), leaders=leaders))
    return runs


def _ranked(front: Sequence[Candidate[Genome]], price: float) -> list[Candidate[Genome]]:
    return sorted(front, key=lambda each: _score(each, price))


def _score(candidate: Candidate[Genome], price: float) -> float:
    return score(candidate.objectives[0], candidate.objectives[1], price)
