"""Which rows of a record a model's runs start from, and the state that those rows give."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.core.records import Record
from islands.core.training import fill_holes
from islands.fitting.start_values import estimate_past

if TYPE_CHECKING:
    from islands.families.model import Model


def least_start_rows(model: "Model[Any]", init: int | None) -> int:
    if init is None:
        return model.start_rows - model.settling_rows
    if not isinstance(init, Integral) or init < model.largest_lag:
        raise InputError(
            f"init = {init} is impossible: the model's largest lag is {model.largest_lag}; give that or more"
        )
    return int(init)


def is_slow(record: Record, outputs: Sequence[str]) -> bool:
    """Whether the outputs come again and again, but never for three samples in a row."""
    spans = record.spans(outputs)
    return len(spans) > 2 and max(stop - start for start, stop in spans) < 3


def output_depth(model: "Model[Any]", record: Record | None = None) -> int:
    """How many of the last start rows must have measured outputs. One does, if a record has no more in a row."""
    depth = max((sample.lag for sample in model.reads if sample.signal in model.outputs), default=0)
    return 1 if depth > 1 and record and is_slow(record, model.outputs) else depth


def runs_in(model: "Model[Any]", record: Record, init: int | None) -> list[tuple[int, int, int]]:
    if not (least := least_start_rows(model, init)):
        return [(start, start, stop) for start, stop in record.spans(model.inputs)]
    spans, runs = np.array(record.spans(model.signal_names)).reshape(-1, 2), []
    depth = max(output_depth(model, record), 1)
    for start, stop in record.runs(model.inputs, model.signal_names):
        own = spans[np.searchsorted(spans[:, 0], start) : np.searchsorted(spans[:, 0], stop)]
        earliest = np.maximum(start + least, own[:, 0] + depth)
        is_possible = (earliest <= own[:, 1]) & (earliest < stop)
        wanted = start + max(least, min(model.start_rows, (stop - start) // 2) if init is None else 0)
        if (in_time := is_possible & (earliest <= wanted)).any():
            runs.append((start, int(min(wanted, own[in_time][-1, 1])), stop))
        elif is_possible.any():
            runs.append((start, int(earliest[is_possible][0]), stop))
    return runs


def past_after(model: "Model[Any]", record: Record, rows: int, depth: int) -> Floats:
    """The first so many `rows`, of which the last `depth` must have measured outputs."""
    if not (lag := model.largest_lag):
        return np.empty((len(model.all_signals), 0))
    measured = _start_rows(model, record, rows, depth)
    if not (model.hidden and len(model.parts) > 1 and measured.shape[1] > lag):
        return estimate_past(model, measured)
    past = np.vstack([measured[:, -lag:], np.repeat(model.middles[len(measured) :, None], lag, axis=1)])
    for part in (each for each in model.parts if each.largest_lag):
        own = [model.all_signals.index(name) for name in part.all_signals]
        estimated = estimate_past(part, measured[own[: len(part.signal_names)]])[part.simulated_rows]
        past[own[part.simulated_rows]] = np.pad(estimated, ((0, 0), (lag - part.largest_lag, 0)), "edge")
    return past


def _start_rows(model: "Model[Any]", record: Record, rows: int, depth: int) -> Floats:
    """The measured signals since the last gap, or for the largest lag if that is longer."""
    lag = model.largest_lag
    first = next((start for start, stop in record.spans(model.signal_names) if start < rows <= stop), rows)
    oldest = max(min(first, rows - lag), 0)
    if depth < output_depth(model):  # the samples between a slow output's are drawn from those before
        oldest = next((start for start, stop in record.spans(model.inputs) if start <= oldest < stop), oldest)
    measured = np.array([record.signal(name)[oldest:rows] for name in model.signal_names])
    has_break = ((record.breaks > oldest) & (record.breaks < rows)).any()
    if rows < lag or rows - first < max(depth, 1) or has_break or np.isnan(measured[: len(model.inputs)]).any():
        raise InputError(f"{record.source} needs {lag} rows without a gap up to data row {rows}, the largest lag")
    for signal in measured if oldest < first else ():  # the state doesn't hold these samples
        fill_holes(signal, np.isnan(signal))
    return measured
