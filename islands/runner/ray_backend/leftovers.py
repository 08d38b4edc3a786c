"""Ends the processes that outlive `ray.shutdown`: busy workers, agents, and those of a failed start."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PATIENCE_SECONDS = 5.0


@contextmanager
def ending_leftovers(folder: Path) -> Iterator[None]:
    """Notes our descendants that belong to the Ray in `folder`, and kills those that survive the block."""
    # Noted first, because a worker stops being our descendant when its raylet ends.
    processes: list[psutil.Process] = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(str(folder) in argument for argument in child.cmdline()):
                processes += [child, *child.children(recursive=True)]
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for process in processes:
            with suppress(psutil.Error):
                while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                    time.sleep(0.005)
