"""The process that starts a private Ray and drives its crew. That Ray listens on loopback, and contacts nobody.

It takes the crew's calls from a socket, and answers with lists of events, warnings as text, or an error.
"""

import logging
import queue
import threading
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import ray
import ray._private.node

from islands.core.errors import IslandsError
from islands.runner.ray_backend.crew import RayCrew
from islands.runner.ray_backend.head import HeadWatch
from islands.runner.ray_backend.import_path import SameImportPath
from islands.runner.ray_backend.overrides import QUIET, do_nothing, overridden

# Ray's default is 30% of the memory. What does not fit goes to files in the temporary folder.
_OBJECT_STORE_BYTES = 256 * 2**20
_UNSTARTED = (
    "start_api_server",  # it asks cloud metadata addresses about the machine, even with usage statistics off
    # Nothing is scaled and no logs are forwarded, and each of these would take a second of a core from the search.
    "start_monitor",
    "start_log_monitor",
)


def main(descriptor: str, folder: str, cpus: str, patience: str) -> None:
    """The driver ends it, or else the process that sweeps up after the driver."""
    line, outbox = Connection(int(descriptor)), queue.SimpleQueue[Any]()
    try:
        _start(folder, int(cpus))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        line.send(IslandsError(f"Ray did not start ({reason}); one worker runs without it"))
        return
    crew = RayCrew(float(patience), False, HeadWatch(ray.get_runtime_context().gcs_address, float(patience)).check)
    logging.getLogger("islands").addHandler(_Forwarder(outbox))
    # The driver may be computing, so neither reading nor writing may hold up the crew.
    threading.Thread(target=_read, args=(line, crew), daemon=True).start()
    threading.Thread(target=_write, args=(line, outbox), daemon=True).start()
    while True:
        try:
            if events := crew.wait(may_block=True):
                outbox.put(events)
        except IslandsError as error:
            outbox.put(error)
            crew.want(0)


def _start(folder: str, cpus: int) -> None:
    with overridden(*((ray._private.node.Node, name, do_nothing) for name in _UNSTARTED)):
        ray.init(
            address="local",
            include_dashboard=False,
            num_cpus=cpus,
            num_gpus=0,
            resources={"TPU": 0},  # counting them would ask a metadata address
            object_store_memory=_OBJECT_STORE_BYTES,
            job_config=SameImportPath(),
            _temp_dir=folder,  # within a private one, because Ray opens its own to every user
            **QUIET,
        )


def _read(line: Connection, crew: RayCrew) -> None:
    while True:
        name, *arguments = line.recv()
        crew.call_soon(partial(getattr(crew, name), *arguments))


def _write(line: Connection, outbox: queue.SimpleQueue[Any]) -> None:
    while True:
        line.send(outbox.get())


class _Forwarder(logging.Handler):
    def __init__(self, outbox: queue.SimpleQueue[Any]) -> None:
        super().__init__()
        self._outbox = outbox

    def emit(self, record: logging.LogRecord) -> None:
        self._outbox.put(record.getMessage())
