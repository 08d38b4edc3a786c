"""Keeps compiled functions on disk. A cache that is missing, read-only, full or damaged costs only time.

Numba's own raises in each of those cases, and would run machine code that has no checksum.
"""

import hashlib
import pickle
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from islands.core.atomic import atomic_file
from islands.core.errors import InputError


class CodeCache(NullCache):  # type: ignore[misc]
    """For one function. Its `folder` must change whenever its source or that of a callee does."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name

    def file_for(self, signature: Any, context: Any) -> Path:
        key = repr((signature, context.codegen().magic_tuple(), numba.__version__, sys.implementation.cache_tag))
        return self.folder / f"{self.name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.code"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            stored, payload = pickle.loads(zlib.decompress(self.file_for(signature, context).read_bytes()))
        except (OSError, zlib.error):
            return None
        return CompileResult._rebuild(context, *payload) if stored == signature else None

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # such code holds this process's addresses
            with suppress(InputError), atomic_file(self.file_for(signature, result.target_context)) as file:
                file.write(zlib.compress(dumps((signature, result._reduce())), 0))
