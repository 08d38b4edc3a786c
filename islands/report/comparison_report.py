"""The page of `islands compare`."""

from collections.abc import Mapping, Sequence

from islands.analysis.comparison import Score, Trial
from islands.report.appraisal import score_rows
from islands.report.fit_figures import correlation_figure
from islands.report.page import page
from islands.report.record_figures import record_figure
from islands.report.summary import equation_parts


def comparison_page(files: Sequence[Mapping[str, Trial]], scores: Sequence[Score]) -> str:
    """Each file has a trial of each model. Models with other sample times get a figure of their own."""
    sections = []
    for trials in files:
        by_rows: dict[int, dict[str, Trial]] = {}
        for label, trial in trials.items():
            by_rows.setdefault(trial.record.rows, {})[label] = trial
        source = next(iter(trials.values())).record.source
        runs = [record_figure(source, group, len(files) * len(by_rows)) for group in by_rows.values()]
        residuals = [
            correlation_figure(tests, f", for {output} by {label}")
            for label, trial in trials.items()
            for output, tests in trial.tests.items()
            if tests.tests
        ]
        sections.append({"name": source, "runs": runs, "residuals": residuals})
    return page(
        "comparison.html",
        warnings=[f"{label}: {trial.failure}" for trials in files for label, trial in trials.items() if trial.failure],
        rows=score_rows(scores),
        files=sections,
        models={label: equation_parts(trial.model) for label, trial in files[0].items()},
    )
