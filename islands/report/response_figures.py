"""The figures of a model's own behaviour: step responses and the static curve."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from islands.analysis.equilibria import equilibria, resting_point
from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, ExtrapolationWarning
from islands.core.records import Record
from islands.families.model import Model
from islands.report.figures import Picture, colour, drawn

_STEP = 0.25  # of an input's range
_LONGEST, _SETTLED = 1000, 0.01
_MOST_INPUTS, _CURVE_POINTS = 8, 25


class Responses:
    """Each input that the model reads is varied alone, with the others in the middle of their ranges."""

    def __init__(self, model: Model[Any]) -> None:
        self._model, self._varied = model, model.read_inputs[:_MOST_INPUTS]
        self._middle = dict(zip(model.inputs, model.middles.tolist(), strict=False))
        self._legend = [(name, colour(number)) for number, name in enumerate(self._varied)]
        self._steps: dict[tuple[int, int], Floats] = {}
        if self._varied:
            rest = resting_point(model, np.array(list(self._middle.values())), quietly=True)
            for number, name in enumerate(self._varied):
                for sign in (1, -1):
                    with suppress(DivergenceError):
                        self._steps[number, sign] = self._run(rest, name, sign) - self._run(rest, name, 0)
        self._rests = [
            [
                each
                for u in np.linspace(*model.ranges[name], _CURVE_POINTS)
                for each in equilibria(model, self._middle | {name: u})
            ]
            for name in self._varied
        ]

    def pictures(self, output: str) -> Iterator[Picture]:
        if self._steps:
            yield self._step_figure(output)
        if any(self._rests):
            yield self._static_figure(output)

    def _run(self, rest: Floats, name: str, sign: int) -> Floats:
        model = self._model
        inputs = {each: np.full(_LONGEST, level) for each, level in self._middle.items()}
        inputs[name] += sign * _STEP * np.ptp(model.ranges[name])
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            return np.array(list(model.simulate_from(rest, Record(inputs)).values()))

    def _step_figure(self, output: str) -> Picture:
        curves = {key: changes[self._model.outputs.index(output)] for key, changes in self._steps.items()}
        table = np.array(list(curves.values()))
        moving = np.flatnonzero((np.abs(table - table[:, -1:]) > _SETTLED * np.abs(table).max()).any(axis=0))
        length = min(round(1.2 * max(moving, default=0)) + 5, _LONGEST)

        def draw(axes: Axes) -> None:
            for (number, sign), curve in curves.items():
                times = np.arange(-1, length) * (self._model.sample_time or 1)
                axes.step(times, [0, *curve[:length]], "-" if sign > 0 else "--", where="post", color=colour(number))

        caption = "Steps of a quarter of an input's range from its middle: up (solid) and down (dashed)."
        caption += " Those that diverge are left out." * (len(curves) < 2 * len(self._varied))
        return Picture(
            drawn(draw, "time" if self._model.sample_time else "samples", f"change in {output}"), caption, self._legend
        )

    def _static_figure(self, output: str) -> Picture:
        alone = len(self._varied) == 1

        def draw(axes: Axes) -> None:
            for number, (name, rests) in enumerate(zip(self._varied, self._rests, strict=True)):
                low, high = self._model.ranges[name]
                for unstable, fill in ((False, "full"), (True, "none")):
                    kept = [each for each in rests if (each.stable is False) == unstable]
                    u = np.array([each.inputs[name] for each in kept])
                    x = u if alone else 100 * (u - low) / (high - low)
                    axes.plot(
                        x,
                        [each.outputs[output] for each in kept],
                        "o",
                        color=colour(number),
                        markersize=4,
                        fillstyle=fill,
                    )

        label = self._varied[0] if alone else "input, in % of its range"
        return Picture(
            drawn(draw, label, output), "The static curve. Hollow points are unstable equilibria.", self._legend
        )
