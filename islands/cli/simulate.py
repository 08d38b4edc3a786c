"""`islands simulate`."""

from pathlib import Path

from islands.cli.destination import check_destination
from islands.cli.reading import Reading
from islands.core.errors import InputError


def simulate(
    model: Path,
    data: Path,
    /,
    *,
    out: Path,
    init: int | None = None,
    band: float | None = None,
    reading: Reading | None = None,
) -> None:
    """Run a model free on a file's inputs.

    Parameters
    ----------
    model
        A model.json, or the folder of a fit.
    data
        A file with the model's inputs, and its outputs in the start rows.
    out
        The CSV file to write.
    init
        Estimate the state from this many first rows. More rows average out noise. Default: the model's largest lag.
    band
        Add the edges of a band that holds this share of new measurements, such as 0.9. MODEL must be a folder.
    """
    from islands.analysis.band import free_run_band
    from islands.cli.progress import compile_notice
    from islands.families.model_file import load_model
    from islands.io.csv_writer import write_csv
    from islands.jobs.job_file import read_fitted_job

    check_destination(out, model, data)
    loaded = load_model(model)
    record = (reading or Reading()).record_for(loaded, data, loaded.signal_names if init else loaded.needed_signals)
    with compile_notice():
        columns = loaded.simulate(record, init)
        if band is not None:
            if not model.is_dir():
                raise InputError("--band needs the training data; give the folder of the fit as MODEL")
            for name, width in free_run_band(loaded, read_fitted_job(model).records, band).items():
                edges = {f"{name} low": columns[name] - width, f"{name} high": columns[name] + width}
                if edges.keys() & columns.keys():
                    raise InputError(f"the band of {name!r} would take another output's name; leave out --band")
                columns |= edges
        write_csv(out, record.time | columns)
