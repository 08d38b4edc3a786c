"""Cells of a record that aren't measurements, and the record without them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from islands.core.arrays import Flags, Floats
from islands.core.records import Record, stretches
from islands.core.training import fill_holes

Fault = Literal["far from all other values", "a spike", "frozen"]

_BRIEF = 3  # rows
_STEADY = 0.2  # of an input's deviation, by which it may differ across a hole
_FEW_GAPS = 3
_LISTED = 8


@dataclass(frozen=True)
class BadCells:
    record: int
    """Its place among the training records."""
    signal: str
    fault: Fault
    stretches: list[tuple[int, int]]

    def described(self, source: str) -> str:
        spelled = [f"{start + 1}" + f" to {stop}" * (stop > start + 1) for start, stop in self.stretches[:_LISTED]]
        count = sum(stop - start for start, stop in self.stretches)
        more = f" and others, {count:,} in all" * (len(self.stretches) > _LISTED)
        return (
            f"{self.signal!r} is {self.fault} in data row{'s' * (count > 1)} {', '.join(spelled)}{more} of {source}, "
            "so the fit leaves that out; --keep-cells keeps it"
        )


def cleaned(records: Sequence[Record], inputs: Sequence[str], cells: Sequence[BadCells]) -> list[Record]:
    """With gaps for the bad cells. An input's brief gaps are filled, since a run can't pass one."""
    result = []
    for place, record in enumerate(records):
        signals = dict(record.signals)
        for each in (each for each in cells if each.record == place):
            signals[each.signal] = signals[each.signal].copy()
            for start, stop in each.stretches:
                signals[each.signal][start:stop] = np.nan
        # An empty row may part two experiments.
        is_empty = np.logical_and.reduce([np.isnan(signal) for signal in record.signals.values()])
        signals |= {name: _bridged(signals[name], is_empty) for name in inputs if name in signals}
        result.append(Record(signals, record.source, record.sample_time, record.breaks))
        result[-1].blur = record.blur
    return result


def _bridged(signal: Floats, is_empty: Flags) -> Floats:
    """A guess does more harm than a new start, unless the input is steady there or gaps would leave little to fit."""
    holes = np.isnan(signal)
    brief = [
        (a, b) for a, b in stretches(holes) if 0 < a < b < len(signal) and b - a <= _BRIEF and not is_empty[a:b].any()
    ]
    if not brief:
        return signal
    filled, tolerance = signal.copy(), _STEADY * np.nanstd(signal)
    fill_holes(filled, holes)
    usual_change = np.nanmedian(np.abs(np.diff(signal)))
    is_jumpy = usual_change > tolerance
    unsteady = {(a, b) for a, b in brief if is_jumpy or abs(signal[b] - signal[a - 1]) > tolerance}
    for start, stop in brief:
        if not usual_change:  # it is held between its steps
            filled[start:stop] = signal[start - 1]
        holes[start:stop] = (start, stop) in unsteady and len(unsteady) <= _FEW_GAPS
    return np.where(holes, np.nan, filled)
