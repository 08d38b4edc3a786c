"""The figures of a fit that show its search and its data."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes

from islands.analysis.correlations import ResidualTests
from islands.core.arrays import Floats
from islands.families.family import FrontLayout
from islands.report.figures import GREY, Picture, colour, drawn, evenly, scale_for

_SHOWN_ROWS = 1000
_MOST_ISLANDS, _MOST_POINTS, _MOST_TESTS = 32, 300, 8


def front_figure(front: Sequence[Mapping[str, Any]], layout: FrontLayout) -> Picture:
    def draw(axes: Axes) -> None:
        points = np.array([(row[layout.cost], row[layout.error]) for row in front])
        axes.plot(*points.T, ".-", color=colour(0))
        axes.plot(*points[[row["chosen"] for row in front]].T, "o", color=colour(1), markersize=10, fillstyle="none")
        axes.set_yscale(scale_for(points[:, 1]))

    return Picture(drawn(draw, *layout.labels), "The front. The ring marks the chosen member.")


def run_figure(label: str, output: str, measured: Floats, simulated: Floats, band: Floats | None) -> Picture:
    """Of a long record, the stretch with the largest error."""
    misses = np.nan_to_num(measured - simulated) ** 2
    first = _SHOWN_ROWS * int(np.add.reduceat(misses, np.arange(0, len(misses), _SHOWN_ROWS)).argmax())
    first = max(min(first, len(misses) - _SHOWN_ROWS), 0) if len(misses) > 1.2 * _SHOWN_ROWS else 0
    rows = np.arange(first, min(first + round(1.2 * _SHOWN_ROWS), len(misses)))

    def draw(axes: Axes) -> None:
        if band is not None:
            edges = (simulated - band)[rows], (simulated + band)[rows]
            axes.fill_between(rows + 1, *edges, color=colour(0), alpha=0.2, linewidth=0)
        axes.plot(rows + 1, measured[rows], color=colour(1), linewidth=0.8)
        axes.plot(rows + 1, simulated[rows], color=colour(0), linewidth=1.0)

    caption = f"Free run on {label}" + ", where its error is largest" * (len(rows) < len(misses))
    if band is not None:
        inside = np.mean((misses <= band**2)[~np.isnan(measured - simulated + band)])
        caption += f". The 90% band, typically ±{np.nanmedian(band):.3g}, holds {inside:.0%} of the record"
    return Picture(drawn(draw, "data row", output), caption + ".", [("measured", colour(1)), ("simulated", colour(0))])


def correlation_figure(result: ResidualTests) -> Picture:
    tests = sorted(result.tests, key=lambda test: -test.largest / test.limit)[:_MOST_TESTS]

    def draw(axes: Axes) -> None:
        axes.axhspan(-1, 1, color=GREY, alpha=0.18, linewidth=0)
        for number, test in enumerate(tests):
            axes.plot(test.values / test.limit, color=colour(number))
        axes.locator_params(axis="x", integer=True)

    caption = "Correlations over their limits. Chance alone stays within the grey band 19 times in 20."
    return Picture(
        drawn(draw, "lag", "correlation / limit"), caption, [(t.name, colour(n)) for n, t in enumerate(tests)]
    )


def convergence_figure(history: pa.Table) -> Picture:
    generations, islands, errors = (history[name].to_numpy() for name in ("generation", "island", "best_error"))
    count = int(islands.max()) + 1

    def draw(axes: Axes) -> None:
        for island in evenly(np.arange(count), _MOST_ISLANDS):
            rows = evenly(np.flatnonzero(islands == island), _MOST_POINTS)
            axes.plot(generations[rows], errors[rows], ".-" if len(rows) < 4 else "-", color=colour(island))
        axes.set_yscale(scale_for(errors))

    legend = [(f"island {island}", colour(island)) for island in range(count)] if count <= 8 else []
    caption = (
        "Each island's least error."
        if count <= _MOST_ISLANDS
        else f"The least error of {_MOST_ISLANDS} of {count} islands."
    )
    return Picture(drawn(draw, "generation", "least error"), caption, legend)


def migration_figure(migrations: pa.Table) -> Picture:
    generations, sources, destinations, errors = (
        migrations[name].to_numpy() for name in ("generation", "source", "destination", "error")
    )
    routes = Counter(zip(sources.tolist(), destinations.tolist(), strict=True))

    def draw(axes: Axes) -> None:
        rows = evenly(np.arange(len(errors)), 2 * _MOST_POINTS)
        axes.scatter(
            generations[rows], errors[rows], s=12, c=[colour(source) for source in sources[rows]], linewidths=0
        )
        axes.locator_params(axis="x", integer=True)
        axes.set_yscale(scale_for(errors))

    spelled = ", ".join(f"{a} → {b}" for a, b in sorted(routes)) if len(routes) <= 8 else f"{len(routes):,} routes"
    caption = (
        f"{len(errors):,} migrants travelled along {spelled}. A migrant has the colour of the island that sent it."
    )
    return Picture(drawn(draw, "generation", "migrant's error"), caption)
