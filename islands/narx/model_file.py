"""A model as JSON text. Equal models give equal bytes."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter, ValidationError

from islands.core.errors import InputError
from islands.narx.equation import Factor
from islands.narx.model import NarxModel
from islands.narx.settings import MAX_DEGREE, MAX_LAG

FORMAT, VERSION = "islands-model", 1


def model_to_json(model: NarxModel) -> str:
    document = {"format": FORMAT, "version": VERSION, "method": "narx", **asdict(model)}
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def model_from_json(text: str | bytes, source: str) -> NarxModel:
    try:
        document = json.loads(text, parse_constant=_refuse)
    except ValueError as error:
        raise InputError(f"{source} is not a model file ({error}); give the model.json of a fit") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{source} is not a model file; give the model.json of a fit")
    if document.get("version") != VERSION or document.get("method") != "narx":
        raise InputError(f"{source} has a format that this release doesn't know; upgrade islands")
    try:
        model = TypeAdapter(NarxModel).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{source} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    names = model.signal_names
    if not model.equations or len(set(names)) < len(names) or set(names) != set(model.ranges):
        raise InputError(f"{source} is damaged: its inputs, outputs and ranges don't agree")
    # Kernels don't check their indices, so nothing may reach them that reads outside a record.
    for equation in model.equations:
        if any(term.degree > MAX_DEGREE for term in equation.terms):
            raise InputError(f"{source} is damaged: {equation.output!r} has a term past degree {MAX_DEGREE}")
        for factor in equation.factors:
            if not _is_sound(factor, model):
                raise InputError(f"{source} is damaged: {equation.output!r} has the impossible factor {factor}")
    return model


def _is_sound(factor: Factor, model: NarxModel) -> bool:
    signal = factor.series.signal
    return (
        signal in model.signal_names
        and (signal in model.outputs) <= factor.lag <= MAX_LAG
        and factor.power >= 1
        and factor.series.width > 0
    )


def _refuse(constant: str) -> Any:
    raise ValueError(f"{constant} is not a number")
