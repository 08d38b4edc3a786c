"""`islands predict`."""

from pathlib import Path

from islands.cli.destination import check_destination
from islands.cli.reading import Reading


def predict(model: Path, data: Path, /, *, out: Path, steps: int = 1, reading: Reading | None = None) -> None:
    """Predict each row of a file from the outputs measured before it.

    Parameters
    ----------
    model
        A model.json, or the folder of a fit.
    data
        A file with the model's inputs and outputs.
    out
        The CSV file to write.
    steps
        How many samples ahead.
    """
    from islands.cli.progress import compile_notice
    from islands.families.model_file import load_model
    from islands.io.csv_writer import write_csv

    check_destination(out, model, data)
    loaded = load_model(model)
    record = (reading or Reading()).record_for(loaded, data, loaded.needed_signals)
    with compile_notice():
        write_csv(out, record.time | loaded.predict(record, steps))
