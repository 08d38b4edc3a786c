"""Arrays, data frames and lists of them, as records."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from islands.core.errors import InputError
from islands.core.records import Record
from islands.io.columns import Request
from islands.io.table import typed_table
from islands.io.time_column import INDEX, time_likeness
from islands.sampling.log import Log


class Columns:
    """One recording's columns. Those of an array have no names."""

    def __init__(self, data: Any, source: str) -> None:
        self.source, self._record = source, data if isinstance(data, Record) else None
        self.index = data.index if hasattr(data, "iloc") else None
        try:
            self._table, self._named, self.flat = _table(data.signals if self._record else data)
        except (ValueError, TypeError, pa.ArrowException) as error:
            raise InputError(f"{source} must be a 1-D or 2-D array or a table of real numbers: {error}") from None
        self.columns: list[str] = self._table.column_names

    def signal_names(self, letter: str, time: str) -> list[str]:
        """Of every column but the time."""
        if not self._named:
            return _unnamed(letter, len(self.columns))
        names = [each.name for each in self._table.schema if not pa.types.is_temporal(each.type) and each.name != time]
        return [name for name in names if time != "auto" or not time_likeness(name)] or names

    def log(self, names: Sequence[str], time: str) -> Log:
        """By name, or by position if it has no names."""
        table = self._table
        if not self._named:
            if len(self.columns) != len(names):
                raise InputError(
                    f"{self.source} has {len(self.columns)} column(s), but needs one for each of {list(names)}"
                )
            table = table.rename_columns(list(names))
        if self.index is not None:
            index = self.index.get_level_values(-1)
            is_time = index.name == time or (time_likeness(str(index.name)) and index.name not in table.column_names)
            index = index.to_timestamp() if hasattr(index, "to_timestamp") else index
            table = table.append_column(index.name if is_time else INDEX, _column(index))
        if not self._named and time not in ("none", *table.column_names):
            time = "auto"
        request = Request(names, time)
        log = typed_table(table.schema, table.column, len(table), request, self.source).log(request)
        if self._record and not log.clock:
            log.source, log.sample_time, log.breaks = self._record.source, self._record.sample_time, self._record.breaks
            log.blur = self._record.blur
        return log


def _unnamed(letter: str, count: int) -> list[str]:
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


def columns_of(data: Any, source: str) -> list[Columns]:
    if not is_several(data):
        return [Columns(data, source)]
    return [Columns(each, f"{source}[{number}]") for number, each in enumerate(data)]


def joined(inputs: Log, outputs: Log, start_only: bool = False) -> Log:
    """With `start_only`, the outputs may end early."""
    missing = inputs.rows - outputs.rows
    if missing < 0 or (missing and not start_only):
        raise InputError(f"{inputs.source} has {inputs.rows} rows, but {outputs.source} has {outputs.rows}")
    inputs.signals |= {name: np.append(signal, np.full(missing, np.nan)) for name, signal in outputs.signals.items()}
    if outputs.clock and not missing and (not inputs.clock or inputs.clock.counts_rows):
        inputs.clock, inputs.place = outputs.clock, outputs.place
    inputs.breaks, inputs.changes = np.union1d(inputs.breaks, outputs.breaks), inputs.changes + outputs.changes
    inputs.sample_time, inputs.blur = inputs.sample_time or outputs.sample_time, outputs.blur
    return inputs


def _column(values: Any) -> pa.Array:
    """Of pandas. Mixed types become text, which matters only if it is wanted, and then the odd cell is named."""
    return pa.array(values.astype("string") if values.dtype == object else values)


def _table(data: Any) -> tuple[pa.Table, bool, bool]:
    """With whether its columns have names, and whether it was 1-D."""
    if flat := hasattr(data, "to_frame"):  # a series of pandas or Polars
        data = data.to_frame()
    if isinstance(data, list | tuple) and data and isinstance(data[0], Mapping):
        data = {name: [row.get(name) for row in data] for name in dict.fromkeys(name for row in data for name in row)}
    elif isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if hasattr(data, "iloc"):
        names = list(data.columns)
        table = pa.table([_column(data.iloc[:, at]) for at in range(len(names))], list(map(str, names)))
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
