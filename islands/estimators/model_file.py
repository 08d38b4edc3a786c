"""A model as JSON text. Equal models give equal bytes."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter, ValidationError

from islands.core.errors import InputError
from islands.core.model import Model
from islands.kernel.model import KernelModel
from islands.narx.model import NarxModel

FORMAT, VERSION = "islands-model", 1
_METHODS: dict[str, type[Model[Any]]] = {"narx": NarxModel, "kernel": KernelModel}


def method_of(model: Model[Any]) -> str:
    return next(name for name, kind in _METHODS.items() if isinstance(model, kind))


def model_to_json(model: Model[Any]) -> str:
    document = {"format": FORMAT, "version": VERSION, "method": method_of(model), **asdict(model)}
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def model_from_json(text: str | bytes, source: str) -> Model[Any]:
    try:
        document = json.loads(text, parse_constant=_refuse)
    except ValueError as error:
        raise InputError(f"{source} is not a model file ({error}); give the model.json of a fit") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{source} is not a model file; give the model.json of a fit")
    if document.get("version") != VERSION or str(document.get("method")) not in _METHODS:
        raise InputError(f"{source} has a format that this release doesn't know; upgrade islands")
    try:
        model = TypeAdapter(_METHODS[document["method"]]).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{source} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    names = model.signal_names
    if not model.equations or len(set(names)) < len(names) or set(names) != set(model.ranges):
        raise InputError(f"{source} is damaged: its inputs, outputs and ranges don't agree")
    if model.sample_time is not None and not model.sample_time > 0:
        raise InputError(f"{source} is damaged: its sample time isn't positive")
    if flaw := model.flaw():
        raise InputError(f"{source} is damaged: {flaw}")
    return model


def _refuse(constant: str) -> Any:
    raise ValueError(f"{constant} is not a number")
