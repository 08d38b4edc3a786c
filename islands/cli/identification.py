"""What `fit` and `demo` share: search, save, and print the result."""

from collections.abc import Sequence
from pathlib import Path

from islands.cli.notices import compile_notice, say, search_progress
from islands.core.errors import DivergenceError, IslandsError
from islands.core.records import Record
from islands.estimators.narx_fit import fit_narx
from islands.estimators.settings import FitSettings
from islands.estimators.storage import save_fit
from islands.io.run_folder import claim_run_folder
from islands.narx.model import NarxModel
from islands.report.summary import equations_text, front_table, table


def identify(
    records: list[Record],
    tests: list[Record],
    inputs: Sequence[str],
    outputs: Sequence[str],
    settings: FitSettings,
    out: Path,
) -> None:
    with compile_notice():
        with claim_run_folder(out) as folder:
            with search_progress() as show:
                fit = fit_narx(records, inputs, outputs, settings, show)
            save_fit(fit, records, folder)
        say(f"Saved in {out}")
        for output, result in fit.outputs.items():
            print(front_table(output, result), end="\n\n")
        print(f"Model, rounded (`islands export` prints it exactly)\n{equations_text(fit.model)}\n")
        for output, result in fit.outputs.items():
            if not result.beats_mean:
                say(f"warning: no model simulates {output!r} better than its mean; check the inputs and their lags")
            if result.front[result.chosen].fragile:
                say(f"warning: the equation for {output!r} leaves only noise, but runs away on larger inputs")
        _print_errors(fit.model, [("training", records), *((f"test {test.source}", [test]) for test in tests)])


def _print_errors(model: NarxModel, groups: list[tuple[str, list[Record]]]) -> None:
    """A failure on one record is raised only after the others' errors are shown."""
    rows, failures = [["data", "output", "one-step", "free run"]], []
    for label, records in groups:
        columns = []
        for steps in (1, None):
            try:
                columns.append([f"{error:.4g}" for error in model.rmse(records, steps).values()])
            except IslandsError as failure:
                columns.append(["diverges" if isinstance(failure, DivergenceError) else "-"] * len(model.outputs))
                failures.append(failure)
        rows += [[label, *cells] for cells in zip(model.outputs, *columns, strict=True)]
    print(f"RMSE\n{table(rows, text_columns=2)}")
    if failures:
        raise failures[0]
