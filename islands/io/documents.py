"""Reading the JSON files that describe a run or a study."""

import json
from pathlib import Path
from typing import Any

from islands.core.errors import InputError


def read_document(path: Path, kind: str, version: int, cure: str) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"can't read {path}: {error.strerror}; {cure}") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not isinstance(document, dict) or document.get("format") != kind:
        raise InputError(f"{path} is not a file of ours; {cure}")
    if document.get("version") != version:
        raise InputError(f"{path} has a format that this release doesn't know; upgrade islands")
    return document
