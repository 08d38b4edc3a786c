"""`islands study`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from islands.cli.flags import PlacementFlags, given
from islands.core.errors import InputError, IslandsError
from islands.core.settings import require_known
from islands.runner.settings import Placement


def study(
    file: Path,
    /,
    *,
    out: Path | None = None,
    data: Path | None = None,
    dry_run: Annotated[bool, Parameter(negative=())] = False,
    problem: str | None = None,
    setting: str | None = None,
    repeat: int | None = None,
    placement: Annotated[PlacementFlags | None, Parameter(name="*")] = None,
) -> None:
    """Compare settings by repeated runs. Given again, it runs only what is missing.

    Parameters
    ----------
    file
        The study, in TOML.
    out
        A new folder for the results, or this study's own.
    data
        The folder that the study's data paths start from. Default: that of the study file.
    dry_run
        List the runs and start none.
    problem
        Run only this problem.
    setting
        Run only this setting.
    repeat
        Run only this repeat, counted from 0.
    """
    from islands.cli.progress import compile_notice, say, study_progress
    from islands.study.running import run_study
    from islands.study.study_file import read_study

    design = read_study(file, data)
    require_known([problem] if problem is not None else [], design.problems, "problem")
    require_known(
        [setting] if setting is not None else [], dict.fromkeys(name for _, name in design.cells), "named setting"
    )
    if repeat is not None and not 0 <= repeat < design.repeats:
        raise InputError(f"there is no repeat {repeat}; give 0 to {design.repeats - 1}")
    wanted = problem, setting, repeat
    runs = [run for run in design.runs() if all(each in (None, own) for each, own in zip(wanted, run, strict=True))]
    if dry_run:
        for run in runs:
            print(f"{run.setting} on {run.problem}, repeat {run.repeat}, seed {design.search_seed(run)}")
        print(f"{len(runs):,} runs")
        return
    if out is None:
        raise InputError("give --out, a folder for the results, or --dry-run")
    with compile_notice(), study_progress() as show:
        result = run_study(design, out, **dict(Placement(**given(placement))), only=runs, on_progress=show)
    # Imported once Ray has gone, so that their memory doesn't add up.
    from islands.report.study_report import write_study_report
    from islands.report.study_tables import findings_text
    from islands.study.analysis import analyse

    findings = analyse(result)
    print(findings_text(result, findings))
    say(f"Saved in {out}; see {write_study_report(result, findings)}")
    if all(run["failure"] for run in result.runs):
        raise IslandsError(f"every run failed; the first with: {result.runs[0]['failure']}")
