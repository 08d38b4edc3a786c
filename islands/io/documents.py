"""Reading the JSON files that describe a model, a run or a study."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from islands.core.errors import InputError, UnknownFormatError
from islands.io.names import RUN_FILE

Value = TypeVar("Value")


def read_document(path: Path, kind: str, version: int, cure: str) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}; {cure}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f"{path} is not a file of ours; {cure}")
    if document.get("version") != version:
        raise UnknownFormatError(path)
    return document


def is_unfinished(folder: Path) -> bool:
    with suppress(OSError, ValueError, AttributeError):
        return json.loads((folder / RUN_FILE).read_bytes()).get("finished") is False
    return False


def validated(kind: type[Value], document: dict[str, Any], source: object) -> Value:
    try:
        return TypeAdapter(kind).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = f" at {'.'.join(map(str, first['loc']))}" if first["loc"] else ""
        raise InputError(f"{source} is damaged{place}: {first['msg'].removeprefix('Value error, ')}") from None
