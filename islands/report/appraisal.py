"""A model's process summary and its fit in percent, as tables for the terminal and the report."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from islands.analysis.comparison import Score, accuracies
from islands.analysis.process import Channel, channels_of
from islands.analysis.steps import Steps
from islands.core.errors import InputError
from islands.families.model import Model
from islands.report.summary import Groups

Rows = list[list[str]]
_CONSTANT = 0.005  # of a gain


class Appraisal:
    """Each part is worked out once, for both. `linear` is the best linear model, if one was looked for."""

    def __init__(self, model: Model[Any], linear: Model[Any] | None, groups: Groups) -> None:
        self.steps, self._model, self._linear, self._groups = Steps(model), model, linear, groups

    @property
    def process_heading(self) -> str:
        unit = (
            f"in the data's unit, of which a sample is {self._model.sample_time:g}"
            if self._model.sample_time
            else "in samples"
        )
        return f"About the middle of the inputs' ranges; times are {unit}"

    @cached_property
    def process_rows(self) -> Rows:
        """There are none if it reads no input."""
        rows = [[each.input, each.output, *_cells(each)] for each in channels_of(self.steps)]
        return [["input", "output", "gain", "over the range", "dead time", "dynamics"], *rows] if rows else []

    @cached_property
    def fit_rows(self) -> Rows:
        models = [self._model, *[self._linear] * bool(self._linear)]
        rows = [["data", "output", "chosen", *["best linear", "its RMSE"] * bool(self._linear)]]
        for label, records in self._groups:
            try:
                figures = accuracies([each for each in models if each], records)
            except InputError:  # the table of errors names the cause
                continue
            for output, found in figures.items():
                rows.append([label, output, *(percent(fit) for fit, _ in found), *(_error(e) for _, e in found[1:])])
        return rows if rows[1:] else []


def score_rows(scores: Sequence[Score]) -> Rows:
    rows = [["data", "output", "model", "residual", "fit", "RMSE", "in the band"]]
    places = {pair: place for place, pair in enumerate(dict.fromkeys((each.record, each.output) for each in scores))}
    for each in sorted(scores, key=lambda each: places[each.record, each.output]):
        verdict = each.residual.brief if each.residual else "-"
        share = "-" if each.band_share is None else f"{each.band_share:.0%}"
        rows.append(
            [each.record, each.output, each.model, verdict, percent(each.fit_percent), _error(each.rmse), share]
        )
    return rows


def percent(fit: float) -> str:
    return f"{fit:.{2 if fit > 99 else 1}f}%" if math.isfinite(fit) else "-"


def _error(error: float) -> str:
    return f"{error:.4g}" if math.isfinite(error) else "diverges"


def _cells(channel: Channel) -> list[str]:
    delay = "-" if channel.dead_time is None else _rounded(channel.dead_time)
    if channel.doubling_time is not None:
        return ["unstable", "-", delay, f"doubles in {_rounded(channel.doubling_time)}"]
    if channel.dead_time is None:
        return ["diverges" if channel.gain is None else "0", _gain_range(channel), "-", "-"]
    gain = "doesn't settle" if channel.gain is None else f"{channel.gain:.4g}"
    gain += " per unit of time" if channel.integrates else f" ± {channel.gain_margin:.2g}" * bool(channel.gain_margin)
    lags = ", ".join(map(_rounded, channel.time_constants))
    parts = ["integrates"] * channel.integrates + [f"time constant{'s' * (', ' in lags)} {lags}"] * bool(lags)
    parts += [
        f"resonance of period {_rounded(period)}, damping {damping:.2g}" for period, damping in channel.resonances
    ]
    return [gain, _gain_range(channel), delay, "; ".join(parts) or "static"]


def _gain_range(channel: Channel) -> str:
    if not channel.gain_range:
        return "-"
    low, high = channel.gain_range
    return "the same" if high - low <= _CONSTANT * max(abs(low), abs(high)) else f"{low:.3g} to {high:.3g}"


def _rounded(time: float) -> str:
    return f"{time:.3g}" if time < 1000 else f"{time:.0f}"
