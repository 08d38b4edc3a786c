"""A structure with its coefficients, and with what is known of it as it is fitted and examined."""

from dataclasses import dataclass, field

from islands.core.arrays import Floats, Ints
from islands.fitting.choice.rules import Criterion, score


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
    """Errors are RMSEs by its criterion, in the output's units."""

    complexity: float
    error: float
    held_out_error: float
    criterion: Criterion = field(default="free run", kw_only=True)
    start_values: Floats | None = field(default=None, kw_only=True)
    """Those that were fitted with it, if any."""

    def score(self, price: float) -> float:
        return score(self.held_out_error, self.complexity, price)


@dataclass(frozen=True, eq=False)
class Refined(Fitted):
    """With the correlation length of its residual, which sets the price among elites."""

    correlation_length: float
