"""The wanted columns of a spreadsheet. A sheet is read as the text it would export, so that both are read alike."""

import csv
import datetime
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

from islands.core.errors import InputError, listed
from islands.core.settings import require_known
from islands.io.columns import Request, count_found
from islands.io.header import SEARCHED_LINES, find_header
from islands.io.table import Table
from islands.io.text_table import TextTable

MAX_BYTES = 200 * 10**6


def sheet_table(path: Path, part: str | None, request: Request, source: str) -> Table:
    """The named sheet, or else the one that has the wanted columns."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES / 1e6:g} MB; save the sheet as CSV")
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            require_known([] if part is None else [part], names, f"sheet of {path} called")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False)
                for name in (names if part is None else [part])
            }
    except CalamineError as error:
        raise InputError(f"{path} is not a workbook that can be read ({error}); save it as .xlsx or CSV") from None
    scores = {name: _score(sheet, request) for name, sheet in sheets.items() if sheet.height}
    if not scores:
        raise InputError(f"{source} is empty; export the data again")
    best = [name for name in scores if scores[name] == max(scores.values())]
    best.sort(key=lambda name: -sheets[name].height)
    if len(best) > 1 and scores[best[0]] == len(request.names):
        raise InputError(f"{path} has these columns on the sheets {listed(best)}; name one, as in {path}:{best[0]}")
    text = "".join(_lines(sheets[best[0]]))
    table = TextTable(lambda: io.StringIO(text), request, source, "\t").table
    if others := [name for name in scores if name != best[0]]:
        table.left_out.append(f"the sheet(s) {listed(others, 8)}")
    return table


def _score(sheet: Any, request: Request) -> int:
    try:
        header = find_header(list(islice(_lines(sheet), SEARCHED_LINES)), request, "", "\t")
    except (InputError, csv.Error):
        return 0
    return count_found(header.columns, request.names)


def _lines(sheet: Any) -> Iterator[str]:
    """One for each row from the sheet's first, so that line numbers are row numbers."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for row in sheet.iter_rows():
        writer.writerow(map(_cell, row))
        yield text.getvalue()
        text.seek(0)
        text.truncate()


def _cell(value: object) -> str:
    """An error cell arrives empty."""
    if isinstance(value, bool):
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return repr(value.total_seconds())
    # Whole numbers lose their point, which would clash with decimal commas in cells of text.
    return repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).split())
