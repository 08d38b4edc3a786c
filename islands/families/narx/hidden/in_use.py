"""A fitted network as a user runs it: with start values from a few rows."""

from dataclasses import replace

import numpy as np

from islands.core.arrays import Floats
from islands.core.training import Training
from islands.families.narx.hidden.fitter import NetworkFitter
from islands.families.narx.hidden.network import Network
from islands.families.narx.model.model import NarxModel
from islands.fitting.choice.rules import RESTART_WEIGHT
from islands.fitting.hidden_start import HIDDEN_START_ROWS, error_sizes, fitted_run
from islands.fitting.start_values import estimate_past
from islands.fitting.work import start_work

_PLACING_ROWS = 200
_LONGEST_RUN = 20_000


def ranges_of(network: Network) -> dict[str, tuple[float, float]]:
    return {trace.signal: (float(trace.levels[0]), float(trace.levels[-1])) for trace in network.traces}


def seen_states_of(network: Network) -> dict[str, tuple[tuple[float, ...], ...]]:
    return {t.signal: tuple(map(tuple, t.seen.tolist())) for t in network.traces if t.seen is not None}


def residual_sizes(fitter: NetworkFitter, residual: Floats, size: float = 1.0) -> tuple[float, float]:
    """One output's, as a model holds them. `size` is its unit."""
    return error_sizes(residual[fitter.training.fitted], fitter.least_error / fitter.unit, size)


def model_in_use(fitter: NetworkFitter, network: Network, residuals: Floats) -> NarxModel:
    """In standard units."""
    return NarxModel(
        fitter.training.inputs,
        network.equations,
        ranges_of(network),
        seen_states=seen_states_of(fitter.with_seen_states(network)),
        errors={
            name: residual_sizes(fitter, each) for name, each in zip(fitter.training.outputs, residuals, strict=True)
        },
    )


def started_for(training: Training, network: Network, fitter: NetworkFitter) -> Network:
    """With the start values that a user would get for other spans than those of the `fitter`."""
    model, depth = model_in_use(fitter, network, fitter.residual(network)), fitter.space.depth
    before = min(training.lag, model.largest_lag + depth)
    firsts = [(start + training.lag - before, stop) for start, stop in training.spans.tolist()]
    runs = [fitted_run(model, training.signals[:, first:stop][:, : before + _PLACING_ROWS]) for first, stop in firsts]
    histories = dict(
        zip(model.all_signals, np.stack([run[:, before - np.arange(1, depth + 1)] for run in runs], 1), strict=True)
    )
    traces = (replace(t, starts=histories[t.signal] if t.signal in model.hidden else None) for t in network.traces)
    return replace(network, traces=tuple(traces))


def excesses_in_use(fitter: NetworkFitter, network: Network, runs: int) -> Floats:
    """How much larger each output's mean squared error is in use, in standard units.

    The fit took its start values from whole records, which a slow hidden signal can turn into a false gain. There are
    up to so many `runs` from the starts of spans, and as many from within the longest, which count as restarts do.
    """
    training, residuals = fitter.training, fitter.residual(network)
    model, spans = model_in_use(fitter, network, residuals), sorted(training.spans.tolist(), key=lambda s: s[0] - s[1])
    lag, (start, stop) = model.largest_lag, spans[0]
    rows = model.start_rows + HIDDEN_START_ROWS

    def excess(first: int, stop: int) -> Floats:
        stop = min(stop, first + _LONGEST_RUN)
        if stop <= first + rows or not training.fitted[first + rows : stop].any():
            return np.zeros(len(residuals))
        table, scored = model.table(training.signals[:, first + rows - lag : stop]), slice(first + rows, stop)
        table[: len(model.all_signals), :lag] = estimate_past(model, training.signals[:, first : first + rows])
        model.run(table, np.array([[lag, table.shape[1]]]))
        fitter.work[0] += start_work(stop - first, len(model.states), network.term_count)
        squares = (training.signals[model.output_rows, scored] - table[model.output_rows, lag:]) ** 2
        return np.asarray(np.mean((squares - residuals[:, scored] ** 2)[:, training.fitted[scored]], axis=1))

    with np.errstate(over="ignore", invalid="ignore"):
        from_starts = np.mean([excess(*span) for span in spans[:runs]], axis=0)
        within = np.mean([excess(start + (stop - start) * n // (runs + 1), stop) for n in range(1, runs + 1)], axis=0)
        return np.asarray(np.fmin(np.maximum(from_starts, 0.0) + RESTART_WEIGHT * np.maximum(within, 0.0), np.inf))
