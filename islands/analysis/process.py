"""What each input does to each output, in a process engineer's terms."""

import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from islands.analysis.equilibria import distance_from_middle, has_stable
from islands.analysis.linearisation import linearised_at
from islands.analysis.modes import modes_of
from islands.analysis.steps import STEP, StepResponse, Steps, is_ramp
from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, ExtrapolationWarning, InputError
from islands.core.records import Record
from islands.families.model import Model

_NOTHING = 1e-9  # of an output's extent
_CANCELLING = 0.25  # of the step up: a mean of the steps up and down that is smaller says nothing
_WHOLE = 0.05  # samples: a dead time this near to a whole number is that number


class Resonance(NamedTuple):
    period: float
    """The natural one."""
    damping: float


@dataclass(frozen=True)
class Channel:
    """What one `input` does to one `output`, about the middle of the inputs' ranges.

    Times are in the unit of the sample time, or else in samples. `gain` is None if the output doesn't settle, unless it
    `integrates`: then it is the slope for each unit of the input. `gain_range` has the least and the largest gain over
    the quarters of the input's range. An unstable model has only a `doubling_time` and a `dead_time`.
    """

    input: str
    output: str
    gain: float | None = None
    gain_margin: float = 0.0
    gain_range: tuple[float, float] | None = None
    dead_time: float | None = None
    time_constants: tuple[float, ...] = ()
    resonances: tuple[Resonance, ...] = ()
    integrates: bool = False
    doubling_time: float | None = None


def process_summary(model: Model[Any]) -> list[Channel]:
    """A `Channel` for each input that a model reads and each output, with its gain, dead time and time constants."""
    return channels_of(Steps(model))


def channels_of(steps: Steps) -> list[Channel]:
    model = steps.model
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        if unstable := _unstable_channels(steps):
            return unstable
        return [channel for name in model.read_inputs for channel in _channels_from(steps, name)]


def _channels_from(steps: Steps, name: str) -> Iterator[Channel]:
    model = steps.model
    both = [each for share in (STEP, -STEP) if (each := steps.unless_diverging(name, share))]
    rows = max((len(response.change) for each in both for response in each.values()), default=0)
    gains = _gains_over_range(steps, name, rows + model.largest_lag) if both else {}
    for output in model.outputs:
        channel = Channel(name, output)
        if both:
            channel = _described(model, channel, [each[output] for each in both])
        if channel.gain is not None and not channel.integrates and output in gains:
            channel = replace(channel, gain_range=(float(gains[output].min()), float(gains[output].max())))
        yield channel


def _described(model: Model[Any], channel: Channel, responses: list[StepResponse]) -> Channel:
    """By the mean of the steps up and down, in which a curve's bend cancels."""
    settles, unit = all(each.settles for each in responses), model.sample_time or 1.0
    rows = (max if settles else min)(len(each.change) for each in responses)
    curves = [
        np.pad(each.change[:rows], (0, max(rows - len(each.change), 0)), "edge") / each.size for each in responses
    ]
    if np.abs(change := np.mean(curves, axis=0)).max() < _CANCELLING * np.abs(curves[0]).max():
        change, responses = curves[0], responses[:1]
    if np.abs(change * responses[0].size).max() <= _NOTHING * model.extents[model.all_signals.index(channel.output)]:
        return replace(channel, gain=0.0)
    integrates = not settles and is_ramp(change)
    modes = modes_of(change, integrates)
    delay = round(modes.dead_time) if abs(modes.dead_time - round(modes.dead_time)) < _WHOLE else modes.dead_time
    return replace(
        channel,
        gain=float(change[-1]) if settles else float(change[-1] - change[-2]) / unit if integrates else None,
        gain_margin=float(np.mean([each.margin[-1] / abs(each.size) for each in responses])) * settles,
        dead_time=delay * unit,
        time_constants=tuple(each * unit for each in modes.time_constants),
        resonances=tuple(Resonance(period * unit, damping) for period, damping in modes.resonances),
        integrates=integrates,
    )


def _gains_over_range(steps: Steps, name: str, rows: int) -> dict[str, Floats]:
    """From a staircase, with twice so many rows on each stair. There are none if that diverges."""
    model = steps.model
    levels, rows = np.linspace(*model.ranges[name], round(1 / STEP) + 1), 2 * rows
    inputs = {each: np.full(rows * len(levels), mid) for each, mid in zip(model.inputs, model.middles, strict=False)}
    with suppress(DivergenceError):
        runs = model.simulate_from(steps.rest, Record(inputs | {name: np.repeat(levels, rows)}))
        if levels[0] < levels[-1]:
            return {output: np.diff(run[rows - 1 :: rows]) / np.diff(levels) for output, run in runs.items()}
    return {}


def _unstable_channels(steps: Steps) -> list[Channel]:
    """There are none unless it has rests in the middle, and all of them are unstable."""
    model, rests, unit = steps.model, steps.rests, steps.model.sample_time or 1.0
    if not rests or has_stable(rests):
        return []
    try:
        linear = linearised_at(model, min(rests, key=partial(distance_from_middle, model)).point)
    except InputError:
        return []
    doubling = unit * math.log(2) / max(math.log(np.abs(linear.poles).max()), 1e-12)
    pairs = [(name, output) for name in model.read_inputs for output in model.outputs]
    delays = (unit * float(linear.between(*pair).without_delays()[1][0]) for pair in pairs)
    return [Channel(*pair, dead_time=delay, doubling_time=doubling) for pair, delay in zip(pairs, delays, strict=True)]
