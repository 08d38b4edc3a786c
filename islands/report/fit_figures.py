"""The figures of a fit that show its search and its residual."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from islands.analysis.correlations import ResidualTests
from islands.families.family import FrontLayout
from islands.report.figures import GREY, Figure, Picture, colour, evenly, scale_for

_MOST_ISLANDS, _MOST_POINTS, _MOST_TESTS = 32, 300, 8


def front_figure(front: Sequence[Mapping[str, Any]], layout: FrontLayout) -> Picture:
    points, figure = np.array([(row[layout.cost], row[layout.error]) for row in front]), Figure(*layout.labels)
    figure.line(points[:, 0], points[:, 1], colour(0))
    figure.dots(points[:, 0], points[:, 1], colour(0))
    chosen = points[[row["chosen"] for row in front]]
    figure.dots(chosen[:, 0], chosen[:, 1], colour(1), "chosen", size=14, symbol="circle-open")
    figure.y_axis(**scale_for(points[:, 1]))
    return figure.picture("The front. The ring marks the chosen member.")


def correlation_figure(result: ResidualTests, subject: str = "") -> Picture:
    tests, figure = result.worst_first[:_MOST_TESTS], Figure("lag", "correlation / limit")
    figure.band([0, max(len(test.values) for test in tests) - 1], [-1, -1], [1, 1], GREY)
    for number, test in enumerate(tests):
        figure.line(np.arange(len(test.values)), test.values / test.limit, colour(number), test.name)
    caption = f"Correlations over their limits{subject}. Chance alone stays within the grey band 19 times in 20."
    return figure.picture(caption, [(test.name, colour(number)) for number, test in enumerate(tests)])


def convergence_figure(history: pa.Table) -> Picture:
    generations, islands, errors = (history[name].to_numpy() for name in ("generation", "island", "best_error"))
    count, figure = int(islands.max()) + 1, Figure("generation", "least error")
    for island in evenly(np.arange(count), _MOST_ISLANDS).tolist():
        rows = evenly(np.flatnonzero(islands == island), _MOST_POINTS)
        figure.line(generations[rows], errors[rows], colour(island), f"island {island}")
    figure.y_axis(**scale_for(errors))
    legend = [(f"island {island}", colour(island)) for island in range(count)] if count <= 8 else []
    some = f"The least error of {_MOST_ISLANDS} of {count} islands."
    return figure.picture("Each island's least error." if count <= _MOST_ISLANDS else some, legend)


def migration_figure(migrations: pa.Table) -> Picture:
    generations, sources, destinations, errors = (
        migrations[name].to_numpy() for name in ("generation", "source", "destination", "error")
    )
    routes = Counter(zip(sources.tolist(), destinations.tolist(), strict=True))
    rows, figure = evenly(np.arange(len(errors)), 2 * _MOST_POINTS), Figure("generation", "migrant's error")
    figure.dots(generations[rows], errors[rows], [colour(source) for source in sources[rows]], size=4)
    figure.y_axis(**scale_for(errors))
    spelled = ", ".join(f"{a} → {b}" for a, b in sorted(routes)) if len(routes) <= 8 else f"{len(routes):,} routes"
    return figure.picture(
        f"{len(errors):,} migrants travelled along {spelled}. A migrant has the colour of the island that sent it."
    )
