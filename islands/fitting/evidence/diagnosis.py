"""Decides for one output whether the simulator stands as it is, is corrected, or is of no use.

Each is a guess at the plant, and is judged by how likely it makes the measured samples. A score is -2 ln of that.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from islands.core.expressions import Sample
from islands.core.training import LEAST_MEASURED_ROWS, Training
from islands.fitting.evidence.correction import Correction
from islands.fitting.evidence.mismatch import Rows, SimulatorCheck
from islands.fitting.evidence.samples import Samples
from islands.fitting.evidence.selection import choose_among, simulators_regressors
from islands.fitting.evidence.surrogate import Surrogate

_MOST_DELAY = 3
_DELAY_COST = 6.0  # a delay is one of six, and less likely than none
_REGRESSOR_COST = 2.0  # for each that the measured samples chose themselves
# A correction from a few samples reaches far beyond them. So a simulator that is of use as it is stays so, unless the
# odds on the correction are some 50 to 1.
_BENEFIT_OF_DOUBT = 8.0
_CLEAR_LEAD = 4.0
_MOST_ROWS, _STRETCHES = 100, 5  # of the measured ones; the cost grows with their cube
_LEAST_SIMULATED_ROWS = 20  # with a history; fewer give no surrogate
_ROWS_PER_LAG = 10


def diagnose(
    training: Training, output: str, candidates: Sequence[Sample], all_read: bool
) -> Correction | Literal["not compared", "useless"]:
    """`candidates` are the regressors that the model may read, or with `all_read` those that it must."""
    places = [training.names.index(name) for name in (*training.inputs, output)]
    training = replace(training, outputs=(output,), signals=training.signals[places])
    candidates = [each for each in candidates if each.signal in training.names]
    if not _can_compare(training, candidates):
        return "not compared"
    return _Diagnosis(training, candidates, all_read).verdict()


def _simulated(training: Training) -> Training:
    """The simulator's spans, taken as measured."""
    spans = training.cut([(start, stop) for start, stop in training.spans if training.from_prior[start]], 0)
    return replace(spans, from_prior=~spans.from_prior)


def _delays(candidates: Sequence[Sample]) -> list[int]:
    """The least first. The rows of a static model need not be in the order of time."""
    most = _MOST_DELAY * any(each.lag for each in candidates)
    return sorted(range(-most, most + 1), key=abs)


def _can_compare(training: Training, candidates: Sequence[Sample]) -> bool:
    """Both sides need enough rows, in which the output varies."""

    def suffices(side: Training, history: int, least: int) -> bool:
        return side.rows_with_history(history) >= least and np.ptp(side.signals[-1, _rows(side, history).numbers]) > 0

    lag = max((each.lag for each in candidates), default=0)
    return (
        bool(candidates)
        and suffices(training.measured, lag, LEAST_MEASURED_ROWS)
        and suffices(_simulated(training), lag + max(_delays(candidates)), _LEAST_SIMULATED_ROWS)
    )


def _rows(training: Training, history: int) -> Rows:
    signals = dict(zip(training.names, training.signals, strict=True))
    return Rows(signals, np.flatnonzero(replace(training, lag=history).fitted))


class _Diagnosis:
    def __init__(self, training: Training, candidates: Sequence[Sample], all_read: bool) -> None:
        (output,) = training.outputs
        self._candidates, self._measured, self._simulated = candidates, training.measured, _simulated(training)
        self._inputs = dict(zip(training.inputs, training.signals[:-1], strict=True))
        delayed = [
            Sample(each.signal, max(each.lag + delay, 0))
            for each in candidates
            if each.signal != output
            for delay in _delays(candidates)
        ]
        read = simulators_regressors(self._simulated, output, list(dict.fromkeys([*candidates, *delayed])))
        self._surrogate = Surrogate.of(Samples.of(self._simulated, output, read), output, read)
        self._needed = list(candidates) if all_read else choose_among(self._measured, output, self._affordable(), None)
        """What a model would read without a simulator."""
        self._regressor_cost = 0.0 if all_read else _REGRESSOR_COST
        self._comparisons: dict[tuple[int, int], SimulatorCheck] = {}

    def verdict(self) -> Correction | Literal["useless"]:
        delay = self._likeliest_delay()
        if delay is None:
            return "useless"
        if self._is_possible(0) and self._may_stand(delay):
            return Correction(self._surrogate, 0, self._regressors(0), None)
        history = self._reach(delay)
        mismatch, score = self._compare(delay, history).best, self._score(delay, history)
        if mismatch.account.error.variance:
            # A smooth error can make up for any simulator, with the help of the measured samples' own regressors.
            borrowed = set(self._needed) - set(self._surrogate.delayed_regressors(delay))
            score += _CLEAR_LEAD + self._regressor_cost * len(borrowed)
        if self._score_alone(delay, history) < score:
            return "useless"
        return Correction(self._surrogate, delay, self._regressors(delay), mismatch)

    def _likeliest_delay(self) -> int | None:
        """One that takes the simulator's inputs to lags which the model may not read is of no use."""
        unreadable = {
            delay: len(set(self._regressors(delay)) - set(self._candidates))
            for delay in _delays(self._candidates)
            if self._is_possible(delay)
        }
        if not unreadable:
            return None
        first = best = next(iter(unreadable))
        for delay in unreadable:
            # Scores compare only on the same rows, and few rows have none to spare for the longest history.
            history = max(self._reach(delay), self._reach(best))
            if unreadable[delay] <= unreadable[first] and self._score(delay, history) < self._score(best, history):
                best = delay
        return best

    def _may_stand(self, delay: int) -> bool:
        """Against no simulator, and against the one that is corrected at this delay."""
        history = max(self._reach(0), self._reach(delay))
        score = self._compare(0, history).score_as_given()
        return score < min(self._score_alone(delay, history), self._score(delay, history) + _BENEFIT_OF_DOUBT)

    def _is_possible(self, delay: int) -> bool:
        return (
            min(each.lag for each in self._regressors(delay)) >= 0
            and self._measured.rows_with_history(self._reach(delay)) >= LEAST_MEASURED_ROWS
            and self._simulated.rows_with_history(self._reach(delay) + abs(delay)) >= _LEAST_SIMULATED_ROWS
        )

    def _score(self, delay: int, history: int) -> float:
        return self._compare(delay, history).best.score + _DELAY_COST * (delay != 0)

    def _score_alone(self, delay: int, history: int) -> float:
        cost = self._regressor_cost * len(self._needed)
        return self._compare(delay, history).score_without_simulator(self._needed) + cost

    def _compare(self, delay: int, history: int) -> SimulatorCheck:
        """Of many rows, it takes a few stretches from all over the records."""
        if (delay, history) not in self._comparisons:
            rows = _rows(self._measured, history)
            stretches = [part[: _MOST_ROWS // _STRETCHES] for part in np.array_split(rows.numbers, _STRETCHES)]
            rows = replace(rows, numbers=np.concatenate(stretches))
            comparison = SimulatorCheck(self._surrogate, rows, delay, self._regressors(delay), self._inputs)
            self._comparisons[delay, history] = comparison
        return self._comparisons[delay, history]

    def _regressors(self, delay: int) -> list[Sample]:
        return list(dict.fromkeys([*self._surrogate.delayed_regressors(delay), *self._needed]))

    def _reach(self, delay: int) -> int:
        return max(each.lag for each in self._regressors(delay))

    def _affordable(self) -> list[Sample]:
        """The candidates whose history costs few of the measured rows."""
        most = max(self._measured.signals.shape[1] // (_ROWS_PER_LAG * len(self._measured.spans)), 1)
        return [each for each in self._candidates if each.lag <= most] or list(self._candidates)
