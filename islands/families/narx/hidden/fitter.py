"""Fits networks to their free runs over some rows."""

import hashlib
import math
from dataclasses import dataclass, replace

import numpy as np

from islands.core.arrays import Floats
from islands.core.noise import Noise
from islands.core.training import Training
from islands.families.narx.hidden.algebra import leak_of
from islands.families.narx.hidden.network import Exact, Network, Wired, reads, size_of
from islands.families.narx.hidden.space import HiddenSpace, trace_of
from islands.families.narx.model.assembly import assemble
from islands.families.narx.model.equation import Equation
from islands.families.narx.model.parameters import Parameters
from islands.families.narx.model.wiring import wiring_of
from islands.fitting.choice import rules
from islands.fitting.choice.rules import Criterion
from islands.fitting.cholesky import dot
from islands.fitting.correlation import correlation_length, lags_examined
from islands.fitting.equations.forecast import MoveForecast, forecast_moves
from islands.fitting.equations.free_runs import (
    FreeRuns,
    Unknowns,
    compute_given_series,
    free_run_error,
    lay_out_runs,
)
from islands.fitting.equations.problem import fit_free_runs, problem_of
from islands.fitting.equations.series import tabulate
from islands.fitting.hidden_start import seen_moments
from islands.fitting.marquardt import Stopping, best_step
from islands.fitting.noise import whiten_spans
from islands.fitting.work import correlation_work, network_work

_START_SPREADS = 3.0  # how far a hidden signal's start value is expected to lie from its median
_PROMISE_DAMPING = 1e-9
_TRIES = 10
_RESTING_LEAK = 1e-4  # with less, a signal has no rest to speak of


@dataclass(frozen=True)
class Layout:
    """One network as a least-squares problem. It uses its fitter's table, so only the newest one is good."""

    network: Network
    parameters: Parameters
    runs: FreeRuns
    unknowns: Unknowns
    values: Floats

    def error(self, values: Floats) -> float:
        return free_run_error(self.runs, self.parameters.structure, self.unknowns, values, math.inf)


class NetworkFitter:
    """`training` is in the space's standard units."""

    def __init__(
        self, space: HiddenSpace, training: Training, criterion: Criterion = "free run", window: int = 0
    ) -> None:
        self.space, self.training, self.criterion, self.window = space, training, criterion, window
        sizes = np.ones(len(space.outputs))
        self._runs = runs = lay_out_runs(training, tabulate([]), space.outputs, sizes)
        self.work, self.noise = runs.work, runs.noise
        self.noise[:] = space.noise if criterion == "whitened" else Noise()
        self._table, self._slopes = runs.table.copy(), runs.slopes
        self._simulated = np.flatnonzero(runs.weights)
        self._history = runs.runs[:, :1] - np.arange(1, space.depth + 1)
        self._count = float(np.sum(runs.weights * runs.observed)) * len(sizes)
        mean, self.unit = space.units[space.outputs[0]]
        """That of the errors which it reports."""
        self.least_error = rules.ROUNDING_ERROR * (abs(mean) + self.unit * float(np.abs(runs.measured[0]).max()))

    def squares_at(self, error: float) -> float:
        return self._count * (error / self.unit) ** 2

    def traced(self, network: Network) -> Network | None:
        """With the traces of its runs as it stands. None if they diverge, or if the space doesn't allow it."""
        if not self.space.allows(network):  # compiled code would read lags that have no history
            return None
        layout = self._lay_out(network)
        return self._network_at(layout, layout.values, network.equations)

    def promise(self, network: Network, level: float) -> float:
        """The score's share that one linearisation expects for its error, once fitted."""
        if not (layout := self._prepared(network, level)):
            return math.inf
        problem = problem_of(layout.runs, layout.parameters.structure, layout.unknowns)
        if not (error := problem.error(layout.values, math.inf)) < math.inf:
            return math.inf
        normal = problem.normal_matrix(layout.values)
        gain = dot(best_step(normal, _PROMISE_DAMPING, np.zeros(len(layout.values)), 0.0), normal[-1])
        return math.log(max(error - gain, 1e-9 * error) + 1e-300) if math.isfinite(gain) else math.inf

    def fit(
        self, network: Network, level: float, iterations: int, hopeless: float = math.inf, only_starts: bool = False
    ) -> Wired | None:
        """None if it diverges. `level` is about the error to expect, and it gives up on one above `hopeless`."""
        if not (layout := self._prepared(network, level)):
            return None
        unknowns, shared = layout.unknowns, len(layout.parameters.values)
        unknowns = unknowns._replace(pinned=np.arange(shared)) if only_starts else unknowns
        enough, hopeless = self.squares_at(self.least_error / 10), self.squares_at(hopeless)
        stopping, held = Stopping(iterations, enough, hopeless, tries=_TRIES), np.zeros(len(layout.values))
        values, *squares = fit_free_runs(
            layout.runs, layout.parameters.structure, unknowns, layout.values, held, stopping
        )
        if not math.isfinite(squares[1]):
            return None
        if not (fitted := self._network_at(layout, values, layout.parameters.equations(values))):
            return None
        error, held_out = (max(self.unit * math.sqrt(each / self._count), self.least_error) for each in squares)
        return Wired(
            network=fitted,
            key=hashlib.sha256(values.tobytes()).digest()[:16],
            complexity=fitted.cost(rules.NARROW_SHARE),
            error=error,
            # No block is held out from the knots, the widths and the start values.
            held_out_error=rules.on_new_rows(held_out, self._count, len(values) - fitted.term_count),
            criterion=self.criterion,
            wiring=wiring_of(fitted.equations),
            window=self.window,
        )

    def correlation(self, wired: Wired) -> float:
        """The correlation length of its whitened residual."""
        white = self.whitened(self.residual(wired.network))
        self.work[0] += len(white) * correlation_work(white.shape[1], lags_examined(white.shape[1]))
        return float(np.mean([correlation_length(each, self.least_error / self.unit) for each in white]))

    def residual(self, network: Network) -> Floats:
        """Shape (outputs, rows), in standard units. It is zero in rows that don't count."""
        layout = self._lay_out(network)
        layout.error(layout.values)
        runs = layout.runs
        return np.asarray((runs.measured - runs.table[runs.first_output :][: len(runs.measured)]) * runs.observed)

    def with_seen_states(self, network: Network) -> Network:
        """At moments that are spread evenly over the runs."""
        layout = self._lay_out(network)
        layout.error(layout.values)
        moments = seen_moments(self._simulated)
        rows, traces = layout.unknowns.start_samples[:, 0].tolist(), []
        for row, trace in enumerate(network.traces):
            lags = np.arange(1, rows.count(row) + 1)[:, None]
            traces.append(replace(trace, seen=layout.runs.table[row, moments - lags]) if len(lags) else trace)
        return replace(network, traces=tuple(traces))

    def whitened(self, residual: Floats) -> Floats:
        white = np.zeros_like(residual)
        for each, into in zip(residual, white, strict=True):
            whiten_spans(Noise(*self.noise.tolist()), each, self._runs.observed, self._runs.runs, into)
        return white

    def forecast(self, network: Network, absent: list[Equation], charges: Floats) -> tuple[Layout, MoveForecast]:
        """`absent` has further terms for each of its equations."""
        further, _ = assemble(absent, self._signals(network))
        layout = self._lay_out(network, len(further.series))
        structure = layout.parameters.structure
        # The further terms' series follow the network's own in the table.
        further = further._replace(
            series=np.concatenate([structure.series, further.series]),
            factor_series=further.factor_series + len(structure.series),
        )
        compute_given_series(layout.runs, further)
        self.work[0] += network_work(len(self._simulated), len(further.series) // 2, further.first_term[-1])
        return layout, forecast_moves(layout.runs, structure, layout.unknowns, layout.values, further, charges)

    def _signals(self, network: Network) -> list[str]:
        return [*self.training.names, *network.hidden]

    def _prepared(self, network: Network, level: float) -> Layout | None:
        """With each start value drawn gently towards the measured one, or towards its hidden signal's median."""
        traced = network if len(network.traces) == len(self._signals(network)) else self.traced(network)
        if not traced:
            return None
        layout, signals, runs = self._lay_out(traced), self._signals(network), self._runs
        _, _, samples, guesses, weights, _ = layout.unknowns
        for place, (row, lag) in enumerate(samples.tolist()):
            if (output := row - runs.first_output) < len(runs.measured):
                guesses[:, place] = runs.measured[output, self._history[:, lag - 1]]
                weights[place] = 1.0
            elif (trace := traced.trace(signals[row])).spread > 0:
                guesses[:, place] = trace.median
                weights[place] = (level / self.unit / (_START_SPREADS * trace.spread)) ** 2
        return layout

    def _lay_out(self, network: Network, further_series: int = 0) -> Layout:
        signals = self._signals(network)
        parameters, starts = Parameters(network.equations, signals), self._starts(network)
        series = len(parameters.structure.series) + further_series
        if len(self._table) < len(signals) + series or len(self._slopes) < series:
            self._slopes = np.zeros((len(signals) + series, self._table.shape[1]))
            self._table = np.vstack([self._runs.table, self._slopes])
        runs = self._runs._replace(table=self._table[: len(signals) + series], slopes=self._slopes[:series])
        depths = dict.fromkeys(starts, 0)
        for factor in (factor for equation in network.equations for factor in equation.factors):
            if factor.series.signal in depths:
                depths[factor.series.signal] = max(depths[factor.series.signal], factor.reach)
        for name in network.hidden:
            runs.table[signals.index(name), self._history] = starts[name]
        compute_given_series(runs, parameters.structure)
        samples = [(signals.index(name), lag) for name, depth in depths.items() for lag in range(1, depth + 1)]
        values = np.hstack([starts[name][:, :depth] for name, depth in depths.items()])
        unknowns = Unknowns(
            parameters.knots,
            parameters.widths,
            np.array(samples, np.int64).reshape(-1, 2),
            np.array(values, order="C"),
            np.zeros(len(samples)),
            np.array(pinned_places(network), np.int64),
        )
        self.work[0] += network_work(0, len(signals), network.term_count)
        return Layout(network, parameters, runs, unknowns, np.append(parameters.values, values))

    def _starts(self, network: Network) -> dict[str, Floats]:
        """Each simulated signal's history. Failing a trace, an output's is measured, and a hidden one's guessed."""
        known = {trace.signal: trace.starts for trace in network.traces if trace.starts is not None}
        for name, measured in zip(self.space.outputs, self._runs.measured, strict=True):
            known.setdefault(name, measured[self._history])
        for equation in network.equations:
            if equation.output not in known:
                known[equation.output] = self._guessed_start(equation, known)
        return {equation.output: known[equation.output] for equation in network.equations}

    def _guessed_start(self, equation: Equation, known: dict[str, Floats]) -> Floats:
        """At rest under the recent samples of what it reads linearly."""
        total, depth = np.zeros(self._history.shape), self.space.depth
        for term in equation.terms:
            name, lag = (term.factors[0].series.signal, term.factors[0].lag) if term.is_linear else ("", 0)
            if name in known:
                total += term.coefficient * known[name][:, np.minimum(np.arange(depth) + lag, depth - 1)]
            elif name in self.space.inputs:
                earlier = np.maximum(self._history - lag, self.training.spans[:, :1])
                total += term.coefficient * self.training.signal(name)[earlier]
        if not any(reads(term, equation.output) for term in equation.terms):
            return total
        gain = 1 / leak if abs(leak := leak_of(equation)) > _RESTING_LEAK else 0.0
        return np.asarray(np.repeat(gain * total.mean(axis=1, keepdims=True), depth, axis=1))

    def _network_at(self, layout: Layout, values: Floats, equations: tuple[Equation, ...]) -> Network | None:
        if not layout.error(values) < math.inf:
            return None
        signals, table, traces = self._signals(layout.network), layout.runs.table, list(self.space.traces)
        fitted_rows = layout.unknowns.start_samples[:, 0].tolist()
        for row in range(len(self.space.inputs), len(signals)):
            # Beyond the samples that are read, the history repeats the oldest of them, or the first simulated one.
            lags = np.minimum(np.arange(1, self.space.depth + 1), fitted_rows.count(row))
            starts = table[row, self._runs.runs[:, :1] - lags]
            with np.errstate(over="ignore", invalid="ignore"):
                traces.append(trace_of(signals[row], table[row].take(self._simulated), starts))
        self.work[0] += network_work(len(self._simulated), len(equations), layout.network.term_count)
        return Network(equations, tuple(traces)) if all(math.isfinite(t.change) for t in traces) else None


def pinned_places(network: Network) -> list[int]:
    """Among all terms: the exact ones, and for each hidden signal the largest that feeds it, which fixes its scale."""
    places, first, is_traced = [], 0, {trace.signal for trace in network.traces}.issuperset
    for equation in network.equations:
        places += [first + n for n, term in enumerate(equation.terms) if isinstance(term, Exact)]
        feeding = {n: t for n, t in enumerate(equation.terms) if t.factors and not reads(t, equation.output)}
        if equation.hidden and not any(isinstance(term, Exact) for term in feeding.values()):
            sizes = {
                n: size_of(t, network) for n, t in feeding.items() if is_traced(f.series.signal for f in t.factors)
            }
            places += [first + max(sizes, key=sizes.__getitem__)] if sizes else []
        first += len(equation.terms)
    return places
