"""A low-order linear model of one output, with a dead time for each input and a noise model."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter

import numpy as np

from islands.core.arrays import Floats
from islands.core.noise import Noise
from islands.core.training import Training
from islands.fitting.choice.rules import ROUNDING_ERROR
from islands.fitting.cholesky import dot, factorise, solve
from islands.fitting.noise import fit_noise
from islands.fitting.survey.channel import DELAY, GAIN, Channel, feedback_of, fit_channel, lag_response, response
from islands.fitting.survey.regression import lagged, regress, squares
from islands.fitting.survey.scan import scan

SKETCH_ROWS = 24_000
_LEAST_ROWS = 30
_LONGEST_SHARE = 0.7  # of the longest span, which a dead time may take up
_CHANNEL_COST = 3  # in parameters: a gain, a dead time and a lag
_LONG_COST = 15  # in chi-squared: a long delay costs the fit as many rows, and real noise has heavy tails
_RIVAL_LAGS, _NEARLY = 8, 0.2
_ALIKE = 0.5  # a correlation


@dataclass(frozen=True)
class Lag:
    """x[k] = first * x[k-1] + second * x[k-2] + gain * (1 - first - second) * u[k - delay], in the user's units."""

    gain: float
    delay: float
    first: float
    second: float
    gain_error: float
    """The gain's standard error. It is infinite if no record lasts as long as the response."""
    lead: float
    """With a long delay, how far its score for each row lies below that of any short one. Otherwise infinite."""

    @property
    def time_scale(self) -> float:
        """About how many samples it takes to respond."""
        rate = max(1 - self.first - self.second, 1e-12)
        return rate**-0.5 if self.second else 1 / rate


@dataclass(frozen=True)
class Sketch:
    lags: dict[str, list[Lag]] = field(default_factory=dict)
    """For each input that has an effect, the strongest first: its best lag of each order, the better first."""
    level: float = 0.0
    noise: Noise = field(default_factory=Noise)
    error: float = math.inf
    """The RMS of its whitened residual."""
    lack: float = math.inf
    """How far the logarithm of its squared error lies above that of a regression on many short lags."""

    @property
    def fits(self) -> bool:
        """If not, its dead times and gains may be chance."""
        return self.lack < _NEARLY

    @property
    def least_error(self) -> float:
        """Its own, or the regression's if that is less."""
        return self.error * math.exp(-self.lack / 2)

    def respond(self, inputs: Mapping[str, Floats], rows: int) -> Floats:
        """From rest under the first inputs."""
        result = np.full(rows, self.level)
        for name, (lag, *_) in self.lags.items():
            source, rest = np.array(inputs[name]), lag.gain * inputs[name][0]
            result += lag_response(source, lag.gain, lag.delay, lag.first, lag.second, rest, rest, 0)
        return result

    def simulate(self, training: Training) -> Floats:
        return np.concatenate([self.respond(record.signals, record.rows) for record in training.records])


@dataclass(frozen=True, eq=False)
class _Fitted:
    channel: Channel
    parameters: Floats
    score: float
    """-2 ln likelihood, with BIC's price on the parameters."""
    lead: float = math.inf

    @property
    def response(self) -> Floats:
        return response(self.channel, self.parameters)


def sketch(training: Training, output: str, longest: dict[str, int], short: dict[str, int]) -> Sketch:
    """`longest` has the most delay of each input to be tried.

    The first rows answer to inputs from before the record. So a delay beyond `short` is tried again without them. It
    must then gain more than the sketch lacks, or it may only be soaking up what the sketch can't express.
    """
    found = _draft(training, output, longest, short)
    delays = {name: math.ceil(lags[0].delay) for name, lags in found.lags.items() if lags[0].lead < math.inf}
    if delays:
        later = replace(training, lag=max(delays.values()))
        found = _draft(later, output, short | {name: min(2 * d, longest[name]) for name, d in delays.items()}, short)
    proven = {
        name
        for name, (lag, *_) in found.lags.items()
        if found.lack < lag.lead < math.inf and not _repeats(training, name, round(lag.delay), short[name])
    }
    if unproven := delays.keys() - proven:
        return sketch(training, output, longest | {name: short[name] for name in unproven}, short)
    return replace(found, lags={name: [g for g in lags if g.lead > found.lack] for name, lags in found.lags.items()})


def _repeats(training: Training, name: str, delay: int, short: int) -> bool:
    """Whether an input's changes recur in some record after about this delay, which then mirrors a short one."""

    def likeness(changes: Floats, lag: int) -> float:
        newer, older = changes[lag:], changes[:-lag]
        return dot(newer, older) / (math.sqrt(dot(newer, newer) * dot(older, older)) or 1.0)

    return any(
        max(likeness(changes, lag) for lag in range(max(delay - short, 1), delay + 2)) > _ALIKE
        and min(likeness(changes, max(delay * part // 8, 1)) for part in range(1, 8)) < _ALIKE / 2
        for changes in (np.diff(record.signals[name]) for record in training.records)
    )


def _draft(training: Training, output: str, longest: dict[str, int], short: dict[str, int]) -> Sketch:
    """Inputs are added one at a time, and then each is fitted again beside the others."""
    measured, observed, spans = training.signal(output), training.fitted.astype(np.float64), np.array(training.spans)
    if observed.sum() < _LEAST_ROWS:
        return Sketch(level=float(measured.mean()))
    mean, size = measured.mean(), measured.std() or 1.0
    target, reach = (measured - mean) / size, int(_LONGEST_SHARE * np.diff(spans).max())
    channels = {
        name: Channel(
            (signal - signal.mean()) / signal.std(), target, observed, spans, 1, min(most, reach), training.lag
        )
        for name, most in longest.items()
        if np.ptp(signal := training.signal(name)) and min(most, reach) >= 1
    }
    taken: dict[str, list[_Fitted]] = {}
    waiting, rest, rows = dict(channels), target, observed.sum()
    while waiting:
        noise, unexplained = min(
            (fit_noise(rest - level, observed, spans) for level in (rest[observed.argmax()], rest.mean())),
            key=itemgetter(1),
        )
        name = max(waiting, key=lambda each: scan(waiting[each]._replace(target=rest), noise)[0])
        fits = _fit_orders(waiting.pop(name)._replace(target=rest), noise, short[name])
        if not fits[0].score < rows * math.log(max(unexplained, 1e-300)):
            break
        taken[name], rest = fits, rest - fits[0].response
    for name, fits in taken.items() if len(taken) > 1 else ():
        own = rest + fits[0].response
        taken[name] = _fit_orders(channels[name]._replace(target=own), fit_noise(rest, observed, spans)[0], short[name])
        rest = own - taken[name][0].response
    rest = rest - (0 if taken else rest.mean())
    noise, unexplained = fit_noise(rest, observed, spans)
    error = size * max(math.sqrt(unexplained / rows), ROUNDING_ERROR)
    rival = max(_rival_error(training, output, list(channels)), size * ROUNDING_ERROR)
    lags = {name: [_lag(each, size / training.signal(name).std()) for each in fits] for name, fits in taken.items()}
    found = Sketch(lags, 0.0, noise, error, 2 * math.log(max(error / rival, 1.0)))
    return replace(found, level=float(np.mean((measured - found.simulate(training))[training.fitted])))


def _rival_error(training: Training, output: str, inputs: list[str]) -> float:
    """The error that a regression on short lags would make on new rows."""
    rows = np.flatnonzero(replace(training, lag=max(training.lag, _RIVAL_LAGS)).complete(_RIVAL_LAGS))
    columns = [
        each for name in (output, *inputs) for each in lagged(training.signal(name), range(1, _RIVAL_LAGS + 1), rows)
    ]
    if len(rows) < 2 * len(columns):
        return math.inf
    return math.sqrt(squares(regress(columns, training.signal(output)[rows])[0]) / (len(rows) - len(columns) - 1))


def _fit_orders(channel: Channel, noise: Noise, short: int) -> list[_Fitted]:
    """The best of each order. A delay beyond `short` has to pay for being picked among many.

    The scan runs with and without whitening, since each can mislead: one under drift, and one under noise.
    """
    rows, found, best_short = channel.observed.sum(), [], sys.float_info.max
    for order in (1, 2):
        tries, whole = [], channel._replace(order=order)
        starts = [(whole, scan(whole, each)[1]) for each in dict.fromkeys([noise, Noise()])]
        if channel.longest > short >= 1:
            near = whole._replace(longest=short)
            starts.append((near, scan(near, noise)[1]))
        for tried, start in starts:
            parameters, error = fit_channel(tried, start)
            price = (_CHANNEL_COST + 2 * (order - 1)) * math.log(rows)
            is_long = parameters[DELAY] > max(short, 1)
            price += 2 * math.log(channel.longest) + _LONG_COST if is_long else 2 * math.log(short + 1)
            score = rows * math.log(max(error, 1e-300)) + price
            tries.append((score, is_long, _Fitted(tried, parameters, score)))
            best_short = best_short if is_long else min(best_short, score)
        found.append(min(tries, key=itemgetter(0)))
    return [
        replace(fitted, lead=(best_short - score) / rows) if is_long else fitted
        for score, is_long, fitted in sorted(found, key=itemgetter(0))
    ]


def _lag(fitted: _Fitted, unit: float) -> Lag:
    channel, parameters = fitted.channel, fitted.parameters
    normal = channel.normal_matrix(parameters)
    variance = solve(factorise(normal, len(parameters), 1e-10), np.eye(len(parameters))[GAIN])[GAIN]
    error = math.sqrt(max(variance, 0.0) * normal[-1, -1] / channel.observed.sum())
    delay = float(parameters[DELAY])
    lag = Lag(float(parameters[GAIN] * unit), delay, *feedback_of(parameters, channel.order), error * unit, fitted.lead)
    return lag if lag.time_scale < np.diff(channel.spans).max() else replace(lag, gain_error=math.inf)
