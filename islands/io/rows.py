"""Which lines below a header are samples. None is dropped or joined to another without a word."""

import csv
import logging
import re
from collections.abc import Iterable, Iterator, Sequence

from islands.core.errors import InputError
from islands.io.cells import is_gap, is_number, shown
from islands.io.header import Header

# The file line on which a row starts, and its cells.
Row = tuple[int, list[str]]

_log = logging.getLogger(__name__)
# A figure that stands alone, unlike those in m3/h, s^-1 and 1/min.
_FIGURE = re.compile(r"(?<![\w^*-])-?(\d(?!/[a-z])|inf)", re.IGNORECASE)
_SUMMARY = re.compile(
    r"(grand )?(totals?|sum|s[ou]mme|gesamt|mean|average|mittelwert|moyenne|median|std|stdev|min|max|count):?",
    re.IGNORECASE,
)


def sample_rows(lines: Iterable[str], header: Header, names: Sequence[str], source: str) -> Iterator[Row]:
    """The samples in the `lines` below the header, each with a cell for every named column."""
    width = len(header.columns)
    last: Row | None = None
    units_seen = False
    # Rows without content count only once a sample follows them.
    gaps: list[int] = []
    blanks: list[int] = []
    inner_blanks: list[int] = []
    # Cells may run out for good, as the outputs do in a file to simulate, but may not come back.
    fewest, fewest_line = width, 0
    for row in _split(lines, header, source):
        line, cells = row
        count = len(cells)
        # The quoted empty cell is how a single column spells a gap.
        if not (count and cells[0].strip()) and not "".join(cells).strip() and (width, count) != (1, 1):
            (gaps if count > 1 or width == 1 else blanks).append(line)
            continue
        if last is None:
            gaps, blanks = [], []
            if not units_seen and _are_units(cells, names):
                _log.warning("%s line %d holds no numbers and was skipped as a row of units", source, line)
                units_seen = True
                continue
        if count != width:
            if count > width and "".join(cells[header.width_with_unnamed :]).strip():
                raise _ragged(source, line, count, width)
            if count < fewest:
                # Between spaces an empty cell leaves no trace, so any of them may be the missing one.
                if last is None or header.separator == " ":
                    raise _ragged(source, line, count, width)
                fewest, fewest_line = count, line
            cells.extend([""] * (width - count))
        if fewest < width and "".join(cells[fewest:]).strip():
            raise _ragged(source, fewest_line, fewest, width)
        if gaps or blanks:
            yield from ((gap, [""] * width) for gap in gaps)
            inner_blanks += blanks
            gaps, blanks = [], []
        last = row
        yield row
    if last and _is_footer(last[1], short=fewest < width):
        raise InputError(f"{source} line {last[0]} starts with {shown(last[1][0])} and is no sample; delete it")
    if inner_blanks:
        _log.warning(
            "%s: skipped %d blank line(s) between rows, the first at line %d; "
            "if samples are missing there, write a row of NaN to mark the gap",
            *(source, len(inner_blanks), inner_blanks[0]),
        )


def _split(lines: Iterable[str], header: Header, source: str) -> Iterator[Row]:
    # pyarrow's reader can only refuse or drop a short row, and cannot tell a blank line from a gap.
    if header.separator == " ":
        lines = (" ".join(line.split()) + "\n" for line in lines)
    elif len(header.columns) == 1:
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True)
    first = header.last_line + 1
    read = 0
    try:
        for cells in reader:
            if reader.line_num > read + 1 and _swallowed_rows(cells, header.separator):
                raise _open_quote(source, first + read)
            yield first + read, cells
            read = reader.line_num
    except csv.Error:
        raise _open_quote(source, first + read) from None


def _swallowed_rows(cells: Sequence[str], separator: str) -> bool:
    """Whether a cell of several lines holds samples, as after a ditto mark, and not just a long remark."""
    lines = (line for cell in cells for line in cell.split("\n")[1:])
    return any(is_number(piece) for line in lines for piece in line.split(separator))


def _are_units(cells: Sequence[str], names: Sequence[str]) -> bool:
    # The names themselves below the header would mean that a title was mistaken for it.
    repeats_names = {name.casefold() for name in names} <= {cell.strip().casefold() for cell in cells}
    return _are_words(cells) and not repeats_names


def _is_footer(cells: Sequence[str], short: bool) -> bool:
    """Whether a last row is a summary or a note, whose label would go unseen in a column not read."""
    return bool(_SUMMARY.fullmatch(cells[0].strip())) or (short and _are_words(cells))


def _are_words(cells: Sequence[str]) -> bool:
    return not (all(map(is_gap, cells)) or any(map(_FIGURE.search, cells)))


def _ragged(source: str, line: int, count: int, width: int) -> InputError:
    cure = "write NaN in each empty cell" if count < width else "name every column, and use decimal points"
    return InputError(f"{source} line {line} has {count} cell(s) but the header has {width}; {cure}")


def _open_quote(source: str, line: int) -> InputError:
    return InputError(f'{source} line {line} has a cell that runs on and on; close or remove its quote (")')
