"""`islands compare`."""

from pathlib import Path

from islands.cli.destination import check_destination
from islands.cli.reading import Reading
from islands.core.errors import InputError


def compare(
    *models: Path,
    test: tuple[Path, ...],
    out: Path | None = None,
    reading: Reading | None = None,
) -> None:
    """Score saved models on new files.

    Parameters
    ----------
    models
        Each is a model.json, or the folder of a fit.
    test
        A file with the models' inputs and outputs. May be repeated.
    out
        An HTML page to write, with plots.
    """
    if not models:
        raise InputError("no model is given; name one or more after `islands compare`")
    from islands.analysis.comparison import Replay, failures_in, scores_of
    from islands.cli.progress import compile_notice, say
    from islands.core.atomic import write_text
    from islands.jobs.stored_models import load_with_band
    from islands.report.appraisal import score_rows
    from islands.report.comparison_report import comparison_page
    from islands.report.summary import table

    if out:
        check_destination(out, *models, *test)
    with compile_notice():
        loaded, reading = {str(path): load_with_band(path) for path in models}, reading or Reading()
        files = [
            {
                label: Replay(model, reading.record_for(model, path, model.signal_names))
                for label, model in loaded.items()
            }
            for path in test
        ]
        scores = [score for replays in files for score in scores_of(replays)]
        for failure in failures_in(files):
            say(f"warning: {failure}")
        print(table(score_rows(scores), text_columns=4))
        if verdicts := {each.residual.brief: each.residual.verdict for each in scores if each.residual}:
            print("", *(f"{brief}: {verdict}" for brief, verdict in verdicts.items()), sep="\n", flush=True)
        if out:
            write_text(out, comparison_page(files, scores), follow_link=True)
