"""From a study's runs to its findings. A run that failed, diverged or missed the target counts as the worst."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from islands.core.settings import require_known
from islands.study.measures import MEASURES
from islands.study.results import Row, StudyResult
from islands.study.statistics import SIGNIFICANCE, friedman, holm, median_estimate, paired_test, rate_estimate

Cells = dict[str, dict[str, list[Row]]]
"""Runs by problem and setting."""


@dataclass(frozen=True)
class Summary:
    """The median of a measure, or the rate of a success, with its 95% interval."""

    measure: str
    problem: str
    setting: str
    runs: int
    failed: int
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Comparison:
    """Of two settings on the repeats that both have. Wins and a positive effect favour `setting`."""

    measure: str
    problem: str
    setting: str
    other: str
    pairs: int
    wins: int
    losses: int
    effect: float
    p: float
    adjusted_p: float
    """By Holm's method, over all of the study's comparisons by this measure."""

    @property
    def better(self) -> str | None:
        """None if there is no detectable difference."""
        return None if self.adjusted_p >= SIGNIFICANCE else self.setting if self.effect > 0 else self.other


@dataclass(frozen=True)
class Rank:
    """A setting's mean rank over the problems, where 1 is the best, and Friedman's test of all the ranks."""

    measure: str
    setting: str
    problems: int
    mean_rank: float
    p: float


@dataclass(frozen=True)
class Findings:
    summaries: list[Summary]
    comparisons: list[Comparison]
    ranks: list[Rank]
    mixed: set[str]
    """The measures by which some settings aren't compared, since they mean different things there."""


def analyse(result: StudyResult, measures: Sequence[str] | None = None) -> Findings:
    """The statistics of a study's results: `summaries` of each setting, `comparisons` of pairs, and `ranks`.

    They are by the study's own measures, unless others are named.
    """
    require_known(measures or (), MEASURES, "measure")
    findings = Findings([], [], [], set())
    for measure in measures or result.measures:
        cells = cells_with(result.runs, measure)
        summaries = [_summary(measure, runs) for settings in cells.values() for runs in settings.values()]
        if not all(_alike(measure, list(settings.values())) for settings in cells.values()):
            findings.mixed.add(measure)
        findings.summaries.extend(summaries)
        findings.comparisons.extend(_comparisons(measure, cells, result.baseline))
        findings.ranks.extend(_ranks(measure, cells, summaries))
    return findings


def cells_with(runs: Sequence[Row], measure: str) -> Cells:
    """Those to which the measure applies. One whose every run failed is kept beside those."""
    sign_of_life = "reached_target" if measure.endswith("_to_target") else measure
    cells: Cells = {}
    for run in runs:
        cells.setdefault(run["problem"], {}).setdefault(run["setting"], []).append(run)
    kept: Cells = {}
    for problem, settings in cells.items():
        if measure.startswith(("generations_to_", "evaluations_to_")):
            step = math.lcm(*(group[0]["migration_interval"] for group in settings.values()))
            settings = {name: [_seen_every(step, run, measure) for run in group] for name, group in settings.items()}
        measured = {name for name, group in settings.items() if any(run[sign_of_life] is not None for run in group)}
        if measured:
            kept[problem] = {n: g for n, g in settings.items() if n in measured or all(run["failure"] for run in g)}
    return kept


def _seen_every(step: int, run: Row, measure: str) -> Row:
    """A run is looked at only between epochs, so longer ones would seem slower unless all are read equally often."""
    if run[measure] is None:
        return run
    generation = min(step * math.ceil(run[measure.replace("evaluations", "generations")] / step), run["generations"])
    evaluations = run["evaluations"] // (run["generations"] + 1) * (generation + 1)
    return run | {measure: evaluations if measure.startswith("evaluations") else generation}


def value_of(run: Row, measure: str) -> float:
    worst = math.inf if MEASURES[measure].sign > 0 else 0.0
    return worst if run[measure] is None else float(run[measure])


def _alike(measure: str, groups: Sequence[list[Row]]) -> bool:
    column = MEASURES[measure].shared
    return column is None or len({runs[0][column] for runs in groups}) <= 1


def _summary(measure: str, runs: list[Row]) -> Summary:
    values = [value_of(run, measure) for run in runs]
    is_rate = MEASURES[measure].kind == "success"
    estimate = rate_estimate(int(sum(values)), len(values)) if is_rate else median_estimate(values)
    failed = sum(run["failure"] is not None for run in runs)
    return Summary(measure, runs[0]["problem"], runs[0]["setting"], len(runs), failed, *estimate)


def _comparisons(measure: str, cells: Cells, baseline: str | None) -> list[Comparison]:
    found, rule = [], MEASURES[measure]
    for problem, settings in cells.items():
        values = {
            name: {run["repeat"]: rule.sign * value_of(run, measure) for run in runs} for name, runs in settings.items()
        }
        for pair in combinations(settings, 2):
            other, setting = pair[::-1] if pair[1] == baseline else pair
            alike = _alike(measure, [settings[other], settings[setting]])
            if (
                alike
                and baseline in (None, other)
                and (shared := sorted(values[setting].keys() & values[other].keys()))
            ):
                first, second = ([values[name][repeat] for repeat in shared] for name in (setting, other))
                test = paired_test(first, second, ratios=rule.kind == "error")
                found.append(Comparison(measure, problem, setting, other, len(shared), *test, test.p))
    return [replace(each, adjusted_p=p) for each, p in zip(found, holm([each.p for each in found]), strict=True)]


def _ranks(measure: str, cells: Cells, summaries: list[Summary]) -> list[Rank]:
    """Of the settings that every problem has."""
    values = {(each.problem, each.setting): MEASURES[measure].sign * each.value for each in summaries}
    settings = [name for name in next(iter(cells.values()), ()) if all(name in each for each in cells.values())]
    alike = all(_alike(measure, [each[name] for name in settings]) for each in cells.values())
    if len(cells) < 2 or len(settings) < 2 or not alike:
        return []
    ranks, p = friedman(np.array([[values[problem, name] for name in settings] for problem in cells]))
    return [Rank(measure, name, len(cells), rank, p) for name, rank in zip(settings, ranks, strict=True)]
