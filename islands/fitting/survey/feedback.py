"""Whether a controller set an input from an output."""

from dataclasses import dataclass, replace

import numpy as np

from islands.core.arrays import Flags, Floats, Ints
from islands.core.training import Training
from islands.fitting.survey.regression import lagged, regress, squares, typical
from islands.fitting.survey.sketch import Sketch

_OWN_LAGS, _LAGS = 20, 4
_LEAST_ROWS, _LEAST_SWITCHES = 100, 8
_SHARE = 0.1  # of what is new in the input, which the output's noise must explain
_CERTAIN = 50  # in chi-squared, on _LAGS degrees of freedom
_TIGHT = 0.25  # the typical miss of a controller's law, beside that of guessing the input from its own past
_JUMP = 6  # times the typical size: beyond normal noise
_NO_GAIN = 0.02
_DEAD_TIME = 2  # samples; a lag alone answers after one


@dataclass(frozen=True)
class Feedback:
    input: str
    output: str
    is_excited: bool
    """Whether anything but the output moved the input, such as a set point."""
    set_point: str | None = None
    """If it is among the inputs."""
    is_faint: bool = False
    """Whether it is only suspected, as where a rough set point drowns the controller's reply to the noise."""


def loop_with_set_point(training: Training, name: str, output: str) -> Feedback | None:
    """If the input sums up the difference between another input and the output."""
    rows = np.flatnonzero(replace(training, lag=_LAGS).complete(_LAGS))
    u, y = training.signal(name), training.signal(output)
    for other in training.inputs if len(rows) >= _LEAST_ROWS and typical(np.diff(u)) else ():
        if other != name and np.ptp(wanted := training.signal(other)):
            own = lagged(u, (1, 2), rows)
            misses, coefficients = regress(own + lagged(wanted - y, range(3), rows), u[rows], robust=True)
            if _sums_up(coefficients, u, wanted - y) and typical(misses) < _TIGHT * typical(
                regress(own + lagged(wanted, range(3), rows), u[rows], True)[0]
            ):
                return Feedback(name, output, True, other)
    return None


def feedback_to(training: Training, name: str, output: str, sketch: Sketch) -> Feedback | None:
    """An input that follows the output's past noise is fed back.

    One that follows its present noise may instead act on it at once. It is fed back if it opposes the plant's gain,
    and if a set point or an integrator shows as well. Without those signs it is still suspect if the link is weak and
    the plant has a dead time. A gentle controller's inverse is large, so even a weak link would spoil a step response.
    """
    rows = np.flatnonzero(replace(training, lag=_OWN_LAGS).complete(_LAGS + 1))
    u, y = training.signal(name), training.signal(output)
    if len(rows) < _LEAST_ROWS or not np.ptp(u[rows]):
        return None
    simulated = sketch.simulate(training)
    known = lagged(u, range(1, _OWN_LAGS + 1), rows) + lagged(simulated, range(_LAGS + 1), rows)
    others = [training.signal(other) for other in training.inputs if other != name]
    known += [column for other in others for column in lagged(other, range(1, _LAGS + 1), rows)]
    noises = lagged(y - simulated, range(_LAGS + 1), rows)
    alone, with_past = (squares(regress(columns, u[rows])[0]) for columns in (known, known + noises[1:]))
    residual, (reply, *_) = regress(noises + known, u[rows])
    law, gain = _Law(u, y, rows), sketch.lags[name][0].gain if name in sketch.lags else 0.0
    is_new = alone > 1e-12 * squares(u[rows] - u.mean())  # a sum of sines has nothing left to explain
    follows_past = with_past < (1 - _SHARE) * alone and len(rows) * np.log(alone / with_past) > _CERTAIN
    is_strong = squares(residual) < (1 - 2 * _SHARE) * with_past
    follows_present = (law.is_tight or is_strong) and reply * gain <= 0
    if is_new and (follows_past or (follows_present and (law.has_set_point or _integrates(u, y, rows)))):
        return Feedback(name, output, law.is_broken or not (law.is_tight and law.holds_in_levels))
    if _is_switched(u, y, rows):
        return Feedback(name, output, True)
    pays_for_a_term = len(rows) * np.log(with_past / squares(residual)) > np.log(len(rows))
    has_dead_time = sketch.fits and name in sketch.lags and sketch.lags[name][0].delay >= _DEAD_TIME
    is_suspect = is_new and typical(np.diff(u)) and has_dead_time and reply * gain < 0 and pays_for_a_term
    return Feedback(name, output, True, is_faint=True) if is_suspect and not is_strong else None


def is_proportional(u: Floats, y: Floats) -> bool:
    """Whether a slow but rough input is a multiple of the output, as under a proportional controller.

    A plant with no lag and no noise would look the same.
    """
    changes = np.diff(u)
    is_slow_and_rough = len(u) >= _LEAST_ROWS and typical(changes) > 0 and changes.std() < u.std()
    return bool(is_slow_and_rough and regress([y], u)[0].std() < _TIGHT**2 * np.diff(changes).std())


def _is_switched(u: Floats, y: Floats, rows: Ints) -> bool:
    """Whether an on/off input changes just when the output passes a threshold, as under a thermostat."""
    levels, switches = np.unique(u), u[rows] != u[rows - 1]
    # A square wave of a fixed period also turns where its response peaks.
    if len(levels) != 2 or switches.sum() < _LEAST_SWITCHES or len(set(np.diff(rows[switches]))) < 3:
        return False

    def has_threshold(seen: Floats, before: Flags) -> bool:
        turning, holding = seen[before & switches], seen[before & ~switches]
        if not (len(turning) and len(holding) and np.ptp(holding)):
            return False
        return bool(turning.min() >= holding.max() or turning.max() <= holding.min())

    # An output that jumps with the input would also seem to have set it.
    changes = y[rows] - y[rows - 1]
    lags = (0, 1) if typical(changes[switches]) < _JUMP / 2 * typical(changes[~switches]) else (1,)
    return any(all(has_threshold(y[rows - lag], u[rows - 1] == level) for level in levels) for lag in lags)


class _Law:
    """A PID controller's law. In second differences, a change of set point breaks it in only a row or two."""

    def __init__(self, u: Floats, y: Floats, rows: Ints) -> None:
        bend, change = np.diff(u, 2, prepend=[u[0]] * 2), np.diff(y, prepend=y[0])
        own = lagged(bend, (1, 2), rows)
        input_news = regress(own, bend[rows], robust=True)[0]
        misses = regress(own + lagged(change, range(_LAGS), rows), bend[rows], robust=True)[0]
        output_news = regress(
            lagged(y, range(1, _LAGS + 2), rows) + lagged(u, range(1, _LAGS + 2), rows), y[rows], robust=True
        )[0]
        worst = np.argsort(np.abs(misses))[-2:]
        jumps = [np.abs(news[worst]).mean() / (typical(news) + 1e-300) for news in (input_news, output_news)]
        self.is_tight = typical(bend[rows]) > 0 and typical(misses) < _TIGHT * typical(input_news)
        # A smooth set point hardly shows in differences.
        in_levels = regress(lagged(u, (1,), rows) + lagged(y, range(3), rows), u[rows])[0]
        self.holds_in_levels = typical(in_levels) < max(_TIGHT * typical(input_news), typical(np.diff(in_levels)))
        self.is_broken = bool(np.abs(misses[worst]).mean() > max(_JUMP * typical(misses), typical(input_news)))
        self.has_set_point = self.is_broken and jumps[0] > max(_JUMP, 2 * jumps[1])


def _integrates(u: Floats, y: Floats, rows: Ints) -> bool:
    """Whether the input sums the output up. As a plant, that would have no steady gain and a white input."""
    coefficients = regress(lagged(u, (1, 2), rows) + lagged(y, range(3), rows), u[rows])[1]
    return _sums_up(coefficients, u, y) and bool(np.corrcoef(u[rows], u[rows - 1])[0, 1] > 0.5)


def _sums_up(coefficients: Floats, u: Floats, source: Floats) -> bool:
    """The coefficients are those of the input's last two samples, then of three of the `source`."""
    leak, drive = 1 - coefficients[:2].sum(), coefficients[2:5].sum()
    return bool(abs(leak) * u.std() < _NO_GAIN * abs(drive) * source.std())
