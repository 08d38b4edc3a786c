"""A study's report.html."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import moocore
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from islands.core.arrays import Floats
from islands.families.registry import family_named
from islands.report.figures import INK, Figure, Picture, as_text, colour, evenly, scale_for, short
from islands.report.page import write_page
from islands.report.study_tables import failures, heading, outline, summary_rows, verdicts, write_tables
from islands.study.analysis import Findings, cells_with, value_of
from islands.study.measures import MEASURES
from islands.study.results import Row, StudyResult

_MOST_PROBLEMS, _MOST_TERMS, _MOST_DOTS = 24, 15, 100
_CURVE_POINTS = 120


def write_study_report(result: StudyResult, findings: Findings) -> Path:
    """With the tables as CSV and LaTeX beside it."""
    write_tables(result, findings)
    measures = [
        {"heading": heading(name), "verdicts": verdicts(findings, name), "rows": summary_rows(findings, name)}
        for name in result.measures
    ]
    names = list(dict.fromkeys(run["problem"] for run in result.runs))
    colours = {name: colour(n) for n, name in enumerate(dict.fromkeys(run["setting"] for run in result.runs))}
    problems = []
    for name in names[:_MOST_PROBLEMS]:
        runs = [run for run in result.runs if run["problem"] == name]
        pictures = [*_distributions(runs, result.measures, colours), *_searches(result, runs, colours)]
        problems.append({"name": name, "pictures": pictures, "terms": _term_rows(result, runs)})
    return write_page(
        result.folder,
        "study.html",
        title=result.title,
        outline=outline(result),
        failures=[*failures(result), *_mixed_versions(result)],
        measures=measures,
        problems=problems,
        undrawn=len(names) - len(problems),
    )


def _mixed_versions(result: StudyResult) -> list[str]:
    counts = Counter(run.get("versions") for run in result.runs)
    return [
        f"{count:,} of the runs were made with {versions}." for versions, count in counts.items() if len(counts) > 1
    ]


def _distributions(runs: list[Row], measures: list[str], colours: dict[str, str]) -> Iterator[Picture]:
    for measure in measures:
        for settings in cells_with(runs, measure).values() if MEASURES[measure].kind != "success" else ():
            values = {name: np.array([value_of(run, measure) for run in group]) for name, group in settings.items()}
            yield _distribution(values, measure, colours)


def _distribution(values: dict[str, Floats], measure: str, colours: dict[str, str]) -> Picture:
    label, labels = MEASURES[measure].label, []
    figure = Figure(label, "", heights=[40 * len(values)], **scale_for(np.concatenate(list(values.values()))))
    for place, (name, group) in enumerate(values.items()):
        dots = np.sort(group[np.isfinite(group)])
        labels.append(as_text(short(name)) + f"<br>{len(group) - len(dots)} off the scale" * (len(dots) < len(group)))
        dots = evenly(dots, _MOST_DOTS)
        figure.dots(dots, place + 0.12 * np.sin(2.4 * np.arange(len(dots))), colours[name], name, opacity=0.55)
        figure.line([np.median(group)] * 2, [place - 0.3, place + 0.3], INK, "median")
    figure.y_axis(tickvals=list(range(len(labels))), ticktext=labels, range=[len(labels) - 0.5, -0.5])
    return figure.picture(f"The runs' {label}. A bar marks the median.")


def _searches(result: StudyResult, runs: list[Row], colours: dict[str, str]) -> Iterator[Picture]:
    """One figure for each output and each kind of error or front."""
    problem, counts = runs[0]["problem"], Counter(run["setting"] for run in runs)
    bands: dict[tuple[str, str], dict[str, Floats]] = {}
    surfaces: dict[tuple[str, str], dict[str, list[Floats]]] = {}
    described = {run["setting"]: run for run in runs}
    for name, output, part in _parts(result.table("convergence", problem=problem)):
        bands.setdefault((output, described[name]["objective"]), {})[name] = _band(part, counts[name])
    for name, output, part in _parts(result.table("fronts", problem=problem)):
        surfaces.setdefault((output, described[name]["method"]), {})[name] = _surfaces(part, counts[name])
    yield from (_convergence(output, each, objective, colours) for (output, objective), each in bands.items())
    yield from (_attainment(output, each, method, colours) for (output, method), each in surfaces.items())


def _parts(table: pa.Table) -> Iterator[tuple[str, str, pa.Table]]:
    """For each setting and output."""
    for setting in table["setting"].unique().to_pylist():
        rows = table.filter(pc.equal(table["setting"], setting))
        for output in rows["output"].unique().to_pylist():
            yield setting, output, rows.filter(pc.equal(rows["output"], output))


def _band(table: pa.Table, count: int) -> Floats:
    """Rows of evaluations and of the error's three quartiles. A run that stopped early keeps its last error."""
    repeats, evaluations, errors = (table[name].to_numpy() for name in ("repeat", "evaluations", "error"))
    grid = evenly(np.unique(evaluations), _CURVE_POINTS)
    curves = np.full((count, len(grid)), np.inf)
    for curve, rows in zip(
        curves, np.split(np.arange(len(repeats)), np.flatnonzero(np.diff(repeats)) + 1), strict=False
    ):
        curve[:] = errors[rows][np.searchsorted(evaluations[rows], grid, "right") - 1]
    return np.vstack([grid, np.percentile(curves, [25, 50, 75], axis=0, method="inverted_cdf")])


def _convergence(output: str, bands: dict[str, Floats], objective: str, colours: dict[str, str]) -> Picture:
    figure = Figure("evaluations", f"least {objective}")
    for name, (evaluations, low, median, high) in bands.items():
        figure.band(evaluations, low, high, colours[name], shape="hv")
        figure.line(evaluations, median, colours[name], name, shape="hv")
    figure.y_axis(**scale_for(np.concatenate([each[1:].ravel() for each in bands.values()])))
    caption = f"Convergence for {output}: the median run, and a band that holds the middle half."
    return figure.picture(caption, [(name, colours[name]) for name in bands])


def _surfaces(table: pa.Table, count: int) -> list[Floats]:
    """The points that a quarter, half and three quarters of the runs attain. A run with no front attains none."""
    points = np.column_stack([table[name].to_numpy() for name in ("cost", "error")])
    sets = np.unique(table["repeat"].to_numpy(), return_inverse=True)[1] + 1
    levels = (level * count / sets.max() for level in (25, 50, 75))
    return [moocore.eaf(points, sets=sets, percentiles=[x])[:, :2] if x <= 100 else points[:0] for x in levels]


def _attainment(output: str, surfaces: dict[str, list[Floats]], method: str, colours: dict[str, str]) -> Picture:
    every = np.vstack([points for each in surfaces.values() for points in each])
    figure = Figure(*family_named(method).front.study_labels)
    for name, each in surfaces.items():
        for points, dash in zip(each, ("dot", "solid", "dot"), strict=True):
            if len(points):
                cost, error = points[np.argsort(points[:, 0])].T
                figure.line(
                    [*cost, every[:, 0].max() * 1.05], [*error, error[-1]], colours[name], name, shape="hv", dash=dash
                )
    figure.y_axis(**scale_for(every[:, 1]))
    caption = f"Attainment for {output}: half of the runs reach the solid line, and 25% and 75% the dotted ones."
    return figure.picture(caption, [(name, colours[name]) for name in surfaces])


def _term_rows(result: StudyResult, runs: list[Row]) -> list[list[str]]:
    """The share of each setting's runs that chose each of the commonest terms."""
    counts = Counter(run["setting"] for run in runs)
    table = result.table("terms", problem=runs[0]["problem"])
    chosen = Counter(zip(*(table[name].to_pylist() for name in ("output", "term", "setting")), strict=True))
    totals: Counter[tuple[str, str]] = Counter()
    for (output, term, _), count in chosen.items():
        totals[output, term] += count
    rows = [
        [*term, *(f"{chosen[*term, name] / n:.0%}" for name, n in counts.items())]
        for term, _ in totals.most_common(_MOST_TERMS)
    ]
    return [["output", "term", *counts], *rows]
