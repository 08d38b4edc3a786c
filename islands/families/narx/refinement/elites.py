"""An island's refined elites: the best model of each complexity."""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np

from islands.core.arrays import Ints
from islands.families.narx.genome import Fitted, Refined
from islands.families.narx.lineage import Lineage

_TRIED_SLOTS = 2048
_LEAST_GAIN = 1e-4


@dataclass
class Walk:
    """A series of local moves, each of which lowers the score at one price."""

    at: Fitted
    price: float
    setbacks: int = 0


@dataclass
class RefinedElites:
    elites: list[Refined] = field(default_factory=list)
    """In order of rising complexity and falling held-out error."""
    walk: Walk | None = None
    tried: Ints = field(default_factory=lambda: np.zeros(_TRIED_SLOTS, np.int64))
    """Hashes of recently fitted structures, which a walk doesn't return to."""
    credit: float = 0.0
    """Work that is allowed and not yet done."""
    lineage: Lineage[Refined] = field(default_factory=Lineage)

    def copy(self) -> "RefinedElites":
        walk, lineage = self.walk and replace(self.walk), replace(self.lineage)
        return replace(self, elites=list(self.elites), walk=walk, tried=self.tried.copy(), lineage=lineage)

    @property
    def shown(self) -> list[Refined]:
        """Those that join the archive."""
        return list({each.key: each for each in (*self.elites, *self.lineage.retired)}.values())

    def best(self, price: float) -> Refined:
        return min(self.shown, key=lambda each: each.score(price))

    def would_admit(self, fitted: Fitted) -> bool:
        bar = fitted.held_out_error * (1 + _LEAST_GAIN)
        return not any(e.complexity <= fitted.complexity and e.held_out_error <= bar for e in self.elites)

    def admit(self, new: Refined) -> None:
        if self.would_admit(new):
            kept = [e for e in self.elites if e.complexity < new.complexity or e.held_out_error < new.held_out_error]
            self.elites = sorted([*kept, new], key=lambda elite: elite.complexity)

    def note_try(self, frame: int, terms: Ints) -> bool:
        """False if the structure has been tried lately."""
        digest = zlib.crc32(np.sort(terms).tobytes(), frame) + 1
        untried = self.tried[digest % _TRIED_SLOTS] != digest
        self.tried[digest % _TRIED_SLOTS] = digest
        return bool(untried)
