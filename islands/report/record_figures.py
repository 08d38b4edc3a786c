"""A whole record against time: its outputs beside models' free runs, its inputs, and the cells that a fit left out."""

from collections.abc import Mapping, Sequence

import numpy as np

from islands.analysis.comparison import Replay
from islands.core.arrays import Floats, Ints
from islands.core.bad_cells import BadCells
from islands.core.records import Record
from islands.core.training import fill_holes
from islands.report.figures import GREY, INK, Figure, Picture, colour, evenly

_VALUES_IN_A_PAGE, _LEAST_POINTS, _MOST_POINTS = 2_000_000, 4000, 100_000
_OUTPUT_HEIGHT, _INPUT_HEIGHT = 220, 60
_MOST_MARKS, _BAD = 2000, "#d7191c"


def record_figure(
    label: str, replays: Mapping[str, Replay], figures: int, given: Record | None = None, cells: Sequence[BadCells] = ()
) -> Picture:
    """The replays share their rows, and the first has its band drawn. The page has so many such `figures`.

    `given` is the record with its bad `cells` still in it.
    """
    first = next(iter(replays.values()))
    signals = {name: signal for replay in replays.values() for name, signal in replay.record.signals.items()}
    outputs = list(dict.fromkeys(name for replay in replays.values() for name in replay.model.outputs))
    inputs = list(dict.fromkeys(n for replay in replays.values() for n in replay.model.inputs if n not in outputs))
    lines = len(inputs) + len(outputs) * (len(replays) + 3)
    points = _Points(first.record, int(np.clip(_VALUES_IN_A_PAGE // (figures * lines), _LEAST_POINTS, _MOST_POINTS)))
    axis, times, are_dates = _times_of(given or first.record)
    heights = [_OUTPUT_HEIGHT // (1 + (len(outputs) > 2))] * len(outputs) + [_INPUT_HEIGHT] * len(inputs)
    figure = Figure(axis, *outputs, *inputs, heights=heights, type="date" if are_dates else "linear")
    figure.layout |= {"hovermode": "x"}
    figure.share_x(times[points.rows], are_dates)
    for panel, name in enumerate(outputs):
        if first.widths is not None and name in first.model.outputs:
            run, width = first.of(name).copy(), first.widths[first.model.outputs.index(name)]
            width = np.where(holes := np.isnan(run), 0.0, width)
            fill_holes(run, holes)
            figure.band(None, points.edge(run - width, np.fmin), points.edge(run + width, np.fmax), colour(0), panel)
        figure.line(None, points.of(signals[name]), INK, "measured", panel, width=0.9)
        if len(alone := _lone_samples(signals[name])) and points.are_all:
            figure.marks(points.places(alone), signals[name][alone], INK, "measured", panel, symbol="circle", size=3)
        for number, (model, replay) in enumerate(replays.items()):
            if name in replay.model.outputs:
                figure.line(None, points.of(replay.of(name)), colour(number), model, panel)
    for panel, name in enumerate(inputs, len(outputs)):
        figure.line(None, points.of(signals[name]), GREY, name, panel, shape="hv" if points.are_all else "linear")
        figure.y_axis(panel, nticks=3)
    for each in cells:
        rows, kept = evenly(np.concatenate([np.arange(*s) for s in each.stretches]), _MOST_MARKS), signals[each.signal]
        # A sentinel at its own value would squeeze the rest into a line.
        values = np.clip((given or first.record).signals[each.signal][rows], np.nanmin(kept), np.nanmax(kept))
        figure.marks(points.places(rows), values, _BAD, each.fault, [*outputs, *inputs].index(each.signal))
    legend = [("measured", INK), *((model, colour(number)) for number, model in enumerate(replays))]
    return figure.picture(_caption(label, first, points), legend + [("left out", _BAD)] * bool(cells), is_wide=True)


def _caption(label: str, replay: Replay, points: "_Points") -> str:
    sentences = [f"Free run on {label}."]
    for place, name in enumerate(replay.model.outputs):
        if replay.widths is not None and (share := replay.band_share(name, replay.misses(name))) is not None:
            of, width = f" of {name}" * (len(replay.model.outputs) > 1), np.nanmedian(replay.widths[place])
            sentences.append(f"The 90% band{of}, typically ±{width:.3g}, holds {share:.0%} of the record.")
    sentences += [f"A line goes through the extremes of each {points.stride:,} rows."] * (not points.are_all)
    return " ".join([*sentences, "Drag to zoom, and double-click to return."])


def _lone_samples(signal: Floats) -> Ints:
    """A line doesn't show one between two gaps."""
    gaps = np.pad(np.isnan(signal), 1, constant_values=True)
    return np.flatnonzero(~gaps[1:-1] & gaps[:-2] & gaps[2:])


def _times_of(record: Record) -> tuple[str, Floats, bool]:
    """The axis' label, each row's place on it, and whether those are dates."""
    rows, timeline = np.arange(record.rows, dtype=np.float64), record.timeline
    if not record.sample_time:
        return "data row", rows + 1, False
    if not (timeline and len(timeline.starts) == len(record.breaks) + 1):
        return "time", rows * record.sample_time, False
    firsts = np.append(0, record.breaks)
    pieces = np.searchsorted(firsts, rows, "right") - 1
    times = np.array(timeline.starts)[pieces] + (rows - firsts[pieces]) * record.sample_time
    if timeline.origin is None:
        return timeline.label, times, False
    return timeline.label, 1e3 * times + np.datetime64(timeline.origin, "ms").astype(np.int64), True


class _Points:
    """Every row of a record. Of a long one, the extremes of each stretch, so that no spike is lost."""

    def __init__(self, record: Record, most: int) -> None:
        self.are_all = record.rows <= most
        self.stride = 1 if self.are_all else -(-2 * record.rows // most)
        self._firsts = np.arange(0, record.rows, self.stride)
        self._breaks = record.breaks if self.are_all else record.breaks[:0]
        if self.are_all:
            self.rows = np.insert(self._firsts, self._breaks, self._breaks - 1)
        else:
            self.rows = (
                np.column_stack([self._firsts, self._firsts + self.stride // 2]).ravel().clip(0, record.rows - 1)
            )

    def of(self, signal: Floats) -> Floats:
        if self.are_all:
            return np.insert(signal, self._breaks, np.nan)
        return np.column_stack([each.reduceat(signal, self._firsts) for each in (np.fmin, np.fmax)]).ravel()

    def edge(self, signal: Floats, outermost: np.ufunc) -> Floats:
        return signal[self.rows] if self.are_all else np.repeat(outermost.reduceat(signal, self._firsts), 2)

    def places(self, rows: Ints) -> list[int]:
        return list(np.searchsorted(self.rows, rows).clip(0, len(self.rows) - 1).tolist())
