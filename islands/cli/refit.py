"""`islands refit`."""

from pathlib import Path

from islands.cli.reading import Reading
from islands.core.errors import InputError


def refit(
    model: Path,
    /,
    *train: Path,
    out: Path,
    test: tuple[Path, ...] = (),
    keep_cells: bool = False,
    reading: Reading | None = None,
) -> None:
    """Fit a saved model's structure to new data, without a search, and show what changed.

    Parameters
    ----------
    model
        A model.json, or the folder of a fit.
    train
        Data files, each a separate record of the plant.
    out
        A new or empty folder for the new model and its report.
    test
        A file to score both models on. It chooses nothing. May be repeated.
    keep_cells
        Fit to every cell as it is. Otherwise sentinels, spikes and frozen stretches are left out, and named.
    """
    if not train:
        raise InputError("no training file is given; name one or more after the model")
    from islands.cli.identification import show_refit
    from islands.cli.progress import compile_notice
    from islands.families.model_file import load_model
    from islands.families.settings import FitSettings
    from islands.jobs.job import Job
    from islands.jobs.refit import refit_into

    old, reading = load_model(model), reading or Reading()
    records, tests = ([reading.record_for(old, path, old.signal_names) for path in paths] for paths in (train, test))
    settings, files = FitSettings(method=old.method, keep_cells=keep_cells), {str(path): path for path in train}
    job = Job(records, old.inputs, old.outputs, settings, (), tests, files)
    with compile_notice():
        new, cells, warnings = refit_into(out, old, str(model), job)
        show_refit(old, new, job.without(cells), warnings, out)
