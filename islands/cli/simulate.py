"""`islands simulate`."""

from pathlib import Path

from islands.cli.destination import check_destination


def simulate(model: Path, data: Path, /, *, out: Path, init: int | None = None) -> None:
    """Run a model free on a file's inputs.

    Parameters
    ----------
    model
        A model.json, or the folder of a fit.
    data
        A CSV file with the model's inputs, and its outputs in the start rows.
    out
        The CSV file to write.
    init
        How many rows of measured outputs to start from. Default: the model's largest lag.
    """
    from islands.cli.notices import compile_notice
    from islands.estimators.storage import load_model
    from islands.io.tables import read_record, write_csv

    check_destination(out, model, data)
    loaded = load_model(model)
    record = read_record(data, loaded.signal_names if init or loaded.largest_lag else loaded.inputs)
    with compile_notice():
        write_csv(out, loaded.simulate(record, init))
