"""What `fit`, `resume` and `demo` share: the search's progress, and its result."""

from functools import cache
from pathlib import Path
from typing import Any

from islands.cli.progress import compile_notice, say, search_progress
from islands.families.fit import Fit
from islands.jobs.front_table import by_front, front_members
from islands.jobs.job import Job
from islands.jobs.resumable import identify
from islands.report.folders import write_report
from islands.report.summary import equations_text, error_rows, front_rows, groups_of, table
from islands.runner.loop import Progress


def fit_and_show(job: Job, out: Path) -> None:
    @cache
    def say_what_was_read() -> None:
        """Once the fit has accepted the data, so that a mistake stays one line."""
        for _, record in job.roles:
            if record.note:
                say(f"Read {record.source}: {record.note}")

    with compile_notice():
        with search_progress() as show:

            def on_epoch(output: str, progress: Progress[Any]) -> None:
                say_what_was_read()
                show(output, progress)

            fit = identify(job, out, on_epoch)
        say_what_was_read()
        show_fit(job, fit, out)


def show_fit(job: Job, fit: Fit, out: Path) -> None:
    """A failure on one record is raised only after the others' errors are shown and the report is written."""
    _print_fronts(fit)
    for warning in fit.warnings:
        say(f"warning: {warning}")
    print(f"Model, rounded (`islands export` prints it exactly)\n{equations_text(fit.model)}\n")
    if lines := fit.model.remarks() + fit.notes:
        print(*lines, sep="\n", end="\n\n")
    for heading, figures in fit.tables.items():
        print(f"{heading}\n{table(figures, text_columns=len(figures[0]) - 1)}\n")
    rows, failures = error_rows({"chosen": fit.model} | fit.baselines, groups_of(job.without(fit.bad_cells)))
    print(f"RMSE\n{table(rows, text_columns=len(rows[0]) - 2)}", flush=True)
    say(f"Saved in {out}; see {write_report(out)}")
    if failures:
        raise failures[0]


def _print_fronts(fit: Fit) -> None:
    for group, members in zip(fit.groups, by_front(front_members(fit)).values(), strict=True):
        after = f" after {group.run.generations} generations" if group.run else ""
        print(f"Front for {group.name}{after}, {fit.settings.front_errors}")
        print(table(front_rows(members, fit.settings.family.front)), end="\n\n")
        if group.name in fit.prior_worths:
            print(f"The prior counts as {fit.prior_worths[group.name]:.2g} measured samples.\n")
