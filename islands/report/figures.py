"""Figures in one style, as the descriptions that Plotly draws in the reader's browser."""

import base64
import html
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
GREY, INK = "#8a8f98", "#1c2128"

_WIDE = 8  # a ratio of values beyond which a linear axis hides the small ones
_FINE = 1e-4  # values that differ by less than this share of their size need double precision
_HEIGHT, _MARGIN, _TITLE = 230, 55, 22  # pixels
_AXIS = {"automargin": True, "showline": True, "linecolor": GREY, "gridcolor": "#eef0f3", "zeroline": False}
_AXIS |= {"exponentformat": "e"}


@dataclass(frozen=True)
class Picture:
    plot: dict[str, Any]
    caption: str
    legend: Sequence[tuple[str, str]] = ()
    """Names with their colours. It is set in HTML, which wraps on a narrow screen."""
    is_wide: bool = False


class Figure:
    """Panels above each other that share an x axis. Any further `options` of a method are Plotly's own."""

    def __init__(self, x: str, *panels: str, heights: Sequence[int] = (), **x_options: Any) -> None:
        heights, is_stacked = heights or [_HEIGHT] * len(panels), len(panels) > 1
        total, below = sum(heights) + _TITLE * len(panels) * is_stacked, 0
        self._traces: list[dict[str, Any]] = []
        self._shared: dict[str, Any] = {}
        self.layout: dict[str, Any] = {"height": total + _MARGIN, "annotations": []}
        self.layout["xaxis"] = _AXIS | {"title": _title(x, 60), "anchor": _y(len(panels) - 1), **x_options}
        for place in reversed(range(len(panels))):
            top = (below + heights[place]) / total
            self.layout[f"yaxis{_y(place)[1:]}"] = _AXIS | {"domain": [below / total, top]}
            if is_stacked:
                corner = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "xanchor": "left", "yanchor": "bottom"}
                self.layout["annotations"].append(
                    corner | {"text": as_text(short(panels[place], 50)), "showarrow": False}
                )
            else:
                self.y_axis(title=_title(panels[0], 40))
            below += heights[place] + _TITLE

    def y_axis(self, panel: int = 0, **options: Any) -> None:
        self.layout[f"yaxis{_y(panel)[1:]}"].update(options)

    def share_x(self, values: ArrayLike, are_dates: bool) -> None:
        """For all that is drawn without an x of its own. Dates are milliseconds since 1970."""
        self._shared = {"x": _encoded(np.asarray(values, "<f8")), "are_dates": are_dates}

    def line(self, x: ArrayLike | None, y: ArrayLike, colour: str, name: str = "", panel: int = 0, **line: Any) -> None:
        self._add(x, y, name, panel, mode="lines", line={"color": colour, "width": 1.4, **line})

    def dots(self, x: ArrayLike, y: ArrayLike, colour: Any, name: str = "", panel: int = 0, **marker: Any) -> None:
        self._add(x, y, name, panel, mode="markers", marker={"color": colour, "size": 6, **marker})

    def marks(self, places: list[int], y: ArrayLike, colour: str, name: str, panel: int, **marker: Any) -> None:
        """Crosses at some places of the shared x."""
        marker = {"color": colour, "symbol": "x", "size": 8, **marker}
        self._add(None, y, name, panel, mode="markers", marker=marker, places=places)

    def band(
        self, x: ArrayLike | None, low: ArrayLike, high: ArrayLike, colour: str, panel: int = 0, **line: Any
    ) -> None:
        edge = {"mode": "lines", "line": {"width": 0, **line}, "hoverinfo": "skip"}
        self._add(x, low, "", panel, **edge)
        self._add(x, high, "", panel, **edge, fill="tonexty", fillcolor=colour + "30")

    def picture(self, caption: str, legend: Sequence[tuple[str, str]] = (), is_wide: bool = False) -> Picture:
        return Picture({"data": self._traces, "layout": self.layout, **self._shared}, caption, legend, is_wide)

    def _add(self, x: ArrayLike | None, y: ArrayLike, name: str, panel: int, **options: Any) -> None:
        trace = {"type": "scatter", "y": _packed(y), "yaxis": _y(panel), "name": as_text(short(name)), **options}
        self._traces.append(trace if x is None else trace | {"x": _packed(x)})


def evenly(values: NDArray[Any], most: int) -> NDArray[Any]:
    """At most so many, with the first and the last."""
    return np.asarray(values[np.linspace(0, len(values) - 1, min(len(values), most)).round().astype(int)])


def scale_for(values: NDArray[Any]) -> dict[str, Any]:
    """The options of an axis that is logarithmic if they need it."""
    finite = values[np.isfinite(values)]
    if not (len(finite) and 0 < _WIDE * finite.min() < finite.max()):
        return {"type": "linear"}
    return {"type": "log", "dtick": "D2" if finite.max() < 100 * finite.min() else None, "minorloglabels": "complete"}


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def short(name: str, length: int = 28) -> str:
    return name if len(name) <= length else name[: length // 2 - 1] + "…" + name[-length // 2 :]


def as_text(text: str) -> str:
    """Plotly reads tags in a label."""
    return html.escape(text, quote=False)


def _title(text: str, length: int) -> dict[str, Any]:
    return {"text": as_text(short(text, length)), "standoff": 6, "font": {"size": 12}}


def _y(panel: int) -> str:
    return f"y{panel + 1}" if panel else "y"


def _packed(values: ArrayLike) -> dict[str, str]:
    array = np.asarray(values, np.float64)
    finite = array[np.isfinite(array)]
    size = np.abs(finite).max(initial=0)
    kind = "f4" if len(finite) and size < 1e30 and np.ptp(finite) >= _FINE * size > 1e-30 else "f8"
    return {"dtype": kind, "bdata": _encoded(np.where(np.isfinite(array), array, np.nan).astype(f"<{kind}"))}


def _encoded(array: NDArray[Any]) -> str:
    return base64.b64encode(array.tobytes()).decode()
