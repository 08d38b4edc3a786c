"""Writing a file so that readers see the old one or the whole new one, never a part."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from islands.core.errors import WriteError

# The name of a file being written. Only a killed process leaves one behind.
PARTIAL_PATTERN = ".islands-*.partial"


@contextmanager
def atomic_file(path: Path, follow_link: bool = False) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` when the block ends well.

    Only a path that the user has named may `follow_link`. A link among a folder's own files could lead anywhere.
    """
    try:
        target = Path(os.path.realpath(path)) if follow_link else path
        is_there = target.exists() and not target.is_symlink()
        if is_there and not target.is_file():
            raise WriteError(f"cannot write {path}: it is a folder or a device; name a file")
        partial = target.with_name(PARTIAL_PATTERN.replace("*", secrets.token_hex(8)))
        try:
            with partial.open("xb") as file:
                if is_there:
                    shutil.copymode(target, partial)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cure = "free some space" if full else "choose an existing folder that you can write to"
        raise WriteError(f"cannot write {path}: {os.strerror(error.errno) if error.errno else error}; {cure}") from None


def write_text(path: Path, text: str, follow_link: bool = False) -> None:
    """Write `text` as UTF-8, with LF line ends on every system."""
    with atomic_file(path, follow_link) as file:
        file.write(text.encode())
