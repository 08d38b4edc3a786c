"""A model as a JSON file. Equal fits give equal bytes."""

import json
import logging
import math
import shlex
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from islands.core.atomic import write_text
from islands.core.errors import InputError, UnknownFormatError
from islands.families.model import Model
from islands.families.registry import families
from islands.io.documents import is_unfinished, validated
from islands.io.names import MODEL_FILE

FORMAT, VERSION = "islands-model", 3

_log = logging.getLogger(__name__)


def model_to_json(model: Model[Any]) -> str:
    document = {"format": FORMAT, "version": VERSION, "method": model.method, **asdict(model)}
    # Nobody reads the ensemble, and indenting it would make the file several times as long.
    ensemble = json.dumps(document.pop("ensemble"), separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False).removesuffix("\n}")
    return f'{text},\n "ensemble": {ensemble}\n}}\n'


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
    model = validated(kind, document, source)
    peers, halves = (
        tuple(_companion(model, each, source) for each in listed)
        for listed in (model.ensemble.peers, model.ensemble.halves)
    )
    if [each.outputs for each in halves[::2]] != [each.outputs for each in halves[1::2]]:
        raise InputError(f"{source} is damaged: the halves of its ensemble aren't pairs")
    if model.ensemble.floors and model.ensemble.floors.keys() != set(model.outputs):
        raise InputError(f"{source} is damaged: its band is for other outputs")
    return replace(model, ensemble=replace(model.ensemble, peers=peers, halves=halves))


def _companion(model: Model[Any], document: Any, source: str) -> Model[Any]:
    other = validated(type(model), document, source)
    if not (set(other.outputs) <= set(model.outputs) and set(other.inputs) <= set(model.signal_names)):
        raise InputError(f"{source} is damaged: a model of its ensemble has other signals")
    return other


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
