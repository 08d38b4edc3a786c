"""A model as a JSON file. Equal models give equal bytes."""

import json
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from islands.core.atomic import write_text
from islands.core.errors import InputError, UnknownFormatError
from islands.core.model import Model
from islands.io.documents import validated
from islands.io.names import (
    MODEL_FILE,
)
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
        raise UnknownFormatError(source)
    model = validated(_METHODS[document["method"]], document, source)
    names = model.signal_names
    if not model.equations or len(set(names)) < len(names) or set(names) != set(model.ranges):
        raise InputError(f"{source} is damaged: its inputs, outputs and ranges don't agree")
    if model.sample_time is not None and not model.sample_time > 0:
        raise InputError(f"{source} is damaged: its sample time isn't positive")
    if flaw := model.flaw():
        raise InputError(f"{source} is damaged: {flaw}")
    return model


def save_model(model: Model[Any], path: str | PathLike[str]) -> None:
    write_text(Path(path), model_to_json(model))


def load_model(path: str | PathLike[str]) -> Model[Any]:
    """From a model file, or from the folder of a fit."""
    file = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    try:
        return model_from_json(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"can't read the model {file}: {error.strerror}; give the model.json of a fit") from None


def _refuse(constant: str) -> Any:
    raise ValueError(f"{constant} is not a number")
