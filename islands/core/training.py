"""The training records as one array of gapless spans."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from islands.core.arrays import Flags, Floats, Ints
from islands.core.errors import InputError
from islands.core.records import Record, common_sample_time, stretches

LEAST_MEASURED_ROWS = 3
MAGNITUDE_LIMIT = 1e25  # powers of anything larger, or smaller than its inverse, leave a float's range
_WINDOWS, _LEAST_COMPLETE = 4, 10
_SLOW_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Training:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    signals: Floats
    """Shape (inputs then outputs, rows): the spans end to end."""
    spans: Ints
    """The (start, stop) of each. No lag reaches from one into another."""
    from_prior: Flags
    """Which rows come from the prior, a rough simulator."""
    missing: Flags
    """The rows in which an output wasn't measured.

    A free run passes through them, and `signals` has a straight line.
    """
    lag: int = 0
    """How many rows at the start of each span only serve as history."""
    prior_worth: float = 1.0
    """How many measured rows the simulated ones count as, all together."""
    sample_time: float | None = None
    prior_reach: int | None = None
    """The largest lag that the simulator reads, where that is known."""
    prior_notes: tuple[str, ...] = ()
    """Sentences on what was done to the simulated rows."""
    blur: dict[str, float] = field(default_factory=dict)
    """As a record has it."""

    @classmethod
    def from_records(
        cls,
        records: Sequence[Record],
        inputs: Sequence[str],
        outputs: Sequence[str],
        prior: Sequence[Record] = (),
        bridge: bool = False,
    ) -> Self:
        """With `bridge`, a span goes on through rows that lack only outputs."""
        names = (*inputs, *outputs)
        if not records or not outputs:
            raise InputError("a fit needs at least one record and one output")
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"{name!r} is named twice; list each column once, as an input or an output")
        measured, simulated = (_pieces(group, names, len(inputs) if bridge else 0) for group in (records, prior))
        signals, spans = _join(measured + simulated)
        from_prior = np.arange(spans[-1, 1]) >= spans[len(measured) - 1, 1]
        sample_time = common_sample_time([(record.source, record.sample_time) for record in (*records, *prior)])
        missing = np.asarray(np.isnan(signals).any(axis=0))
        for signal in signals if missing.any() else ():
            fill_holes(signal, np.isnan(signal))
        blur = {name: max(record.blur.get(name, 0.0) for record in records) for name in outputs}
        return cls(
            tuple(inputs), tuple(outputs), signals, spans, from_prior, missing, sample_time=sample_time, blur=blur
        )

    @property
    def names(self) -> tuple[str, ...]:
        return self.inputs + self.outputs

    @property
    def fitted(self) -> Flags:
        """Which rows have a full history and were measured."""
        start, stop = self.spans.T
        return np.asarray((np.arange(stop[-1]) - np.repeat(start, stop - start) >= self.lag) & ~self.missing)

    def complete(self, depth: int) -> Flags:
        """Which fitted rows also have measured outputs in the `depth` rows before them."""
        counts = np.cumsum(self.missing)
        return np.asarray(self.fitted & (counts == np.append(np.zeros(depth + 1), counts)[: len(counts)]))

    @property
    def is_slow(self) -> bool:
        """Whether the outputs were logged at a lower rate, so that few of their samples follow two others."""
        return bool(self.missing.any() and self.complete(2).sum() < _SLOW_SHARE * self.fitted.sum())

    @property
    def for_regression(self) -> "Training":
        """A regression on a slow output has only the straight lines between its samples to go by."""
        return replace(self, missing=np.zeros_like(self.missing)) if self.is_slow else self

    def require_complete(self, depth: int) -> None:
        """Raise `InputError` if gaps in the outputs leave a regression on so many lags too few rows."""
        if self.missing.any() and (rows := self.complete(depth).sum()) < min(self.rows, _LEAST_COMPLETE):
            raise InputError(
                f"too few rows for output lags up to {depth}: gaps in the outputs leave {rows} with that much history; "
                "give more data, allow smaller lags, or keep only the rows in which the outputs were measured"
            )

    def signal(self, name: str) -> Floats:
        return np.asarray(self.signals[self.names.index(name)])

    @cached_property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {n: (float(s.min()), float(s.max())) for n, s in zip(self.names, self.signals, strict=True)}

    @property
    def rows(self) -> int:
        """How many rows have a full history."""
        return self.rows_with_history(self.lag)

    @property
    def weights(self) -> Floats:
        """Of each row's squared error: 1 for a measured row, and 0 for one without a history."""
        fitted = self.fitted
        return np.where(self.from_prior, self.prior_worth / max((fitted & self.from_prior).sum(), 1), 1.0) * fitted

    @property
    def weight(self) -> int:
        """How many measured rows all the rows count as."""
        return round(float(self.weights.sum()))

    @property
    def measured(self) -> "Training":
        if not self.from_prior.any():
            return self
        return self.cut([(start, stop) for start, stop in self.spans if not self.from_prior[start]], self.lag)

    @property
    def records(self) -> list[Record]:
        """One for each span."""
        signals = self.signals.copy() if self.missing.any() else self.signals
        if self.missing.any():
            signals[len(self.inputs) :, self.missing] = np.nan
        return [Record(dict(zip(self.names, signals[:, start:stop], strict=True))) for start, stop in self.spans]

    def rows_with_history(self, lag: int) -> int:
        return int(np.maximum(np.diff(self.spans) - lag, 0).sum())

    def with_history(self, lag: int, least_rows: int = LEAST_MEASURED_ROWS) -> "Training":
        """The spans that are longer than `lag`, checked to be enough for a fit."""
        for part, least in ((self, least_rows), (self.measured, LEAST_MEASURED_ROWS)):
            if (rows := part.rows_with_history(lag)) < least:
                raise InputError(
                    f"too few rows for lags up to {lag}: {rows} of {part.signals.shape[1]} have that much history "
                    f"and a fit needs {least}; give more data, or allow smaller lags"
                )
        if self.from_prior.any() and self.rows_with_history(lag) == rows:
            raise InputError(f"the prior has too few rows for lags up to {lag}; simulate a longer record")
        training = self.cut([(start, stop) for start, stop in self.spans if stop - start > lag], lag)
        fitted = training.fitted
        for name, signal in zip(self.names, training.signals, strict=True):
            if name in self.outputs and np.ptp(signal[fitted]) == 0:
                raise InputError(
                    f"the output {name!r} is constant at {signal[fitted][0]:g}; give data in which it varies"
                )
            size = np.abs(signal).max()
            if size and not 1 / MAGNITUDE_LIMIT < size < MAGNITUDE_LIMIT:
                raise InputError(f"{name!r} has values of size {size:g}; rescale it to between 1e-25 and 1e25")
        return training

    def sample(self, rows: int, output: str, longer: int = 1, turn: int = 0) -> "Training":
        """About `rows` rows: from each of a few equal parts, the window in which the output ranges widest.

        A slow output gets one window, which is so many times `longer`. Each further `turn` takes the widest that the
        earlier ones have left. Data with a prior stay whole, or the few measured rows might be left out.
        """
        total = self.signals.shape[1]
        if self.rows <= rows or self.from_prior.any():
            return self
        fitted = np.flatnonzero(replace(self, missing=np.zeros(total, bool)).fitted)
        measured = self.signals[self.names.index(output), fitted]
        # A slow output shows little of itself in a short window.
        change = np.std(measured[rows // 40 :] - measured[: -(rows // 40)])
        windows = _WINDOWS if change > np.std(measured) else 1
        length = rows // windows if windows > 1 else min(longer * rows, len(fitted))
        kept = np.zeros(total, bool)
        for part in np.array_split(np.arange(len(fitted)), windows):
            starts = part[: len(part) - length + 1 : max(length // 4, 1)]
            ranked = sorted(starts, key=lambda start: -np.ptp(measured[start : start + length]))
            for _ in range(turn):
                ranked = [start for start in ranked if abs(start - ranked[0]) >= length] or ranked
            kept[fitted[ranked[0] : ranked[0] + length]] = True
        pieces = [(first + a, first + b) for first, last in self.spans for a, b in stretches(kept[first:last])]
        return self.cut([(start - self.lag, stop) for start, stop in pieces], self.lag)

    def halves(self, start_rows: int) -> tuple["Training", "Training"]:
        """The first and the second half of each span, the second after so many rows. Short spans take turns."""
        parts: tuple[list[tuple[int, int]], list[tuple[int, int]]] = [], []
        for place, (start, stop) in enumerate(self.spans.tolist()):
            if (middle := (start + start_rows + stop) // 2) - start > 2 * start_rows or len(self.spans) == 1:
                parts[0].append((start, middle))
                parts[1].append((max(middle - start_rows, start), stop))
            else:
                parts[place % 2].append((start, stop))
        return self.cut(parts[0], self.lag), self.cut(parts[1] or parts[0], self.lag)

    def cut(self, spans: Sequence[tuple[int, int]], lag: int) -> "Training":
        """The given stretches of rows as the spans. They may overlap."""
        signals, joined = _join([self.signals[:, start:stop] for start, stop in spans])
        from_prior, missing = (
            np.concatenate([flags[a:b] for a, b in spans]) for flags in (self.from_prior, self.missing)
        )
        return replace(self, signals=signals, spans=joined, from_prior=from_prior, missing=missing, lag=lag)


def fill_holes(signal: Floats, holes: Flags) -> None:
    """With straight lines between the other values."""
    signal[holes] = np.interp(np.flatnonzero(holes), np.flatnonzero(~holes), signal[~holes])


def _pieces(records: Sequence[Record], names: Sequence[str], bridging_inputs: int) -> list[Floats]:
    stacks = [(record.stack(names), record.runs(names[:bridging_inputs], names)) for record in records]
    pieces = [stack[:, start:stop] for stack, spans in stacks for start, stop in spans]
    if records and not pieces:
        raise InputError(f"no row of {records[0].source} has a value in each of {list(names)}")
    return pieces


def _join(pieces: Sequence[Floats]) -> tuple[Floats, Ints]:
    edges = np.cumsum([0] + [piece.shape[1] for piece in pieces])
    return np.ascontiguousarray(np.hstack(pieces)), np.column_stack([edges[:-1], edges[1:]])
