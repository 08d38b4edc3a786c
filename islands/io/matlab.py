"""The variables of a MATLAB file. A structure becomes a dict, a list stands for several, and an object for itself."""

import math
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from islands.core.errors import InputError
from islands.core.records import require_size
from islands.io.arrays import DAMAGE, Opaque


def matlab_variables(path: Path) -> dict[str, Any]:
    import h5py
    from scipy.io import matlab

    try:
        if h5py.is_hdf5(path):
            with h5py.File(path, locking=False) as file:
                sizes: list[int] = []
                file.visititems(lambda _, node: sizes.append(getattr(node, "size", None) or 0))
                require_size(1, sum(sizes), str(path))
                return dict(_from_hdf5(file))
        with suppress(TypeError):  # SciPy can load a file with objects, but not list it
            require_size(1, sum(math.prod(shape) for _, shape, _ in matlab.whosmat(path, appendmat=False)), str(path))
        with warnings.catch_warnings(action="ignore"):  # all objects come under one name
            variables = matlab.loadmat(path, appendmat=False, simplify_cells=True)
    except InputError:
        raise
    except (*DAMAGE, KeyError, RuntimeError, matlab.MatReadError) as error:
        raise InputError(f"{path} is a damaged MATLAB file ({error}); save it again") from None
    return {n: Opaque() if isinstance(v, matlab.MatlabOpaque) else v for n, v in variables.items() if n[:2] != "__"}


def _from_hdf5(node: Any) -> Any:
    """Format 7.3. Whatever lies in another file is passed over."""
    import h5py

    if "MATLAB_object_decode" in node.attrs:
        return Opaque()
    if isinstance(node, h5py.Group):
        own = [name for name in node if name[0] != "#" and isinstance(node.get(name, getlink=True), h5py.HardLink)]
        fields = {name: _from_hdf5(node[name]) for name in own if "MATLAB_sparse" not in node.attrs}
        # A structure array is stored field by field.
        is_array = own and all(isinstance(fields.get(n), list) and "MATLAB_class" not in node[n].attrs for n in own)
        if is_array:
            return [dict(zip(fields, each, strict=True)) for each in zip(*fields.values(), strict=True)]
        return fields
    if node.external or node.is_virtual or "MATLAB_empty" in node.attrs:
        return ""
    if h5py.check_ref_dtype(node.dtype):
        return [_from_hdf5(node.file[each]) for each in node[()].ravel()]
    values = np.asarray(node[()]).T
    return "".join(map(chr, values.ravel())) if node.attrs.get("MATLAB_class") in (b"char", "char") else values
