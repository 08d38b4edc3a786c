"""One recording of a plant."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from islands.core.arrays import Flags, Floats
from islands.core.errors import InputError

MAX_ROWS, MAX_VALUES = 50_000_000, 500_000_000
_SAME_STEP = 0.01  # the relative difference between sample times that count as one


@dataclass(frozen=True)
class Timeline:
    """When a record's rows were taken: the time of its first row and of each after a break, as the `starts`."""

    label: str
    starts: list[float]
    origin: str | None = None
    """The date from which they count seconds, if they are dates."""


class Record:
    """Named signals of one length, sampled at equal steps. NaN marks a gap.

    `signals` maps each name to a 1-D array. `sample_time` is the step, if it is known. `source` names the record in
    messages, which count data rows from 1. `breaks` are the rows, from 0, before which samples are missing.
    """

    def __init__(
        self,
        signals: Mapping[str, ArrayLike],
        source: str = "the record",
        sample_time: float | None = None,
        breaks: ArrayLike = (),
    ) -> None:
        self.source, self.sample_time = source, sample_time
        self.note = ""
        """What was read and what was left out, if it comes from a table."""
        self.time: dict[str, Any] = {}
        """The table's time column under its name, to write beside results."""
        self.timeline: Timeline | None = None
        self.blur: dict[str, float] = {}
        """For each output that was put on a grid, about the RMS error which that has added."""
        self.signals = {name: self._checked(name, values) for name, values in signals.items()}
        lengths = {len(values) for values in self.signals.values()}
        if len(lengths) != 1:
            raise InputError(f"{source} needs signals of one length, but has lengths {sorted(lengths)}")
        self.rows = lengths.pop()
        self.breaks = np.unique(np.asarray(breaks, np.int64))
        if ((self.breaks < 1) | (self.breaks >= self.rows)).any():
            raise InputError(f"the breaks of {source} must be rows from 1 to {self.rows - 1}")
        if sample_time is not None and not 0 < sample_time < np.inf:
            raise InputError(f"the sample time of {source} must be a positive number, not {sample_time}")

    def stack(self, names: Sequence[str]) -> Floats:
        """A new array of shape (names, rows)."""
        return np.array([self.signal(name) for name in names]).reshape(len(names), self.rows)

    def spans(self, names: Sequence[str]) -> list[tuple[int, int]]:
        """The (start, stop) of each stretch of rows in which these signals have no gap and no break."""
        complete, spans = np.ones(self.rows, bool), list[tuple[int, int]]()
        for name in names:
            complete &= ~np.isnan(self.signal(name))
        for start, stop in stretches(complete):
            inner = self.breaks[np.searchsorted(self.breaks, start, "right") : np.searchsorted(self.breaks, stop)]
            spans += pairwise([start, *inner.tolist(), stop])
        return spans

    def runs(self, inputs: Sequence[str], names: Sequence[str]) -> list[tuple[int, int]]:
        """The spans of all the `names`, joined wherever the `inputs` go on between them. No inputs join nothing."""
        spans = self.spans(names)
        driven = np.array([start for start, _ in self.spans(inputs)] if inputs else [start for start, _ in spans])
        groups = groupby(spans, lambda span: np.searchsorted(driven, span[0], "right"))
        return [(group[0][0], group[-1][1]) for group in (list(each) for _, each in groups)]

    def signal(self, name: str) -> Floats:
        if name not in self.signals:
            raise InputError(f"{self.source} has no column {name!r}; it has {list(self.signals)}")
        return self.signals[name]

    def _checked(self, name: str, values: ArrayLike) -> Floats:
        try:
            if np.iscomplexobj(values):
                raise TypeError("they are complex")
            signal = np.ma.filled(np.asanyarray(values, dtype=np.float64), np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name!r} in {self.source} must hold real numbers: {error}") from None
        if signal.ndim != 1:
            raise InputError(f"{name!r} in {self.source} must be 1-D, but has shape {signal.shape}")
        if np.isinf(signal).any():
            row = np.isinf(signal).argmax() + 1
            raise InputError(f"{name!r} in {self.source} is infinite in data row {row}; empty that cell")
        return np.asarray(signal)


def stretches(flags: Flags) -> list[tuple[int, int]]:
    """The (start, stop) of each run of set flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]


def require_size(rows: int, columns: int, source: str) -> None:
    if rows > MAX_ROWS or rows * columns > MAX_VALUES:
        raise InputError(
            f"{source} has {rows:,} rows of {columns} columns, and the limits are {MAX_ROWS:,} rows and "
            f"{MAX_VALUES:,} values; keep a part, or resample it"
        )


def is_same_step(step: float, other: float) -> bool:
    return abs(step / other - 1) <= _SAME_STEP


def common_sample_time(timed: Sequence[tuple[str, float | None]]) -> float | None:
    """The sample time on which some named things agree, as far as they know theirs."""
    known = [(name, step) for name, step in timed if step is not None]
    for name, step in known:
        if not is_same_step(step, known[0][1]):
            raise InputError(
                f"{name} has the sample time {step:g}, but {known[0][0]} has {known[0][1]:g}; "
                f"give --sample-time {known[0][1]:g} to resample it, or --time none if only the units differ"
            )
    return known[0][1] if known else None
