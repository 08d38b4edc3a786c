"""A model as a JSON file. Equal models give equal bytes."""

import json
import logging
import math
import shlex
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from islands.core.atomic import write_text
from islands.core.errors import InputError, UnknownFormatError
from islands.families.model import Model
from islands.families.registry import families
from islands.io.documents import is_unfinished, validated
from islands.io.names import MODEL_FILE

FORMAT, VERSION = "islands-model", 2

_log = logging.getLogger(__name__)


def model_to_json(model: Model[Any]) -> str:
    document = {"format": FORMAT, "version": VERSION, "method": model.method, **asdict(model)}
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def model_from_json(text: str | bytes, source: str) -> Model[Any]:
    try:
        document = json.loads(text, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not a model file ({error}); give the model.json of a fit") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{source} is not a model file; give the model.json of a fit")
    if document.get("version") not in range(1, VERSION + 1):
        raise UnknownFormatError(source)
    if (method := str(document.get("method"))) not in families():
        raise InputError(f"{source} holds a {method!r} model; upgrade islands, or install the package of that family")
    kind = families()[method].model_type
    try:
        document = kind.migrated(document)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{source} is damaged: {error!r}") from None
    return validated(kind, document, source)


def save_model(model: Model[Any], path: str | PathLike[str]) -> None:
    """Write a model to a JSON file at `path`, replacing any that is there. `load_model` and every command read it."""
    write_text(Path(path), model_to_json(model), follow_link=True)


def load_model(path: str | PathLike[str]) -> Model[Any]:
    """The model in a model file, or the chosen one in the folder of a fit. A damaged file raises `InputError`."""
    file = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    if file.name == MODEL_FILE and is_unfinished(file.parent):
        cure = f"`islands resume {shlex.quote(str(file.parent))}` finishes it"
        if not file.exists():
            raise InputError(f"the fit in {file.parent} has no model yet; {cure}")
        _log.warning("the fit in %s was interrupted, so this is only its best model so far; %s", file.parent, cure)
    try:
        return model_from_json(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"can't read the model {file}: {error.strerror}; give the model.json of a fit") from None


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return value
