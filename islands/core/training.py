"""The training records as one array of gapless spans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from islands.core.arrays import Flags, Floats, Ints
from islands.core.errors import InputError
from islands.core.records import Record, common_sample_time, stretches

LEAST_MEASURED_ROWS = 3
MAGNITUDE_LIMIT = 1e25  # powers of anything larger, or smaller than its inverse, leave a float's range
_WINDOWS = 4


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
    lag: int = 0
    """How many rows at the start of each span only serve as history."""
    prior_worth: float = 1.0
    """How many measured rows the simulated ones count as, all together."""
    sample_time: float | None = None

    @classmethod
    def from_records(
        cls, records: Sequence[Record], inputs: Sequence[str], outputs: Sequence[str], prior: Sequence[Record] = ()
    ) -> Self:
        names = (*inputs, *outputs)
        if not records or not outputs:
            raise InputError("a fit needs at least one record and one output")
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"{name!r} is named twice; list each column once, as an input or an output")
        measured, simulated = (_gapless_pieces(group, names) for group in (records, prior))
        signals, spans = _join(measured + simulated)
        from_prior = np.arange(spans[-1, 1]) >= spans[len(measured) - 1, 1]
        sample_time = common_sample_time([(record.source, record.sample_time) for record in (*records, *prior)])
        return cls(tuple(inputs), tuple(outputs), signals, spans, from_prior, sample_time=sample_time)

    @property
    def names(self) -> tuple[str, ...]:
        return self.inputs + self.outputs

    @property
    def fitted(self) -> Flags:
        """Which rows have a full history."""
        start, stop = self.spans.T
        return np.asarray(np.arange(stop[-1]) - np.repeat(start, stop - start) >= self.lag)

    @property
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
        return [Record(dict(zip(self.names, self.signals[:, a:b], strict=True))) for a, b in self.spans]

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

    def sample(self, rows: int, output: str) -> "Training":
        """About `rows` rows: from each of a few equal parts, the window in which the output ranges widest.

        Data with a prior stay whole, or the few measured rows might be left out.
        """
        total = self.signals.shape[1]
        if self.rows <= rows or self.from_prior.any():
            return self
        fitted = np.flatnonzero(self.fitted)
        measured = self.signals[self.names.index(output), fitted]
        # A slow output shows little of itself in a short window.
        change = np.std(measured[rows // 40 :] - measured[: -(rows // 40)])
        windows = _WINDOWS if change > np.std(measured) else 1
        length = rows // windows
        kept = np.zeros(total, bool)
        for part in np.array_split(np.arange(len(fitted)), windows):
            starts = part[: len(part) - length + 1 : max(length // 4, 1)]
            best = max(starts, key=lambda start: np.ptp(measured[start : start + length]))
            kept[fitted[best : best + length]] = True
        return self.cut([(start - self.lag, stop) for start, stop in stretches(kept)], self.lag)

    def cut(self, spans: Sequence[tuple[int, int]], lag: int) -> "Training":
        """The given stretches of rows as the spans. They may overlap."""
        signals, joined = _join([self.signals[:, start:stop] for start, stop in spans])
        from_prior = np.concatenate([self.from_prior[start:stop] for start, stop in spans])
        return replace(self, signals=signals, spans=joined, from_prior=from_prior, lag=lag)


def _gapless_pieces(records: Sequence[Record], names: Sequence[str]) -> list[Floats]:
    stacks = [(record.stack(names), record.spans(names)) for record in records]
    pieces = [stack[:, start:stop] for stack, spans in stacks for start, stop in spans]
    if records and not pieces:
        raise InputError(f"no row of {records[0].source} has a value in each of {list(names)}")
    return pieces


def _join(pieces: Sequence[Floats]) -> tuple[Floats, Ints]:
    edges = np.cumsum([0] + [piece.shape[1] for piece in pieces])
    return np.ascontiguousarray(np.hstack(pieces)), np.column_stack([edges[:-1], edges[1:]])
