"""The report of any folder of results."""

from os import PathLike
from pathlib import Path

from islands.io.names import JOURNAL_FILE, STUDY_FILE
from islands.study.results import load_study


def write_report(folder: str | PathLike[str]) -> Path:
    """Build report.html in the folder of a fit or of a study, from the files there, and return its path."""
    # Imported here, since a fit needn't wait for the statistics library.
    if Path(folder, STUDY_FILE).exists() or Path(folder, JOURNAL_FILE).exists():
        from islands.report.study_report import write_study_report
        from islands.study.analysis import analyse

        result = load_study(folder)
        return write_study_report(result, analyse(result))
    from islands.report.fit_report import write_fit_report

    return write_fit_report(folder)
