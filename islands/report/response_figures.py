"""The figures of a model's own behaviour: step responses, the static curve, and its linearisation."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import numpy as np

from islands.analysis.equilibria import equilibria
from islands.analysis.linearisation import Linearisation, linearised_at
from islands.analysis.steps import STEP, StepResponse, Steps
from islands.core.errors import InputError
from islands.report.figures import Figure, Picture, colour, evenly
from islands.report.linear_figures import linear_figures

_MOST_INPUTS, _CURVE_POINTS, _MOST_POINTS = 8, 25, 2000


class Responses:
    """Each input that the model reads is varied alone, with the others in the middle of their ranges."""

    def __init__(self, steps: Steps) -> None:
        self._model = model = steps.model
        self._varied, middle = (
            model.read_inputs[:_MOST_INPUTS],
            dict(zip(model.inputs, model.middles.tolist(), strict=False)),
        )
        self._legend = [(name, colour(number)) for number, name in enumerate(self._varied)]
        self._steps = {
            (number, sign): found
            for number, sign in product(range(len(self._varied)), (1, -1))
            if (found := steps.unless_diverging(self._varied[number], sign * STEP))
        }
        self._rests = [
            [
                each
                for u in np.linspace(*model.ranges[name], _CURVE_POINTS)
                for each in equilibria(model, middle | {name: u})
            ]
            for name in self._varied
        ]
        self.linear: Linearisation | None = None
        with suppress(InputError):
            self.linear = linearised_at(model, steps.rest)

    def pictures(self, output: str) -> Iterator[Picture]:
        if self._steps:
            yield self._step_figure(output)
        if any(self._rests):
            yield self._static_figure(output)
        if self.linear:
            yield from linear_figures(self.linear, output, dict(self._legend))

    def gain_rows(self, output: str) -> list[list[str]]:
        rows = [["input", "gain, step up", "gain, step down"]]
        for number, name in enumerate(self._varied):
            rows.append([name, *(_gain_text(self._steps.get((number, sign), {}).get(output)) for sign in (1, -1))])
        return rows if self._varied else []

    def _step_figure(self, output: str) -> Picture:
        curves = {key: responses[output] for key, responses in self._steps.items()}
        figure = Figure("time" if self._model.sample_time else "samples", f"change in {output}")
        longest = max(len(curve.change) for curve in curves.values())
        for (number, sign), curve in curves.items():
            rows = np.append(evenly(np.arange(len(curve.change) + 1), _MOST_POINTS), [longest] * curve.settles)
            times, places = (rows - 1) * (self._model.sample_time or 1), rows.astype(int).clip(0, len(curve.change))
            change, margin = (np.append(0, each)[places] for each in (curve.change, curve.margin))
            figure.band(times, change - margin, change + margin, colour(number), shape="hv")
            figure.line(
                times, change, colour(number), self._varied[number], shape="hv", dash="solid" if sign > 0 else "dash"
            )
        caption = "Steps of a quarter of an input's range from its middle: up (solid) and down (dashed)."
        caption += " The shade is the 90% interval." * any(curve.margin.any() for curve in curves.values())
        caption += " Those that diverge are left out." * (len(curves) < 2 * len(self._varied))
        return figure.picture(caption, self._legend)

    def _static_figure(self, output: str) -> Picture:
        is_alone = len(self._varied) == 1
        figure = Figure(self._varied[0] if is_alone else "input, in % of its range", output)
        for number, (name, rests) in enumerate(zip(self._varied, self._rests, strict=True)):
            low, high = self._model.ranges[name]
            u = np.array([each.inputs[name] for each in rests])
            symbols = ["circle-open" if each.stable is False else "circle" for each in rests]
            x = u if is_alone else 100 * (u - low) / (high - low or 1)
            figure.dots(x, [each.outputs[output] for each in rests], colour(number), name, symbol=symbols)
        return figure.picture("The static curve. Hollow points are unstable equilibria.", self._legend)


def _gain_text(response: StepResponse | None) -> str:
    if not (response and response.gain):
        return "doesn't settle" if response else "diverges"
    gain, margin = response.gain
    return f"{gain:.4g}" + f" ± {margin:.2g}" * bool(margin)
