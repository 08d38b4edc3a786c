"""What a first look at the training data tells the search for one output."""

from dataclasses import dataclass, field, replace

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.limits import MAX_DELAY
from islands.core.training import Training
from islands.fitting.survey.doubts import proportional_loop, unexcited_loop, unsettled_gain
from islands.fitting.survey.feedback import Feedback, feedback_to, is_proportional, loop_with_set_point
from islands.fitting.survey.sketch import SKETCH_ROWS, Sketch, sketch
from islands.fitting.survey.steps import level_count

_BEFORE, _AFTER = 3, 4  # the lags that are searched on either side of a dead time
_LEAST_SMOOTHED, _MOST_SMOOTHED = 2, 100
_OUTDONE, _MOST = 0.7, 0.5
_UNSURE = 0.25  # a gain's standard error, as a share of it


@dataclass(frozen=True)
class Survey:
    output: str
    lags: dict[str, list[int]]
    """Those that the search may use."""
    sketch: Sketch = field(default_factory=Sketch)
    loops: list[Feedback] = field(default_factory=list)
    dead_times: dict[str, list[int]] = field(default_factory=dict)
    """Those that each input may have."""
    proportional: list[str] = field(default_factory=list)
    """The inputs that a proportional controller may have set."""
    fed_back: list[str] = field(default_factory=list)
    """The inputs of its loops, and those for which a loop is only suspected."""

    def bars(self, name: str, lag: int) -> bool:
        """A controller's reply in the same sample is no cause, and a set point acts only through the controller."""
        is_reply = lag == 0 and len(self.lags[name]) > 1 and name in self.fed_back
        return is_reply or any(loop.set_point == name for loop in self.loops)

    def with_smooth_starts(self, training: Training) -> Training:
        """A slow output's history as the sketch's run, moved by a straight line to the rows about each span's start.

        A model of second order would take the noise in two measured samples for a steep slope.
        """
        strongest = next(iter(self.sketch.lags.values()), None)
        rows = int(min(strongest[0].time_scale / 4, _MOST_SMOOTHED)) if strongest and self.sketch.fits else 0
        if rows < _LEAST_SMOOTHED:
            return training
        signals = training.signals.copy()
        output, simulated = signals[training.names.index(self.output)], self.sketch.simulate(training)
        for start, stop in training.spans:
            first = start + training.lag
            window = np.arange(max(start, first - rows), min(first + rows, stop))
            times, misses = window - window.mean(), output[window] - simulated[window]
            slope = np.sum(times * misses) / max(np.sum(times**2), 1.0)
            output[window[window < first]] = (simulated[window] + misses.mean() + slope * times)[window < first]
        return replace(training, signals=signals)

    @property
    def notes(self) -> list[str]:
        return [
            f"{loop.input!r} reacts to {self.output!r}, as under a controller. "
            "The model is the plant's, and not the loop's."
            + f" It doesn't read the set point, {loop.set_point!r}."
            * bool(loop.set_point)
            for loop in self.loops
            if loop.is_excited
        ]

    def doubts(self, error: float) -> list[str]:
        """`error` is the chosen model's, one step ahead. A sketch that is much worse says nothing of its gains."""
        unexcited = [loop.input for loop in self.loops if not loop.is_excited]
        found = [unexcited_loop(name, self.output) for name in unexcited]
        found += [proportional_loop(name, self.output) for name in self.proportional if name not in unexcited]
        if self.sketch.fits and error > _OUTDONE * self.sketch.error and not found:
            unsettled = [
                name for name, (lag, *_) in self.sketch.lags.items() if lag.gain_error > _UNSURE * abs(lag.gain)
            ]
            found += [unsettled_gain(name, self.output) for name in unsettled]
        return found


def survey(training: Training, output: str, lags: dict[str, list[int]], unlimited: list[str]) -> Survey:
    """`lags` are those allowed so far. The `unlimited` inputs may gain more, about their dead times."""
    sample, lags = training.measured.sample(SKETCH_ROWS, output), dict(lags)
    with threadpool_limits(1), np.errstate(all="ignore"):  # the size of the signals is checked later
        known = {name: loop for name in training.inputs if (loop := loop_with_set_point(sample, name, output))}
        set_points = [loop.set_point for loop in known.values()]
        short = {name: max(lags[name]) for name in training.inputs if lags[name] and name not in set_points}
        longest = short | dict.fromkeys(short.keys() & unlimited, MAX_DELAY)
        found = sketch(sample, output, longest, short)
        seen = [loop for name in short if (loop := known.get(name) or feedback_to(sample, name, output, found))]
        loops = [loop for loop in seen if not loop.is_faint]
        proportional = [name for name in short if is_proportional(sample.signal(name), sample.signal(output))]
        best, unexplained = found, _unexplained(found, sample, output)
        if unlimited and not loops and unexplained > _MOST:  # as where an input acts through an even curve
            bent = sketch(squared := _with_inputs_squared(sample), output, longest, short)
            is_better = bent.error < found.error and _unexplained(bent, squared, output) < (1 - _MOST) * unexplained
            best = bent if is_better else found
    dead_times = {name: [round(lag.delay) for lag in each] for name, each in best.lags.items() if best.fits}
    for name in dead_times.keys() & unlimited:
        delays = [delay for delay in dead_times[name] if delay >= short[name]]
        windows = [range(max(delay - _BEFORE, 0), delay + _AFTER + 1) for delay in delays]
        lags[name] = sorted(set(lags[name]).union(*windows))
    return Survey(output, lags, found, loops, dead_times, proportional, [loop.input for loop in seen])


def _unexplained(found: Sketch, training: Training, output: str) -> float:
    """The share of the output's variance that its run leaves, after the dead time."""
    delay = max((round(lags[0].delay) for lags in found.lags.values()), default=0)
    measured, rows = training.signal(output), replace(training, lag=delay).fitted
    return float(np.var((measured - found.simulate(training))[rows]) / (np.var(measured[rows]) or 1.0))


def _with_inputs_squared(training: Training) -> Training:
    """About the middles of their ranges. An input with two levels becomes constant."""
    signals = training.signals.copy()
    for signal in signals[: len(training.inputs)]:
        signal[:] = (signal - (signal.min() + signal.max()) / 2) ** 2 * (level_count(signal) > 2)
    return replace(training, signals=signals)
