"""An island's elites with hidden signals: the best of each wiring and size."""

from dataclasses import dataclass, field, replace

from islands.families.narx.hidden.network import Wired
from islands.families.narx.lineage import Lineage

LINEAR = "filter"
_LEAST_GAIN = 1e-4
_WIRINGS, _PER_WIRING, _ON_FRONT = 8, 2, 12
_CHEAP = 0.2  # of the price, at which the larger elites are ranked
_SHOWN_WIRINGS, _SHOWN_SIZES = 3, 6


@dataclass
class WiredWalk:
    """A series of local moves, each of which lowers the score at one price."""

    path: tuple[Wired, ...]
    """Its models since it last offered some as elites."""
    price: float
    pace: float
    """About how far a step has lately lowered the score."""
    bar: float
    """The score of the elite that it added a signal to. Until it does better, the new wiring has earned no niche."""
    stays_linear: bool

    @property
    def at(self) -> Wired:
        return self.path[-1]


@dataclass
class WiredElites:
    elites: list[Wired] = field(default_factory=list)
    """In order of their scores."""
    price: float = 0.0
    walk: WiredWalk | None = None
    starts: int = 0
    """How many walks have begun."""
    credit: float = 0.0
    """Work that is allowed and not yet done."""
    lineage: Lineage[Wired] = field(default_factory=Lineage)
    taste: int = 0
    """Seeds the island's own liking for some moves and orders."""

    def copy(self) -> "WiredElites":
        walk = self.walk and replace(self.walk)
        return replace(self, elites=list(self.elites), walk=walk, lineage=replace(self.lineage))

    @property
    def best(self) -> Wired | None:
        """The retired count too."""
        return min([*self.elites[:1], *self.lineage.retired], key=lambda each: each.score(self.price), default=None)

    @property
    def front(self) -> list[Wired]:
        return [each for each in self.elites if not any(_beats(e, each, 0.0) for e in self.elites if e is not each)]

    @property
    def shown(self) -> list[Wired]:
        """Those that join the archive: the likeliest sizes and wirings, the most accurate, and the retired."""
        leaders = [own[0] for own in self.by_wiring(self.price).values()][:_SHOWN_WIRINGS]
        most_accurate = sorted(self.elites, key=lambda each: each.held_out_error)[:1]
        return list(dict.fromkeys(self.front[:_SHOWN_SIZES] + leaders + most_accurate + list(self.lineage.retired)))

    def with_elite(self, new: Wired, has_niches: bool = True) -> list[Wired] | None:
        """None if it has no place. It competes only with its own wiring, since a young one is worse than the best."""
        rivals = [each for each in self.elites if each.niche == new.niche or not has_niches]
        if any(_beats(each, new, _LEAST_GAIN) for each in rivals):
            return None
        rest = [each for each in self.elites if each not in rivals or not _beats(new, each, 0.0)]
        ranked = replace(self, elites=sorted([*rest, new], key=lambda each: each.score(self.price)))
        # A linear one of each order stays, since most wirings grow from them.
        # So does the most accurate, which sets the price.
        cheap = ranked.by_wiring(self.price * _CHEAP).get(LINEAR, [])
        kept = ranked.front[:_ON_FRONT] + list({each.niche: each for each in reversed(cheap)}.values())
        kept.append(min(ranked.elites, key=lambda each: each.held_out_error))
        for price in (self.price, self.price * _CHEAP):
            kept += [each for own in list(ranked.by_wiring(price).values())[:_WIRINGS] for each in own[:_PER_WIRING]]
        return [each for each in ranked.elites if each in kept] if new in kept else None

    def by_wiring(self, price: float) -> dict[str, list[Wired]]:
        """The best wiring first."""
        niches: dict[str, list[Wired]] = {}
        for each in sorted(self.elites, key=lambda each: each.score(price)):
            niches.setdefault(each.wiring, []).append(each)
        return niches


def _beats(one: Wired, other: Wired, margin: float) -> bool:
    return one.complexity <= other.complexity and one.held_out_error <= other.held_out_error * (1 + margin)
