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
    ensemble: bool = False,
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
        Add the edges of a band that holds this share of new measurements, such as 0.9.
    ensemble
        Give the median of all the good models that the fit found, which is often nearer than the chosen one.
    """
    from islands.bands.runs import FreeRun
    from islands.cli.progress import compile_notice
    from islands.families.model_file import load_model
    from islands.io.csv_writer import write_csv

    check_destination(out, model, data)
    with compile_notice():
        loaded = load_model(model)
        if band is not None and not loaded.ensemble.floors:
            from islands.jobs.stored_models import with_band  # only this needs the code that fits

            loaded = with_band(loaded, model)
        needed = loaded.signal_names if init else loaded.needed_signals
        record = (reading or Reading()).record_for(loaded, data, needed)
        run = FreeRun.of(loaded, record, init)
        columns = run.median() if ensemble else run.outputs
        for name, width in ({} if band is None else run.widths(band)).items():
            edges = {f"{name} low": columns[name] - width, f"{name} high": columns[name] + width}
            if edges.keys() & columns.keys():
                raise InputError(f"the band of {name!r} would take another output's name; leave out --band")
            columns |= edges
        write_csv(out, record.time | columns)
