"""An island's refined elites: the best free-run model of each complexity."""

import zlib
from dataclasses import dataclass, field, replace

import numpy as np

from islands.core.arrays import Ints
from islands.families.narx.genome import Fitted, Refined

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
    predictor: Refined | None = None
    """The best by one-step error and complexity, which is the right judge when noise enters the recursion."""
    walk: Walk | None = None
    tried: Ints = field(default_factory=lambda: np.zeros(_TRIED_SLOTS, np.int64))
    """Hashes of recently fitted structures, which a walk doesn't return to."""
    credit: float = 0.0
    """Work that is allowed and not yet done."""

    def copy(self) -> "RefinedElites":
        return replace(self, elites=list(self.elites), walk=self.walk and replace(self.walk), tried=self.tried.copy())

    @property
    def members(self) -> list[Refined]:
        apart = self.predictor is not None and self.predictor.key not in {elite.key for elite in self.elites}
        return [*self.elites, self.predictor] if self.predictor and apart else self.elites

    def would_admit(self, fitted: Fitted) -> bool:
        bar = fitted.held_out_error * (1 + _LEAST_GAIN)
        return not any(e.complexity <= fitted.complexity and e.held_out_error <= bar for e in self.elites)

    def admit(self, new: Refined, price: float) -> None:
        if self.would_admit(new):
            kept = [e for e in self.elites if e.complexity < new.complexity or e.held_out_error < new.held_out_error]
            self.elites = sorted([*kept, new], key=lambda elite: elite.complexity)
        if self.predictor is None or new.one_step_score(price) < self.predictor.one_step_score(price):
            self.predictor = new

    def note_try(self, frame: int, terms: Ints) -> bool:
        """False if the structure has been tried lately."""
        digest = zlib.crc32(np.sort(terms).tobytes(), frame) + 1
        untried = self.tried[digest % _TRIED_SLOTS] != digest
        self.tried[digest % _TRIED_SLOTS] = digest
        return bool(untried)
