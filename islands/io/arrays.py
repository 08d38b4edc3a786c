"""The named arrays of a MATLAB or NumPy file as a table. No code in such a file is run."""

import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from islands.core.errors import InputError, listed
from islands.core.records import require_size
from islands.core.settings import require_known
from islands.io.columns import Request, count_found, position
from islands.io.table import Table, typed_table

DAMAGE = (ValueError, TypeError, EOFError, IndexError, OSError, zipfile.BadZipFile, zlib.error)
_SAMPLE_TIME_NAMES = ("ts", "dt", "sample_time")
_MOST_COLUMNS = 1000  # of a matrix; a wider one is no table of signals


class Opaque:
    """An object whose content only MATLAB can read."""


def numpy_variables(path: Path) -> dict[str, Any]:
    try:
        if isinstance(loaded := np.load(path, mmap_mode="r", allow_pickle=False), np.ndarray):
            return {"c": loaded}
        with loaded as archive:
            require_size(1, sum(entry.file_size for entry in archive.zip.infolist()) // 8, str(path))
            variables = {}
            for name in archive:
                with suppress(ValueError):  # an array of objects, which only pickle could read
                    variables[name] = archive[name]
            return variables
    except DAMAGE as error:
        raise InputError(f"{path} can't be read as plain arrays ({error}); save arrays of numbers") from None


def array_table(given: dict[str, Any], part: str | None, request: Request, source: str) -> Table:
    variables = _unfolded(given)
    if part is not None:
        require_known([part], variables, "variable")
        variables = {part: variables[part]} | {n: v for n, v in variables.items() if n.lower() in _SAMPLE_TIME_NAMES}
    arrays = _in_scope(variables, request, source) or list(_leaves(variables))
    columns = _columns([(name, array) for name, array in arrays if array.size > 1], request, source)
    names = [name for name, _ in columns]
    if twice := [name for name in request.names if names.count(name) > 1]:
        raise InputError(f"{source} has {twice[0]!r} in several of {listed(list(variables))}; name one after a colon")
    if count_found(names, request.names) < len(request.names) and Opaque in map(type, variables.values()):
        raise InputError(
            f"{source} holds a table, a Simulink output or another object that only MATLAB can read"
            f"{f', beside {listed(names)}' * bool(names)}; save its signals as plain vectors, or with writetable as CSV"
        )
    lengths = {len(columns[position(names, name, request.names, source)][1]) for name in request.names}
    if len(lengths) > 1:
        raise InputError(f"{source} needs signals of one length, but has lengths {sorted(lengths)}")
    # A file may hold other recordings, with time vectors of their own.
    alike = [(name, values) for name, values in columns if len(values) in lengths]
    schema = pa.schema([(name, _arrow(values[:1]).type) for name, values in alike])
    table = typed_table(schema, lambda at: _arrow(alike[at][1]), max(lengths), replace(request, columns=()), source)
    scalars = (
        a.item() for name, a in arrays if a.size == 1 and a.dtype.kind in "fiu" and name.lower() in _SAMPLE_TIME_NAMES
    )
    table.sample_time = float(step) if 0 < (step := next(scalars, 0)) < math.inf else None
    return table


def _unfolded(variables: Mapping[str, Any]) -> dict[str, Any]:
    """A structure of one vector and a name becomes that signal, and an array of structures s becomes s1, s2..."""
    unfolded: dict[str, Any] = {}
    for name, value in (pair for item in variables.items() for pair in _elements(*item)):
        if isinstance(value, Mapping):
            labels = [text for field, text in value.items() if field.lower() in ("name", "label")]
            vectors = [array for _, array in _leaves(value) if array.size > 1]
            if labels and len(vectors) == 1:
                name, value = labels[0] if isinstance(labels[0], str) and labels[0] else name, vectors[0]
            else:
                value = _unfolded(value)
        unfolded[f"{name} ({len(unfolded) + 1})" if name in unfolded else name] = value
    return unfolded


def _elements(name: str, value: Any) -> list[tuple[str, Any]]:
    """Of an array of structures. If each is one sample, they are one structure of vectors."""
    if not (isinstance(value, list) and value and all(isinstance(each, Mapping) for each in value)):
        return [(name, value)]
    if all(each.keys() == value[0].keys() and _is_one_sample(each) for each in value):
        return [(name, {field: np.array([np.ravel(each[field])[0] for each in value]) for field in value[0]})]
    return [(f"{name}{number}", each) for number, each in enumerate(value, 1)]


def _is_one_sample(structure: Mapping[str, Any]) -> bool:
    return all(not isinstance(value, list | Mapping) and np.size(value) == 1 for value in structure.values())


def _in_scope(variables: Mapping[str, Any], request: Request, source: str) -> list[tuple[str, np.ndarray]]:
    """The arrays of the one structure that has all the signals, then those around it. Others may be another test's."""
    own = list(_leaves({name: value for name, value in variables.items() if not isinstance(value, Mapping)}))
    names = [name for name, _ in _columns(own, replace(request, columns=()), source)]
    if count_found(names, request.names) == len(request.names):
        return own
    inner = {name: _in_scope(value, request, source) for name, value in variables.items() if isinstance(value, Mapping)}
    if len(holders := [name for name in inner if inner[name]]) > 1:
        raise InputError(f"{source} has these signals in each of {listed(holders)}; name one after a colon")
    return inner[holders[0]] + [each for each in own if each[0] not in dict(inner[holders[0]])] if holders else []


def _leaves(variables: Mapping[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    """Each array of real numbers or dates, with a structure's fields under their own names."""
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _leaves(value)
        elif isinstance(value, np.ndarray | int | float):
            array = np.asarray(value)
            if array.dtype.names:
                yield from _leaves({field: array[field] for field in array.dtype.names})
            elif array.dtype.kind in "biufmM":
                yield name, array.squeeze()


def _columns(arrays: list[tuple[str, np.ndarray]], request: Request, source: str) -> list[tuple[str, np.ndarray]]:
    """A matrix u gives u1, u2 and so on, along its longer side. A lone matrix is a table without a header."""
    columns, matrices = [(name, array) for name, array in arrays if array.ndim == 1], []
    for name, array in arrays:
        if array.ndim == 2 and min(array.shape) <= _MOST_COLUMNS:
            matrices.append(list(array.T if len(array) >= array.shape[1] else array))
            columns += [(f"{name}{number}", values) for number, values in enumerate(matrices[-1], 1)]
    matrices = [each for each in matrices if len(each) == len(request.columns)] or matrices
    if len(matrices) == 1 and not count_found([name for name, _ in columns], request.names):
        named = dict(zip(request.by_position(len(matrices[0]), source), matrices[0], strict=True))
        return [*named.items(), *((name, array) for name, array in arrays if array.ndim == 1 and name not in named)]
    return columns


def _arrow(values: np.ndarray) -> pa.ChunkedArray:
    kind = {"M": "datetime64[ns]", "m": "timedelta64[ns]"}.get(values.dtype.kind, "float64")
    return pa.chunked_array([np.array(values, kind)])
