"""A study's findings as tables and in plain words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields
from itertools import groupby
from typing import Any

from islands.core.atomic import write_text
from islands.export.latex_text import tabular
from islands.io.csv_writer import csv_text
from islands.report.summary import table
from islands.study.analysis import Comparison, Findings, Rank, Summary
from islands.study.measures import MEASURES
from islands.study.results import StudyResult
from islands.study.statistics import SIGNIFICANCE

_MOST_FAILURES = 5


def write_tables(result: StudyResult, findings: Findings) -> None:
    """Each as CSV with every digit, and as LaTeX, rounded."""
    kinds: dict[str, tuple[Any, Sequence[Any]]] = {
        "summary": (Summary, findings.summaries),
        "comparisons": (Comparison, findings.comparisons),
        "ranks": (Rank, findings.ranks),
    }
    for name, (kind, entries) in kinds.items():
        rows = [[each.name for each in fields(kind)], *map(astuple, entries)]
        write_text(result.folder / f"{name}.csv", csv_text(rows))
        rounded = [[f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
        write_text(result.folder / f"{name}.tex", tabular(rounded, sum(each.type is str for each in fields(kind))))


def findings_text(result: StudyResult, findings: Findings) -> str:
    parts = [f"{result.title}: {outline(result)}", *failures(result)]
    for measure in result.measures:
        if (rows := summary_rows(findings, measure))[1:]:
            parts += ["", heading(measure), table(rows, text_columns=2), *verdicts(findings, measure)]
    return "\n".join(parts)


def outline(result: StudyResult) -> str:
    failed = sum(run["failure"] is not None for run in result.runs)
    count = (
        f"{len(result.runs):,} of {result.planned:,}" if len(result.runs) < result.planned else f"{result.planned:,}"
    )
    return f"{count} runs, " + (f"of which {failed:,} failed and count as the worst" if failed else "none failed")


def failures(result: StudyResult) -> list[str]:
    counts = Counter((run["problem"], run["setting"], run["failure"]) for run in result.runs if run["failure"])
    return [
        f"{n} of {setting} on {problem}: {cause}" for (problem, setting, cause), n in counts.most_common(_MOST_FAILURES)
    ]


def heading(measure: str) -> str:
    label = MEASURES[measure].label
    return f"{label[0].upper()}{label[1:]} ({'less' if MEASURES[measure].sign > 0 else 'more'} is better)"


def summary_rows(findings: Findings, measure: str) -> list[list[str]]:
    rows = [["problem", "setting", "rate" if MEASURES[measure].kind == "success" else "median", "95% interval", "runs"]]
    for each in findings.summaries:
        if each.measure == measure:
            value, low, high = (spell(measure, figure) for figure in (each.value, each.low, each.high))
            runs = f"{each.runs} ({each.failed} failed)" if each.failed else str(each.runs)
            rows.append(
                [
                    each.problem,
                    each.setting,
                    value,
                    f"{low} to {high}" if each.runs > 1 and each.low > -math.inf else "-",
                    runs,
                ]
            )
    return rows


def spell(measure: str, value: float) -> str:
    kind = MEASURES[measure].kind
    if math.isinf(value):
        return "never" if measure.endswith("_to_target") else "infinite"
    return (
        f"{value:.0%}"
        if kind == "success"
        else f"{value:,.1f}".removesuffix(".0")
        if kind == "count"
        else f"{value:.4g}"
    )


def verdicts(findings: Findings, measure: str) -> list[str]:
    comparisons = [each for each in findings.comparisons if each.measure == measure]
    lines = [line for _, group in groupby(comparisons, lambda each: each.problem) for line in _on_problem(list(group))]
    if measure in findings.mixed:
        lines.append(f"Settings whose {MEASURES[measure].shared}s differ are not compared by this measure.")
    summaries = (each for each in findings.summaries if each.measure == measure and MEASURES[measure].kind == "error")
    if any(each.better for each in comparisons) and any(each.low == each.high < math.inf for each in summaries):
        lines.append("An interval without width means that the seed changes nothing, so the repeats are one result.")
    # Even a clean sweep of n pairs has p = 2 / 2^n.
    if comparisons and len(comparisons) * 2.0 ** (1 - max(each.pairs for each in comparisons)) >= SIGNIFICANCE:
        needed = math.floor(math.log2(2 * len(comparisons) / SIGNIFICANCE)) + 1
        lines.append(f"These are too few repeats to show any difference; that takes {needed} or more.")
    if ranks := sorted((each for each in findings.ranks if each.measure == measure), key=lambda each: each.mean_rank):
        order = ", ".join(f"{each.setting} {each.mean_rank:.2f}" for each in ranks)
        verdict = "they differ" if ranks[0].p < SIGNIFICANCE else "no detectable difference"
        if min(ranks[0].p, len(ranks) ** (1 - ranks[0].problems)) >= SIGNIFICANCE:  # even if one setting won them all
            verdict = "too few problems to tell"
        lines.append(f"Mean ranks over {ranks[0].problems} problems: {order}; {verdict} (p = {ranks[0].p:.2g}).")
    return lines


def _on_problem(comparisons: list[Comparison]) -> Iterator[str]:
    problem, level = comparisons[0].problem, [each for each in comparisons if each.better is None]
    for each in comparisons:
        if each.better is not None:
            worse, won = (each.other, each.wins) if each.better == each.setting else (each.setting, each.losses)
            yield (
                f"On {problem}, {each.better} beats {worse}: better in {won} of {each.pairs} repeats and worse in "
                f"{each.wins + each.losses - won} (effect {abs(each.effect):.2f}, adjusted p = {each.adjusted_p:.2g})."
            )
    if len(level) == 1:
        pair, p = f"{level[0].setting} and {level[0].other}", level[0].adjusted_p
        yield f"On {problem}, no detectable difference between {pair} (adjusted p = {p:.2g})."
    elif level:
        which = "any of the" if len(level) == len(comparisons) else "the other"
        yield f"On {problem}, no detectable difference in {which} {len(level)} comparisons."
