"""What `fit`, `resume` and `demo` share: the search's progress, and its result."""

from functools import cache
from pathlib import Path
from typing import Any

from islands.cli.progress import compile_notice, say, search_progress
from islands.core.model import Model
from islands.estimators.front_table import front_members
from islands.estimators.job import Fit, Job
from islands.estimators.kernel_fit import KernelFit
from islands.estimators.lasting import identify
from islands.estimators.narx_fit import NarxFit
from islands.report.folders import write_report
from islands.report.summary import equations_text, error_rows, front_rows, groups_of, table
from islands.runner.loop import Progress

_LOSS_NAMES = {"squared": "RMSE", "absolute": "mean absolute error", "worst": "worst error"}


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
    models = _print_narx(fit) if isinstance(fit, NarxFit) else _print_kernel(fit)
    rows, failures = error_rows(models, groups_of(job))
    print(f"RMSE\n{table(rows, text_columns=len(rows[0]) - 2)}", flush=True)
    say(f"Saved in {out}; see {write_report(out)}")
    if failures:
        raise failures[0]


def _front_table(fit: Fit, output: str) -> str:
    return table(front_rows([member for member in front_members(fit) if member["output"] == output]))


def _print_narx(fit: NarxFit) -> dict[str, Model[Any]]:
    for output, result in fit.outputs.items():
        print(f"Front for {output} after {result.run.generations} generations, RMSE on the training data")
        print(_front_table(fit, output), end="\n\n")
    for warning in fit.warnings:
        say(f"warning: {warning}")
    if fit.training.simulated.any():
        print(f"The prior counts as {fit.training.prior_worth:.2g} measured samples.\n")
    print(f"Model, rounded (`islands export` prints it exactly)\n{equations_text(fit.model)}\n")
    return {"": fit.model}


def _print_kernel(fit: KernelFit) -> dict[str, Model[Any]]:
    """Returns the chosen model and those that it is compared with."""
    left_out = [["model", "output", "one-step"]]
    for output, result in fit.outputs.items():
        print(f"Front for {output}, one-step {_LOSS_NAMES[fit.settings.loss]} on the training samples")
        print(_front_table(fit, output), end="\n\n")
        if result.plan.worth:
            print(f"The prior counts as {result.plan.worth:.2g} measured samples.\n")
        for label, each in result.comparisons.items():
            left_out.append([label, output, "-" if each.left_out_error is None else f"{each.left_out_error:.4g}"])
    print(f"Model\n{equations_text(fit.model)}\n")
    print(f"RMSE on the measured samples, each left out of the fit in turn\n{table(left_out, text_columns=2)}\n")
    return dict(fit.compared)
