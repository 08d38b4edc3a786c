"""Starts a function of this package in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

_PROGRAM = """
import importlib, json, sys
sys.path[:] = json.loads(sys.argv.pop(1))
module, _, name = sys.argv.pop(1).partition(":")
getattr(importlib.import_module(module), name)(*sys.argv[1:])
"""


def start_program(function: str, *arguments: object, **options: Any) -> "subprocess.Popen[bytes]":
    """`function` is named as 'module:name', and gets its arguments as text. It imports what this process would."""
    command = [sys.executable, "-P", "-c", _PROGRAM, json.dumps(import_path()), function, *map(str, arguments)]
    nowhere = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, **options)


def import_path() -> list[str]:
    return [str(folder) for folder in sorted((Path(entry).resolve() for entry in sys.path), key=_shadows_package)]


def _shadows_package(folder: Path) -> bool:
    """Whether it holds another `islands`, as a relative entry may once the working folder has changed."""
    ours = (Path(__file__).parents[1] / "__init__.py").resolve()
    namesakes = (folder / "islands" / "__init__.py", folder / "islands.py")
    return any(os.access(path, os.F_OK) and path.resolve() != ours for path in namesakes)
