"""What the search for hidden signals may build, and its data in standard units."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from islands.core.arrays import Floats
from islands.core.limits import MAX_TERMS
from islands.core.training import Training
from islands.families.narx.hidden.network import SHARES, Network, Trace
from islands.families.narx.model.equation import Factor
from islands.families.narx.settings import NarxSettings
from islands.fitting.choice import rules
from islands.fitting.equations.free_runs import ESTIMATED_RUNS
from islands.fitting.survey.steps import level_count
from islands.fitting.survey.subspace import modes_by_order
from islands.fitting.survey.survey import Survey
from islands.runner.topology import group_count

_LEAST_ROWS = 100  # in one stretch; fewer can't tell a hidden signal from its start values
_ROWS_PER_TERM = 5
_LONGER = 8  # a slow output shows few events in the usual rows, and hidden signals would learn them by heart
_WINDOWS = 4
_SLACK = 2  # samples by which a linear start may answer before a dead time


class HiddenSpace:
    """For some outputs that may share hidden signals. In standard units a signal has mean 0 and deviation 1."""

    def __init__(self, training: Training, surveys: Sequence[Survey], settings: NarxSettings) -> None:
        self.settings, self.outputs = settings, tuple(each.output for each in surveys)
        self.lags = _input_lags(training, surveys)
        self.inputs = tuple(self.lags)
        self.lags |= {each.output: each.lags[each.output] for each in surveys}
        self.depth = min(max(self.lags[name], default=0) for name in self.outputs)
        """The oldest lag at which a hidden signal may be read."""
        self.delays = {name: _delay(name, self.lags[name], surveys) for name in self.inputs}
        """The lag from which a linear start reads each input."""
        sample = training.sample(settings.search_rows, self.outputs[0], _LONGER)
        self.units = {n: (float(sample.signal(n).mean()), float(sample.signal(n).std()) or 1.0) for n in self.lags}
        """Each signal's (mean, deviation)."""
        self.sample = self.standard(sample)
        turns = range(1, min(group_count(settings.islands), _WINDOWS, training.rows // sample.rows))
        others = (training.sample(settings.search_rows, self.outputs[0], _LONGER, turn) for turn in turns)
        self.windows = [self.sample, *(self.standard(each) for each in others if _is_long_enough(each))]
        """Of long data, further groups of islands search other rows than the first."""
        self.traces = tuple(trace_of(name, self.sample.signal(name)) for name in self.inputs)
        self.curved = {name for name in self.lags if level_count(training.signal(name)) > 3}
        """The measured signals with enough levels to show a curve."""
        self.max_terms = settings.max_terms or self.sample.weight // _ROWS_PER_TERM
        terminals = sum(map(len, self.lags.values()))
        self.white_price = rules.white_price(min(training.weight, rules.JUDGED_ROWS), terminals)
        self.sample_price = rules.white_price(self.sample.weight, terminals) / len(self.outputs)
        """Below this, a walk on the sample would fit its noise."""
        self.noise = surveys[0].sketch.noise
        self.names = _free_names(training, self.outputs, settings.most_hidden)
        self.modes = modes_by_order(self._delayed_pieces(), len(self.inputs), 2 * settings.most_hidden)

    @classmethod
    def if_possible(cls, training: Training, surveys: Sequence[Survey], settings: NarxSettings) -> "HiddenSpace | None":
        """A simulator's rows would give the hidden signals its own wiring, so a fit with a prior has none."""
        has_pasts = all(each.lags[each.output] for each in surveys)
        if not (settings.most_hidden and has_pasts and _input_lags(training, surveys)) or training.from_prior.any():
            return None
        sample = training.sample(settings.search_rows, surveys[0].output)
        return cls(training, surveys, settings) if _is_long_enough(sample) else None

    def standard(self, training: Training) -> Training:
        """Its own signals, in as many of the longest spans as can have start values fitted."""
        signals = np.array([(training.signal(name) - mean) / size for name, (mean, size) in self.units.items()])
        own = replace(training, inputs=self.inputs, outputs=self.outputs, signals=signals)
        longest = sorted(own.spans.tolist(), key=lambda span: span[0] - span[1])[:ESTIMATED_RUNS]
        return own.cut(sorted(longest), own.lag)

    def worth(self, error: float, complexity: float) -> float:
        """The error, raised by the least price that its complexity may have to pay."""
        return error * math.exp(rules.free_run_price(self.white_price, 1.0) * complexity / (2 * len(self.outputs)))

    def zero_of(self, signal: str) -> float:
        """Where the user's zero lies in standard units."""
        mean, size = self.units.get(signal, (0.0, 1.0))
        return -mean / size

    def new_name(self, network: Network) -> str:
        """Past the limit it is one that `allows` refuses."""
        return next((name for name in self.names if network.place(name) < 0), f"{self.names[0]}+{len(network.hidden)}")

    def allows(self, network: Network) -> bool:
        if len(network.hidden) > len(self.names) or network.term_count > self.max_terms:
            return False
        places = {equation.output: place for place, equation in enumerate(network.equations)}
        return all(
            0 < len(equation.terms) <= MAX_TERMS
            and all(term.degree <= self.settings.degree for term in equation.terms)
            and all(self.may_read(f, places.get(f.series.signal, -1) < place) for f in equation.factors)
            for place, equation in enumerate(network.equations)
        )

    def may_read(self, factor: Factor, is_earlier: bool) -> bool:
        """`is_earlier` says whether its signal's equation comes before the reader's."""
        series, kinds = factor.series, self.settings.factor_kinds
        if series.shape != "plain" and ("hinge" if series.shape in ("max", "min") else series.shape) not in kinds:
            return False
        if series.difference and "difference" not in kinds:
            return False
        if (lags := self.lags.get(series.signal)) is None:
            return (not is_earlier) <= factor.lag and factor.reach <= self.depth
        is_straight = series.shape == "plain" and factor.power == 1
        return factor.lag in lags and factor.reach in lags and (is_straight or series.signal in self.curved)

    def _delayed_pieces(self) -> list[Floats]:
        """With each input moved up to its dead time."""
        sample, delays = self.sample, [*self.delays.values(), *[0] * len(self.outputs)]
        return [
            np.array([s[start + max(delays) - d : stop - d] for s, d in zip(sample.signals, delays, strict=True)])
            for start, stop in sample.spans
        ]


def trace_of(signal: str, values: Floats, starts: Floats | None = None) -> Trace:
    steps = values[1:] - values[:-1]
    levels = np.sort(values)[(SHARES * (len(values) - 1)).astype(int)]
    return Trace(signal, levels, float(np.sqrt(np.mean(steps * steps))), starts)


def _is_long_enough(sample: Training) -> bool:
    return bool(np.diff(sample.spans).max() - sample.lag >= _LEAST_ROWS)


def _input_lags(training: Training, surveys: Sequence[Survey]) -> dict[str, list[int]]:
    """Those that some output may read, and none is barred from."""
    lags = {name: sorted({lag for each in surveys for lag in each.lags[name]}) for name in training.inputs}
    lags = {name: [lag for lag in own if not any(s.bars(name, lag) for s in surveys)] for name, own in lags.items()}
    return {name: own for name, own in lags.items() if own}


def _delay(name: str, lags: list[int], surveys: Sequence[Survey]) -> int:
    dead_time = min(min(each.dead_times.get(name, [0])) for each in surveys)
    return next((lag for lag in lags if lag >= dead_time - _SLACK), lags[0])


def _free_names(training: Training, outputs: Sequence[str], count: int) -> list[str]:
    """x1, x2 and so on, unless the user has such a name. Those of one output among several carry its name."""
    owner = "" if len(outputs) == len(training.outputs) else f"{outputs[0]}_"
    letters = itertools.chain("xzh", ("x" * length for length in itertools.count(2)))
    lists = ([f"{owner}{letter}{number + 1}" for number in range(count)] for letter in letters)
    return next(names for names in lists if set(names).isdisjoint(training.names))
