"""A structure with its coefficients, and with what is known of it as it is fitted and examined."""

from dataclasses import dataclass, field

from islands.core.arrays import Floats, Ints
from islands.fitting.choice.rules import score


@dataclass(frozen=True, eq=False)
class Genome:
    """Sorted terms with their scaled coefficients, about the origins of one frame."""

    frame: int
    terms: Ints
    coefficients: Floats

    @property
    def key(self) -> bytes:
        return bytes([self.frame]) + self.terms.tobytes() + self.coefficients.tobytes()


@dataclass(frozen=True, eq=False)
class Fitted(Genome):
    """Errors are free-run RMSEs in the output's units."""

    complexity: float
    error: float
    held_out_error: float
    fragile: bool = field(default=False, kw_only=True)

    def score(self, price: float) -> float:
        return score(self.held_out_error, self.complexity, price)


@dataclass(frozen=True, eq=False)
class Refined(Fitted):
    """With the further figures that an elite needs."""

    one_step_error: float
    """With least-squares coefficients."""
    correlation_length: float

    def one_step_score(self, price: float) -> float:
        return score(self.one_step_error, self.complexity, price)
