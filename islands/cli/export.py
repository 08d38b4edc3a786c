"""`islands export`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from islands.cli.destination import check_destination
from islands.cli.reading import Reading
from islands.core.errors import InputError

if TYPE_CHECKING:
    from islands.core.records import Record
    from islands.families.model import Model


def export(
    model: Path,
    /,
    *,
    to: Literal["text", "csv", "latex", "python", "c", "matlab", "fmu"] = "text",
    name: str | None = None,
    out: Path | None = None,
    start: Path | None = None,
    init: int | None = None,
    reading: Reading | None = None,
) -> None:
    """Print a model in your units, or pack it for another tool.

    Parameters
    ----------
    model
        A model.json, or the folder of a fit.
    to
        The equations as text or LaTeX, a table of terms, standalone code, or an FMU. Only LaTeX is rounded.
    name
        The prefix of the C code's identifiers, or the name of the MATLAB function or the FMU. Default: model, or for
        those two the name of the file.
    out
        A file to write in place of standard output.
    start
        For c, matlab and fmu: a data file after whose start rows the code begins. Otherwise it begins at rest.
    init
        How many start rows that file has. Default: as for simulate.
    """
    from islands.core.atomic import atomic_file
    from islands.export.code import as_c, as_python
    from islands.export.filling import is_identifier
    from islands.export.fmu import as_fmu
    from islands.export.latex import as_latex
    from islands.export.matlab import as_matlab
    from islands.export.plain import as_csv, as_text
    from islands.families.model_file import load_model

    if to == "fmu" and out is None:
        raise InputError("an FMU is a zip file; name it with --out, such as --out plant.fmu")
    if (start and to not in ("c", "matlab", "fmu")) or (init is not None and not start):
        raise InputError("--init needs --start, which goes with --to c, matlab or fmu; leave it out")
    if out:
        check_destination(out, model, *[start] if start else [])
    if name is None:
        name = out.stem if out and to in ("matlab", "fmu") and is_identifier(out.stem) else "model"
    loaded = load_model(model)
    first = _start_rows(loaded, start, init, reading or Reading()) if start else None
    forms: dict[str, Callable[[Any], str | bytes]] = {"text": as_text, "csv": as_csv, "latex": as_latex}
    forms |= {"python": as_python, "c": partial(as_c, name=name, start=first)}
    forms |= {"matlab": partial(as_matlab, name=name, start=first), "fmu": partial(as_fmu, name=name, start=first)}
    content = forms[to](loaded)
    if out is None:
        print(content, end="")
    else:
        with atomic_file(out, follow_link=True) as file:
            file.write(content.encode() if isinstance(content, str) else content)


def _start_rows(model: "Model[Any]", path: Path, init: int | None, reading: Reading) -> "Record":
    from islands.core.records import Record

    record = reading.record_for(model, path, model.needed_signals)
    rows = model.start_rows_in(record, init)
    if rows > record.rows:
        raise InputError(f"{record.source} has {record.rows} rows, and the model takes {rows} to start")
    signals = {name: signal[:rows] for name, signal in record.signals.items()}
    return Record(signals, record.source, record.sample_time, record.breaks[record.breaks < rows])
