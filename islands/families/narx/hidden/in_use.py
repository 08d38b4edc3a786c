"""A fitted network as a user runs it: with start values from a few rows."""

import numpy as np

from islands.core.arrays import Floats
from islands.families.narx.hidden.fitter import NetworkFitter
from islands.families.narx.hidden.network import Network
from islands.families.narx.model.model import NarxModel
from islands.fitting.start_values import estimate_past
from islands.fitting.work import start_work

_START_ROWS = 20  # after the largest lag
_LONGEST_RUN = 20_000


def ranges_of(network: Network) -> dict[str, tuple[float, float]]:
    return {trace.signal: (float(trace.levels[0]), float(trace.levels[-1])) for trace in network.traces}


def seen_states_of(network: Network) -> dict[str, tuple[tuple[float, ...], ...]]:
    return {t.signal: tuple(map(tuple, t.seen.tolist())) for t in network.traces if t.seen is not None}


def excesses_in_use(fitter: NetworkFitter, network: Network, runs: int) -> Floats:
    """How much larger each output's mean squared error is in so many runs from within the data, in standard units.

    The fit took its start values from whole records, which a slow hidden signal can turn into a false gain.
    """
    training, residuals = fitter.training, fitter.residual(network)
    start, stop = training.spans[np.diff(training.spans).argmax()].tolist()
    errors = np.sqrt(np.mean(residuals[:, training.fitted] ** 2, axis=1)).tolist()
    model = NarxModel(
        training.inputs,
        network.equations,
        ranges_of(network),
        seen_states=seen_states_of(fitter.with_seen_states(network)),
        errors=dict(zip(training.outputs, errors, strict=True)),
    )
    lag, stop = model.largest_lag, min(stop, start + _LONGEST_RUN)
    rows, excesses = max(model.start_rows, lag + _START_ROWS), []
    for first in np.linspace(start, stop - rows, runs, endpoint=False, dtype=int) if stop - start > 2 * rows else ():
        table = model.table(training.signals[:, first + rows - lag : stop])
        table[: len(model.all_signals), :lag] = estimate_past(model, training.signals[:, first : first + rows])
        model.run(table, np.array([[lag, table.shape[1]]]))
        scored = slice(first + rows, stop)
        with np.errstate(over="ignore", invalid="ignore"):
            squares = (training.signals[model.output_rows, scored] - table[model.output_rows, lag:]) ** 2
            excesses.append(np.mean((squares - residuals[:, scored] ** 2) * training.fitted[scored], axis=1))
        fitter.work[0] += start_work(stop - first, len(model.states), network.term_count)
    return np.asarray(np.fmin(np.maximum(np.mean(excesses or [np.zeros(len(errors))], axis=0), 0.0), np.inf))
