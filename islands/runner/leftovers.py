"""Removes what outlives a private Ray: busy workers, agents, the processes of a failed start, and its folder.

As a program, it waits for the driver's end and does so then, which covers SIGKILL. It imports nothing of ours.
"""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_PATIENCE_SECONDS = 5.0


@contextmanager
def swept_afterwards(folder: Path) -> Iterator[None]:
    # In its own session, so that a signal to the driver's group spares it.
    command = [sys.executable, "-P", __file__, str(folder)]
    nowhere = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, start_new_session=True
    ) as heir:
        try:
            yield
        finally:
            _sweep(folder)
            heir.kill()


def _sweep(folder: Path) -> None:
    deadline, processes = time.monotonic() + _PATIENCE_SECONDS, list[psutil.Process]()
    # A killed process loses its arguments and its files some time before it has ended.
    while (processes := [*_processes_of(folder), *filter(_is_alive, processes)]) and time.monotonic() < deadline:
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)
    shutil.rmtree(folder, ignore_errors=True)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _processes_of(folder: Path) -> list[psutil.Process]:
    """Each of Ray's processes names the folder among its arguments or, once it has renamed itself, logs there."""
    found, inside = [], f"{folder}{os.sep}"
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            command = " ".join(process.cmdline())
            if command.startswith("ray::"):
                ours = any(Path(file.path).is_relative_to(folder.resolve()) for file in process.open_files())
            else:
                ours = inside in command and (f"{os.sep}ray{os.sep}" in command or "ray_backend.keeper" in command)
            if ours:
                found += [process, *process.children(recursive=True)]
    return found


if __name__ == "__main__":
    sys.stdin.read()
    _sweep(Path(sys.argv[1]))
