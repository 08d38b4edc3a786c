"""The figures of a model's own behaviour: step responses and the static curve."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from islands.analysis.equilibria import equilibria
from islands.analysis.steps import STEP, StepResponse, step_responses
from islands.core.errors import DivergenceError
from islands.families.model import Model
from islands.report.figures import Picture, colour, drawn, evenly

_MOST_INPUTS, _CURVE_POINTS, _MOST_POINTS = 8, 25, 300


class Responses:
    """Each input that the model reads is varied alone, with the others in the middle of their ranges."""

    def __init__(self, model: Model[Any]) -> None:
        self._model, self._varied = model, model.read_inputs[:_MOST_INPUTS]
        self._middle = dict(zip(model.inputs, model.middles.tolist(), strict=False))
        self._legend = [(name, colour(number)) for number, name in enumerate(self._varied)]
        self._steps: dict[tuple[int, int], dict[str, StepResponse]] = {}
        for number, sign in product(range(len(self._varied)), (1, -1)):
            with suppress(DivergenceError):
                self._steps[number, sign] = step_responses(model, self._varied[number], sign * STEP)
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

    def gain_rows(self, output: str) -> list[list[str]]:
        rows = [["input", "gain, step up", "gain, step down"]]
        for number, name in enumerate(self._varied):
            rows.append([name, *(_gain_text(self._steps.get((number, sign), {}).get(output)) for sign in (1, -1))])
        return rows if self._varied else []

    def _step_figure(self, output: str) -> Picture:
        curves = {key: responses[output] for key, responses in self._steps.items()}

        def draw(axes: Axes) -> None:
            for (number, sign), curve in curves.items():
                rows = evenly(np.arange(len(curve.change) + 1), _MOST_POINTS)
                times = (rows - 1) * (self._model.sample_time or 1)
                change, margin = (np.append(0, each)[rows] for each in (curve.change, curve.margin))
                axes.step(times, change, "-" if sign > 0 else "--", where="post", color=colour(number))
                edges = change - margin, change + margin
                axes.fill_between(times, *edges, step="post", color=colour(number), alpha=0.15, linewidth=0)

        caption = "Steps of a quarter of an input's range from its middle: up (solid) and down (dashed)."
        caption += " The shade is the 90% interval." * any(curve.margin.any() for curve in curves.values())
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


def _gain_text(response: StepResponse | None) -> str:
    if not (response and response.gain):
        return "doesn't settle" if response else "diverges"
    gain, margin = response.gain
    return f"{gain:.4g}" + f" ± {margin:.2g}" * bool(margin)
