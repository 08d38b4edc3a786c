"""A search's states and genomes as bytes.

A search that names its classes in `stored_types` is stored as MessagePack, and reading that runs no code.
Any other search is pickled.
"""

import dataclasses
import pickle
from collections.abc import Mapping
from typing import Any

import msgpack
import numpy as np

_TAG = "@"


def encode(value: Any, types: Mapping[str, type] | None) -> bytes:
    if types is None:
        return pickle.dumps(value)
    names = {kind: name for name, kind in types.items()}

    def plain(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            return {_TAG: "array", "dtype": item.dtype.str, "shape": list(item.shape), "data": item.tobytes()}
        if isinstance(item, np.generic):
            return item.item()
        if type(item) is tuple:
            return {_TAG: "tuple", "items": list(item)}
        if dataclasses.is_dataclass(item):  # without what it has cached
            return {_TAG: names[type(item)], **{f.name: getattr(item, f.name) for f in dataclasses.fields(item)}}
        return {_TAG: names[type(item)], **(item._asdict() if hasattr(item, "_asdict") else vars(item))}

    return bytes(msgpack.packb(value, default=plain, strict_types=True))


def decode(data: bytes, types: Mapping[str, type] | None, renamed: Mapping[str, str | None]) -> Any:
    """`renamed` gives today's name for each field that had another when it was stored, or None if it is gone."""
    if types is None:
        return pickle.loads(data)

    def rebuilt(fields: dict[str, Any]) -> Any:
        name = fields.pop(_TAG)
        if name == "array":
            return np.frombuffer(fields["data"], fields["dtype"]).reshape(fields["shape"]).copy()
        if name == "tuple":
            return tuple(fields["items"])
        return types[name](**{now: value for then, value in fields.items() if (now := renamed.get(then, then))})

    return msgpack.unpackb(data, object_hook=rebuilt)
