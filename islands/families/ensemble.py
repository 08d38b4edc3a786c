"""What a model keeps of its fit to say how sure it is."""

from dataclasses import dataclass, field
from typing import Any

from islands.core.errors import InputError

LEVELS = (0.2, 0.5, 0.68, 0.8, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class Floor:
    """The part of one output's band that is the same for any input."""

    widths: tuple[float, ...]
    """The half-widths for each of the `LEVELS`."""
    sensor: float
    """The deviation of a measured start value."""

    def __post_init__(self) -> None:
        if len(self.widths) != len(LEVELS) or min(*self.widths, self.sensor) < 0:
            raise InputError(f"a band needs {len(LEVELS)} widths, and none may be negative")


@dataclass(frozen=True)
class Agreement:
    """Among so many good `models` of one output, the chosen one included, how many have each wiring and each term."""

    models: int
    wirings: dict[str, int]
    terms: dict[str, int]
    """The chosen model's, without their numbers."""
    other_terms: dict[str, int]
    """Those that it lacks, though half of the models have them."""


@dataclass(frozen=True)
class Ensemble:
    """Its models are each for some of the outputs, and take any other output that they read as an input."""

    peers: tuple[Any, ...] = ()
    """Other models that the fit found to be about as good, and that differ from each other."""
    agreement: dict[str, Agreement] = field(default_factory=dict)
    """By output. It counts the good models that are alike as well."""
    halves: tuple[Any, ...] = ()
    """Pairs: the model's own equations, fitted to either half of the training rows."""
    half_share: float = 1.0
    """Of the training rows, those that the two halves had together."""
    floors: dict[str, Floor] = field(default_factory=dict)
    """By output. There are none if the data were too few for a band."""
    rows: int = 0
    """The length of the longest training run."""
