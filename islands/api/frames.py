"""Arrays, data frames and lists of them, as records."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from islands.core.errors import InputError
from islands.core.records import Record
from islands.io.arrow_table import extract_typed
from islands.io.columns import Request

_INDEX, _ROW_NUMBERS = "the index", "the index (row numbers)"


class Frame:
    """One recording's columns. Those of an array have no names."""

    def __init__(self, data: Any, source: str) -> None:
        self.source, self._record = source, data if isinstance(data, Record) else None
        try:
            self._table, self.named, self.flat = _table(data.signals if self._record else data)
        except (ValueError, TypeError, pa.ArrowException) as error:
            raise InputError(f"{source} must be a 1-D or 2-D array or a table of real numbers: {error}") from None

    @property
    def columns(self) -> list[str]:
        """Those that aren't times."""
        return [
            each.name
            for each in self._table.schema
            if not pa.types.is_temporal(each.type) and each.name != _ROW_NUMBERS
        ]

    def names_or(self, letter: str) -> list[str]:
        return self.columns if self.named else unnamed(letter, len(self.columns))

    def record(self, names: Sequence[str], time: str) -> Record:
        """By name, or by position if either side has no names of its own."""
        table, own = self._table, self.columns
        if not self.named or (
            list(names) in (unnamed("u", len(own)), unnamed("y", len(own))) and not set(names) <= set(own)
        ):
            if len(own) != len(names):
                raise InputError(f"{self.source} has {len(own)} column(s), but needs one for each of {list(names)}")
            table = table.rename_columns(dict(zip(own, names, strict=True)))
        numbered = time == "auto" and _ROW_NUMBERS in table.column_names
        request = Request(names, time)
        extract = extract_typed(table.schema, table.column, request, self.source)
        if numbered := numbered and extract.times is None:  # dropped or shuffled rows show in a data frame's index
            request = Request(names, _ROW_NUMBERS)
            extract = extract_typed(table.schema, table.column, request, self.source)
        record = extract.record(request, self.source)
        if self._record:
            return Record(record.signals, self._record.source, self._record.sample_time, self._record.breaks)
        return Record(record.signals, self.source, None, record.breaks) if numbered else record


def unnamed(letter: str, count: int) -> list[str]:
    return [letter] if count == 1 else [f"{letter}{number + 1}" for number in range(count)]


def is_several(data: Any) -> bool:
    """A list of arrays, tables or records. A list of plain lists or of dicts of numbers is one table's rows."""
    if not isinstance(data, list | tuple) or not data:
        return False
    first = data[0]
    if isinstance(first, Mapping):
        return any(map(np.ndim, first.values()))
    if isinstance(first, list | tuple):
        return np.ndim(first) > 1 or len({np.size(each) for each in data}) > 1
    return isinstance(first, Record | pa.Table) or bool(getattr(first, "shape", ()))


def frames_of(data: Any, source: str) -> list[Frame]:
    if not is_several(data):
        return [Frame(data, source)]
    return [Frame(each, f"{source}[{number}]") for number, each in enumerate(data)]


def joined(inputs: Record, outputs: Record, start_only: bool = False) -> Record:
    """With `start_only`, the outputs may end early."""
    missing = inputs.rows - outputs.rows
    if missing < 0 or (missing and not start_only):
        raise InputError(f"{inputs.source} has {inputs.rows} rows, but {outputs.source} has {outputs.rows}")
    signals = {name: np.append(signal, np.full(missing, np.nan)) for name, signal in outputs.signals.items()}
    breaks = np.union1d(inputs.breaks, outputs.breaks)
    return Record(inputs.signals | signals, inputs.source, inputs.sample_time or outputs.sample_time, breaks)


def _table(data: Any) -> tuple[pa.Table, bool, bool]:
    """With whether its columns have names, and whether it was 1-D."""
    if flat := hasattr(data, "to_frame"):  # a series of pandas or Polars
        data = data.to_frame()
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        data = {name: [row.get(name) for row in data] for name in dict.fromkeys(name for row in data for name in row)}
    elif isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if hasattr(data, "iloc"):
        names, index = list(data.columns), data.index
        table = pa.table([pa.array(data.iloc[:, at]) for at in range(len(names))], list(map(str, names)))
        if index.dtype.kind in "mMiuf":
            label = _ROW_NUMBERS if index.dtype.kind in "iuf" else _INDEX
            table = table.append_column(label, pa.array(index))
        return table, all(isinstance(name, str) and name for name in names), flat
    if isinstance(data, Mapping) or (hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema")):
        table = pa.table(dict(data) if isinstance(data, Mapping) else data)
        return table, all(table.column_names), flat
    if np.iscomplexobj(data):
        raise TypeError("it is complex")
    array = np.ma.filled(np.asanyarray(data, np.float64), np.nan)
    if array.ndim not in (1, 2) or (array.ndim == 2 and array.shape[1] > len(array) > 0 and array.shape[1] > 200):
        raise ValueError(f"its shape is {array.shape}, and it needs a row for each sample")
    columns = np.asarray(array).reshape(len(array), -1).T
    return pa.table({str(number): column for number, column in enumerate(columns)}), False, array.ndim == 1
