"""The page of `islands compare`."""

from collections.abc import Mapping, Sequence

from islands.analysis.comparison import Replay, Score, failures_in
from islands.report.appraisal import score_rows
from islands.report.fit_figures import correlation_figure
from islands.report.page import page
from islands.report.record_figures import record_figure
from islands.report.summary import equation_parts


def comparison_page(files: Sequence[Mapping[str, Replay]], scores: Sequence[Score]) -> str:
    """Each file has a replay of each model. Models with other sample times get a figure of their own."""
    sections = []
    for replays in files:
        by_rows: dict[int, dict[str, Replay]] = {}
        for label, replay in replays.items():
            by_rows.setdefault(replay.record.rows, {})[label] = replay
        source = next(iter(replays.values())).record.source
        runs = [record_figure(source, group, len(files) * len(by_rows)) for group in by_rows.values()]
        residuals = [
            correlation_figure(tests, f", for {output} by {label}")
            for label, replay in replays.items()
            for output, tests in replay.tests.items()
            if tests.tests
        ]
        sections.append({"name": source, "runs": runs, "residuals": residuals})
    return page(
        "comparison.html",
        warnings=failures_in(files),
        rows=score_rows(scores),
        files=sections,
        models={label: equation_parts(replay.model) for label, replay in files[0].items()},
    )
