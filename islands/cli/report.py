"""`islands report`."""

from pathlib import Path


def report(folder: Path, /) -> None:
    """Build report.html again from the files beside it.

    Parameters
    ----------
    folder
        The folder of a fit or of a study.
    """
    from islands.cli.progress import compile_notice
    from islands.report.folders import write_report

    with compile_notice():
        print(write_report(folder))
