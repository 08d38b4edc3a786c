"""Figures as inline SVG, in one style."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, StrMethodFormatter
from numpy.typing import NDArray

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
GREY = "#8a8f98"

_STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.formatter.useoffset": False,
    "font.size": 9.5,
    "lines.linewidth": 1.3,
    "svg.fonttype": "none",
    "svg.hashsalt": "islands",  # equal figures give equal bytes
    "text.parse_math": False,  # a dollar sign in a user's name stays one
}
_WIDE = 8  # a ratio of values beyond which a linear axis hides the small ones
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


@dataclass(frozen=True)
class Picture:
    svg: Markup
    caption: str
    legend: Sequence[tuple[str, str]] = ()
    """Names with their colours. It is set in HTML, which wraps on a narrow screen."""


def evenly(values: NDArray[Any], most: int) -> NDArray[Any]:
    """At most so many, with the first and the last."""
    return np.asarray(values[np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)])


def scale_for(values: NDArray[Any]) -> str:
    finite = values[np.isfinite(values)]
    return "log" if len(finite) and 0 < _WIDE * finite.min() < finite.max() else "linear"


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def drawn(draw: Callable[[Axes], object], x: str, y: str, height: float = 3.0) -> Markup:
    # The browser sets the text, so a glyph that Matplotlib's font lacks does no harm.
    with matplotlib.rc_context(), warnings.catch_warnings(action="ignore", category=UserWarning):
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        figure, text = Figure(figsize=(5.0, height), layout="constrained"), io.StringIO()
        axes = figure.subplots()
        draw(axes)
        axes.set(xlabel=short(x, 60), ylabel=short(y, 45))
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                axis.set_major_formatter(StrMethodFormatter("{x:g}"))
                axis.set_minor_formatter(_PlainMinor(minor_thresholds=(1, 0.4)))
        figure.savefig(text, format="svg", metadata=_NO_METADATA)
    svg = text.getvalue()
    return Markup(svg[svg.index("<svg") :])


def short(name: str, length: int = 28) -> str:
    return name if len(name) <= length else name[: length // 2 - 1] + "…" + name[-length // 2 :]


class _PlainMinor(LogFormatter):
    """The usual choice of minor labels, which would otherwise be set as mathematics."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}" if super().__call__(x, pos) else ""
