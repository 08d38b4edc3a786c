"""One uninterrupted recording of a plant."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Floats
from islands.core.errors import InputError


class Record:
    """Named signals of one length, sampled at equal steps. NaN marks a gap.

    `source` names the record in messages. Messages count data rows from 1.
    """

    def __init__(self, signals: Mapping[str, ArrayLike], source: str = "the record") -> None:
        self.source = source
        self.signals = {name: self._checked(name, values) for name, values in signals.items()}
        lengths = {len(values) for values in self.signals.values()}
        if len(lengths) != 1:
            raise InputError(f"{source} needs signals of one length, but has lengths {sorted(lengths)}")
        self.rows = lengths.pop()

    def stack(self, names: Sequence[str]) -> Floats:
        """A new array of shape (names, rows)."""
        for name in names:
            if name not in self.signals:
                raise InputError(f"{self.source} has no column {name!r}; it has {list(self.signals)}")
        return np.array([self.signals[name] for name in names]).reshape(len(names), self.rows)

    def _checked(self, name: str, values: ArrayLike) -> Floats:
        try:
            signal = np.asarray(values, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name!r} in {self.source} must hold numbers: {error}") from None
        if signal.ndim != 1:
            raise InputError(f"{name!r} in {self.source} must be 1-D, but has shape {signal.shape}")
        if np.isinf(signal).any():
            row = np.isinf(signal).argmax() + 1
            raise InputError(f"{name!r} in {self.source} is infinite in data row {row}; empty that cell")
        return signal


def gapless_spans(signals: Floats) -> list[tuple[int, int]]:
    """The (start, stop) of each stretch of rows in which no signal of (signals, rows) has a gap."""
    complete = ~np.isnan(signals).any(axis=0)
    edges = np.flatnonzero(np.diff(complete, prepend=False, append=False))
    return [(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
