"""The wanted columns of a table whose columns have types: a Parquet file, arrays, or a data frame."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from islands.core.arrays import Floats
from islands.core.errors import InputError
from islands.io.cells import NumberParser
from islands.io.columns import Request, count_found, position
from islands.io.extract import Extract, require_size
from islands.io.text_table import with_dates
from islands.io.time_column import Times, time_columns
from islands.io.time_text import TimeParser

_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_PIECE_ROWS = 1 << 18


def extract_parquet(path: Path, request: Request, source: str) -> Extract:
    try:
        with pq.ParquetFile(path) as file:
            schema = file.schema_arrow
            require_size(file.metadata.num_rows, len(request.names), source)
            return extract_typed(schema, lambda at: file.read([schema.names[at]]).column(0), request, source)
    except pa.ArrowException as error:
        raise InputError(f"{path} is a damaged Parquet file ({error}); export it again") from None


def extract_typed(
    schema: pa.Schema, column: Callable[[int], pa.ChunkedArray], request: Request, source: str
) -> Extract:
    """Only the columns that are needed are fetched."""
    columns, names = schema.names, request.names
    if request.columns and count_found(columns, names) < len(names):
        columns = request.by_position(len(columns), source)
    positions = [position(columns, name, names, source) for name in names]
    dated = [at for at, kind in enumerate(schema.types) if pa.types.is_temporal(kind)]
    timed = time_columns(columns, positions, request, source, dated)
    signals = {name: _numbers(column(at), name, source) for name, at in zip(names, positions, strict=True)}
    others = [name for at, name in enumerate(columns) if at not in positions + timed]
    return Extract(signals, others, _times(columns[timed[-1]], [column(at) for at in timed]) if timed else None)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _is_number(kind: pa.DataType) -> bool:
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null
    return any(test(kind) for test in tests)


def _numbers(column: pa.ChunkedArray, name: str, source: str) -> Floats:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if _is_text(column.type):
        parser = NumberParser(source, ",", "data row")
        numbers = parser.parse(name, column.cast(pa.string()).fill_null("").to_pylist(), range(1, len(column) + 1))
        parser.check_decimal_marks()
        return numbers
    if not _is_number(column.type):
        raise InputError(f"{name!r} in {source} holds {column.type}, not numbers; name another column")
    if pa.types.is_decimal(column.type):  # Arrow's own conversion doesn't round to the nearest float
        column = column.cast(pa.string())
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy())


def _times(name: str, columns: Sequence[pa.ChunkedArray]) -> Times:
    column, kind = columns[-1], columns[-1].type
    if _is_number(kind):
        return Times(name, [_numbers(column, name, "")])
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind):
        ticks = column.cast(pa.int64())
        return Times(name, [_numbers(pc.subtract(ticks, pc.min(ticks)), name, "") / _TICKS[kind.unit]], "s")
    parser = TimeParser()
    for start in range(0, len(column) + 1, _PIECE_ROWS):
        pieces = (each.slice(start, _PIECE_ROWS).to_pylist() for each in columns)
        parser.add(with_dates(*([str(cell or "").removesuffix(" 00:00:00") for cell in piece] for piece in pieces)))
    return parser.times(name)
