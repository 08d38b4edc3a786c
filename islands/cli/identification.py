"""What `fit`, `resume` and `demo` share: the search's progress, and its result."""

from pathlib import Path
from typing import Any

from islands.cli.notices import compile_notice, say, search_progress
from islands.core.errors import DivergenceError, IslandsError
from islands.core.model import Model
from islands.core.records import Record
from islands.estimators.job import Fit, Job
from islands.estimators.kernel_fit import KernelFit
from islands.estimators.lasting import identify
from islands.estimators.narx_fit import NarxFit
from islands.report.summary import equations_text, front_table, kernel_front_table, table

Groups = list[tuple[str, list[Record]]]
"""Records to score on, each group with its label."""


def fit_and_show(job: Job, out: Path) -> None:
    with compile_notice():
        with search_progress() as show:
            fit = identify(job, out, show)
        show_fit(job, fit, out)


def show_fit(job: Job, fit: Fit, out: Path) -> None:
    say(f"Saved in {out}")
    groups = [("training", list(job.records)), *([("prior", list(job.priors))] if job.priors else [])]
    groups += [(f"test {test.source}", [test]) for test in job.tests]
    if isinstance(fit, NarxFit):
        _print_narx(fit, groups)
    else:
        _print_kernel(fit, groups)


def _print_narx(fit: NarxFit, groups: Groups) -> None:
    for output, result in fit.outputs.items():
        print(front_table(output, result), end="\n\n")
        if not result.beats_mean:
            say(f"warning: no model simulates {output!r} better than its mean; check the inputs and their lags")
        if result.front[result.chosen].fragile:
            say(f"warning: the equation for {output!r} leaves only noise, but runs away on larger inputs")
    if fit.training.simulated.any():
        print(f"The prior counts as {fit.training.prior_worth:.2g} measured samples.\n")
    print(f"Model, rounded (`islands export` prints it exactly)\n{equations_text(fit.model)}\n")
    _print_errors({"": fit.model}, groups)


def _print_kernel(fit: KernelFit, groups: Groups) -> None:
    models: dict[str, Model[Any]] = {}
    left_out = [["model", "output", "one-step"]]
    for output, result in fit.outputs.items():
        print(kernel_front_table(output, result), end="\n\n")
        if result.plan.worth:
            print(f"The prior counts as {result.plan.worth:.2g} measured samples.\n")
        for label, each in result.comparisons.items():
            models[label] = models.get(label, fit.model).with_equation(each.equation)
            left_out.append([label, output, "-" if each.left_out_error is None else f"{each.left_out_error:.4g}"])
    print(f"Model\n{equations_text(fit.model)}\n")
    print(f"RMSE on the measured samples, each left out of the fit in turn\n{table(left_out, text_columns=2)}\n")
    _print_errors(models, groups)


def _print_errors(models: dict[str, Model[Any]], groups: Groups) -> None:
    """A failure on one record is raised only after the others' errors are shown."""
    rows, failures = [["data", "model" * (len(models) > 1), "output", "one-step", "free run"]], []
    for label, records in groups:
        for name, model in models.items():
            columns = []
            for steps in (1, None):
                try:
                    columns.append([f"{error:.4g}" for error in model.rmse(records, steps).values()])
                except IslandsError as failure:
                    columns.append(["diverges" if isinstance(failure, DivergenceError) else "-"] * len(model.outputs))
                    failures.append(failure)
            rows += [[label, name * (len(models) > 1), *cells] for cells in zip(model.outputs, *columns, strict=True)]
    print(f"RMSE\n{table(rows, text_columns=3)}")
    if failures:
        raise failures[0]
