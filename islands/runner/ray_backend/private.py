"""A local Ray that listens on loopback, contacts nobody and leaves nothing behind."""

import logging
import os
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import ray
import ray._private.node
import ray._private.ray_constants

from islands.core.errors import IslandsError
from islands.runner.ray_backend.environment import SINGLE_THREADED, private_environment
from islands.runner.ray_backend.import_path import SameImportPath
from islands.runner.ray_backend.leftovers import swept_afterwards
from islands.runner.ray_backend.overrides import QUIET, do_nothing, forget_token, overridden
from islands.runner.signals import SignalGuard

# Ray's default is 30% of the memory. What does not fit goes to files in the temporary folder.
_OBJECT_STORE_BYTES = 256 * 2**20
# A socket's path may have 103 bytes on macOS. Ray adds up to 68, and our own folders 19.
_MAX_TEMP_PATH_BYTES = 16

_start_ray_processes: Any = ray._private.node.Node.start_ray_processes


def _start_and_await_raylet(node: Any) -> None:
    """Ray's own wait follows, and reports a failure. It looks only once a second."""
    _start_ray_processes(node)
    deadline = time.monotonic() + 2
    while time.monotonic() < deadline and not node.get_gcs_client().get_all_node_info(timeout=30):
        time.sleep(0.02)


_OVERRIDES = (
    # The API server asks cloud metadata addresses about the machine, even with usage statistics off.
    (ray._private.node.Node, "start_api_server", do_nothing),
    # Nothing is scaled and no logs are forwarded, and each of these would take a second to start.
    (ray._private.node.Node, "start_monitor", do_nothing),
    (ray._private.node.Node, "start_log_monitor", do_nothing),
    (ray._private.node.Node, "start_ray_processes", _start_and_await_raylet),
    (ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
)


@contextmanager
def private_ray(cpus: int) -> Iterator[None]:
    """Starts a private Ray, connects this process to it, and ends it however the block is left."""
    with SignalGuard() as signals, ExitStack() as cleanup:
        logger = logging.getLogger("ray")
        cleanup.callback(logger.setLevel, logger.level)
        try:
            folder = _make_folder()
            cleanup.callback(forget_token)
            cleanup.enter_context(swept_afterwards(folder))
            cleanup.callback(_stop)
            _start(folder, cpus)
        except Exception as error:
            reason = str(error).strip().partition("\n")[0] or type(error).__name__
            raise IslandsError(f"Ray did not start ({reason}); one worker runs without it") from error
        with signals.released():
            yield


def _make_folder() -> Path:
    short_enough = len(os.fsencode(tempfile.gettempdir())) <= _MAX_TEMP_PATH_BYTES or os.name != "posix"
    return Path(tempfile.mkdtemp(prefix="islands-", dir=None if short_enough else "/tmp"))


def _start(folder: Path, cpus: int) -> None:
    # Ray's processes inherit these variables. This process has its own back as soon as they are up.
    environment = private_environment(RAY_AUTH_TOKEN=secrets.token_hex(32), RAY_TMPDIR=str(folder), **SINGLE_THREADED)
    with environment, overridden(*_OVERRIDES):
        forget_token()
        ray.init(
            address="local",
            include_dashboard=False,
            num_cpus=cpus,
            num_gpus=0,
            resources={"TPU": 0},  # counting them would ask a metadata address
            object_store_memory=_OBJECT_STORE_BYTES,
            job_config=SameImportPath(),
            _temp_dir=str(folder / "r"),  # nested, because Ray opens its own folder to every user
            **QUIET,
        )


def _stop() -> None:
    """The sweep that follows ends Ray's processes a second sooner than Ray would."""
    with overridden((ray._private.node.Node, "kill_all_processes", do_nothing)):
        ray.shutdown()
