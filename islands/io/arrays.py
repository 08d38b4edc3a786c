"""The wanted columns of a MATLAB or NumPy file. No code in such a file is run."""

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

from islands.core.errors import InputError
from islands.core.settings import require_known
from islands.io.arrow_table import extract_typed
from islands.io.columns import Request, count_found, listed, position
from islands.io.extract import MAX_VALUES, Extract, require_size

_SAMPLE_TIME_NAMES = ("ts", "dt", "sample_time")
_MOST_COLUMNS = 1000  # of a matrix; a wider one is no table of signals
_DAMAGE = (ValueError, TypeError, EOFError, IndexError, OSError, zipfile.BadZipFile, zlib.error)


def extract_matlab(path: Path, part: str | None, request: Request, source: str) -> Extract:
    from scipy.io import matlab

    try:
        require_size(1, sum(math.prod(shape) for _, shape, _ in matlab.whosmat(path, appendmat=False)), source)
        variables = matlab.loadmat(path, appendmat=False, simplify_cells=True)
    except NotImplementedError:
        raise InputError(f"{path} has MATLAB's format 7.3; save it with -v7") from None
    except InputError:
        raise
    except (*_DAMAGE, matlab.MatReadError) as error:
        raise InputError(f"{path} is a damaged MATLAB file ({error}); save it again") from None
    return _extract({name: value for name, value in variables.items() if name[:2] != "__"}, part, request, source)


def extract_numpy(path: Path, part: str | None, request: Request, source: str) -> Extract:
    try:
        variables = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(variables, np.ndarray):
            variables = {"c": variables}
        else:
            with variables as archive:
                if sum(entry.file_size for entry in archive.zip.infolist()) > 8 * MAX_VALUES:
                    raise ValueError(f"it unpacks to more than {8 * MAX_VALUES / 1e9:g} GB")
                variables = {}
                for name in archive:
                    with suppress(ValueError):  # an array of objects, which only pickle could read
                        variables[name] = archive[name]
    except _DAMAGE as error:
        raise InputError(f"{path} can't be read as plain arrays ({error}); save arrays of numbers") from None
    return _extract(variables, part, request, source)


def _extract(variables: dict[str, Any], part: str | None, request: Request, source: str) -> Extract:
    if part is not None:
        require_known([part], variables, "variable")
        variables = {part: variables[part]} | {n: v for n, v in variables.items() if n.lower() in _SAMPLE_TIME_NAMES}
    arrays = _in_scope(variables, request, source) or list(_leaves(variables))
    steps = [
        float(a.item())
        for name, a in arrays
        if a.size == 1 and a.dtype.kind in "fiu" and name.lower() in _SAMPLE_TIME_NAMES
    ]
    columns = _columns([(name, array) for name, array in arrays if array.size > 1], request, source)
    names = [name for name, _ in columns]
    if twice := [name for name in request.names if names.count(name) > 1]:
        raise InputError(f"{source} has {twice[0]!r} in several of {listed(list(variables))}; name one after a colon")
    lengths = {len(columns[position(names, name, request.names, source)][1]) for name in request.names}
    require_size(max(lengths), len(request.names), source)
    # A file may hold other recordings, with time vectors of their own.
    alike = [(name, values) for name, values in columns if len(values) in lengths]
    schema = pa.schema([(name, _arrow(values[:1]).type) for name, values in alike])
    extract = extract_typed(schema, lambda at: _arrow(alike[at][1]), replace(request, columns=()), source)
    extract.other_columns += [name for name, values in columns if len(values) not in lengths]
    if steps and 0 < steps[0] < math.inf and request.time != "none":
        extract.sample_time = steps[0]
    return extract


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
