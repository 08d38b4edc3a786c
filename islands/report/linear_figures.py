"""The Bode and pole-zero plots of a model's linearisation."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from islands.analysis.linearisation import Linearisation
from islands.analysis.state_space import Matrices, response_at, zeros_of
from islands.report.figures import GREY, Figure, Picture

LOWEST_FREQUENCY, _HIGHEST = 1e-5, 0.4999  # cycles a sample
BELOW_SLOWEST = 30  # how far a frequency axis reaches below the slowest pole
_POINTS = 300
_SHOWN_LAG = 540  # degrees; a dead time's goes on falling
_SHOWN_RADIUS = 2.5


class _Path(NamedTuple):
    name: str
    colour: str
    system: Matrices
    delay: int
    poles: NDArray[Any]


def linear_figures(linear: Linearisation, output: str, colours: Mapping[str, str]) -> list[Picture]:
    """From those of the inputs in `colours` that move this output."""
    paths = []
    for name, colour in colours.items():
        system, (delay,) = linear.between(name, output).without_delays()
        if len(system.a) or system.d.any():
            paths.append(_Path(name, colour, system, int(delay), np.linalg.eigvals(system.a)))
    return [_bode(paths, linear.sample_time), _poles_and_zeros(paths)] if paths else []


def frequency_label(sample_time: float | None) -> str:
    return f"frequency, in cycles per {'unit of time' if sample_time else 'sample'}"


def _bode(paths: list[_Path], sample_time: float | None) -> Picture:
    poles = np.concatenate([path.poles for path in paths]).astype(complex)
    corners = np.abs(np.log(poles[poles != 0])) / (2 * np.pi)
    lowest = max(corners[corners > LOWEST_FREQUENCY].min(initial=0.1) / BELOW_SLOWEST, LOWEST_FREQUENCY / BELOW_SLOWEST)
    peaks = np.abs(np.angle(poles)) / (2 * np.pi)
    cycles = np.union1d(
        np.geomspace(lowest, _HIGHEST, _POINTS), peaks[(peaks > lowest) & (peaks < _HIGHEST)] * (1 + 1e-9)
    )
    figure, phases = (
        Figure(frequency_label(sample_time), "gain, dB", "phase, degrees", heights=[130, 100], type="log", dtick=1),
        [],
    )
    for path in paths:
        response = response_at(path.system, np.exp(2j * np.pi * cycles))[:, 0, 0]
        phases.append(np.degrees(np.unwrap(np.angle(response))) - 360 * cycles * path.delay)
        figure.line(cycles / (sample_time or 1), 20 * np.log10(np.abs(response).clip(1e-300)), path.colour, path.name)
        figure.line(cycles / (sample_time or 1), phases[-1], path.colour, path.name, panel=1)
    top = float(np.max(phases)) + 10
    figure.y_axis(1, range=[max(float(np.min(phases)) - 10, top - _SHOWN_LAG), top], dtick=90)
    caption = "Bode plot for small changes about the middle of the inputs' ranges, with any dead time."
    return figure.picture(caption, [(path.name, path.colour) for path in paths])


def _poles_and_zeros(paths: list[_Path]) -> Picture:
    figure, circle, hidden = (
        Figure("real part", "imaginary part", heights=[274]),
        np.exp(2j * np.pi * np.linspace(0, 1, 121)),
        0,
    )
    figure.line(circle.real, circle.imag, GREY, "unit circle", width=1)
    for path in paths:
        for points, symbol in ((path.poles, "x-thin-open"), (zeros_of(path.system), "circle-open")):
            near = points[np.abs(points) < _SHOWN_RADIUS]
            figure.dots(near.real, near.imag, path.colour, path.name, symbol=symbol, size=9, line={"width": 1.6})
            hidden += len(points) - len(near)
    figure.y_axis(scaleanchor="x")
    caption = "Its poles (crosses) and zeros (rings), without the dead time. Poles within the circle are stable."
    caption += f" {hidden} lie too far out to be shown." * bool(hidden)
    return figure.picture(caption, [(path.name, path.colour) for path in paths])
