"""What `fit`, `resume`, `refit` and `demo` share: the search's progress, and its result."""

from functools import cache
from pathlib import Path
from typing import Any

from islands.cli.progress import compile_notice, say, search_progress
from islands.families.fit import Fit
from islands.families.model import Model
from islands.jobs.front_table import by_front, front_members
from islands.jobs.job import Job
from islands.jobs.resumable import identify
from islands.report.appraisal import Appraisal
from islands.report.fit_report import write_fit_report
from islands.report.summary import Groups, change_rows, equations_text, error_rows, front_rows, groups_of, table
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
    _print_fronts(fit)
    _print_model(fit.model, fit.warnings, fit.notes)
    for heading, figures in fit.tables.items():
        print(f"{heading}\n{table(figures, text_columns=len(figures[0]) - 1)}\n")
    groups = groups_of(job.without(fit.bad_cells))
    _conclude(Appraisal(fit.model, fit.linear, groups), {"chosen": fit.model} | fit.baselines, groups, out)


def show_refit(old: Model[Any], new: Model[Any], job: Job, warnings: list[str], out: Path) -> None:
    _print_model(new, warnings, [])
    if (changes := change_rows(old, new))[1:]:
        print(f"What changed\n{table(changes, text_columns=1)}\n")
    if before := Appraisal(old, None, []).process_rows:
        print(f"Process before the refit\n{table(before, text_columns=len(before[0]))}\n")
    _conclude(Appraisal(new, None, groups_of(job)), {"after": new, "before": old}, groups_of(job), out)


def _print_model(model: Model[Any], warnings: list[str], notes: list[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")
    print(f"Model, rounded (`islands export` prints it exactly)\n{equations_text(model)}\n", flush=True)
    if lines := model.remarks() + notes:
        print(*lines, sep="\n", end="\n\n")


def _conclude(appraisal: Appraisal, models: dict[str, Model[Any]], groups: Groups, out: Path) -> None:
    """A failure on one record is raised only after the others' errors are shown and the report is written."""
    if process := appraisal.process_rows:
        print(f"Process. {appraisal.process_heading}\n{table(process, text_columns=len(process[0]))}\n")
    if appraisal.fit_rows:
        print(f"Fit of the free run\n{table(appraisal.fit_rows, text_columns=2)}\n")
    rows, failures = error_rows(models, groups)
    print(f"RMSE\n{table(rows, text_columns=len(rows[0]) - 2)}", flush=True)
    say(f"Saved in {out}; see {write_fit_report(out, appraisal)}")
    if failures:
        raise failures[0]


def _print_fronts(fit: Fit) -> None:
    for group, members in zip(fit.groups, by_front(front_members(fit)).values(), strict=True):
        after = f" after {group.run.generations} generations" if group.run else ""
        print(f"Front for {group.name}{after}, {fit.settings.front_errors}")
        print(table(front_rows(members, fit.settings.family.front)), end="\n\n")
        if group.name in fit.prior_worths:
            print(f"The prior counts as {fit.prior_worths[group.name]:.2g} measured samples.\n")
