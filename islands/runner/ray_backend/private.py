"""A local Ray that listens on loopback, contacts nobody and leaves nothing behind.

Ray has no public switches for much of this, which is why the package pins its minor version.
"""

import logging
import os
import secrets
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import ray
import ray._private.node
import ray._private.ray_constants
import ray._private.utils
import ray._private.worker
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

from islands.core.errors import IslandsError
from islands.runner.ray_backend.environment import SINGLE_THREADED, private_environment
from islands.runner.ray_backend.import_path import SameImportPath
from islands.runner.ray_backend.leftovers import ending_leftovers
from islands.runner.ray_backend.signals import SignalGuard

# Ray's default is 30% of the memory. What does not fit goes to files in the temporary folder.
_OBJECT_STORE_BYTES = 256 * 2**20
# A socket's path may have 103 bytes on macOS. Ray adds up to 68, and our own folders 19.
_MAX_TEMP_PATH_BYTES = 16


def _do_nothing(*args: object, **kwargs: object) -> None:
    pass


_OVERRIDES_WHILE_STARTING = (
    # The API server asks cloud metadata addresses about the machine, even with usage statistics off.
    (ray._private.node.Node, "start_api_server", _do_nothing),
    (ray._private.utils, "set_sigterm_handler", _do_nothing),
    # This thread prints a worker's death at length. The back end reports it in one line.
    (ray._private.worker, "listen_error_messages", _do_nothing),
    # If the caller imported Ray first, these were read before our variables were set.
    (ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
    (ray._private.ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    (ray._private.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
)


@contextmanager
def private_ray(cpus: int) -> Iterator[None]:
    """Starts a private Ray, connects this process to it, and ends it however the block is left."""
    with SignalGuard() as signals, ExitStack() as cleanup:
        logger = logging.getLogger("ray")
        cleanup.callback(logger.setLevel, logger.level)
        try:
            folder = _make_folder()
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            cleanup.callback(_stop, folder)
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
    with environment, warnings.catch_warnings(action="ignore"), ExitStack() as overrides:
        for owner, name, value in _OVERRIDES_WHILE_STARTING:
            overrides.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        _forget_token()
        ray.init(
            address="local",
            include_dashboard=False,
            num_cpus=cpus,
            num_gpus=0,
            resources={"TPU": 0},  # counting them would ask a metadata address
            object_store_memory=_OBJECT_STORE_BYTES,
            job_config=SameImportPath(),
            log_to_driver=False,
            logging_level=logging.CRITICAL,
            _temp_dir=str(folder / "r"),  # nested, because Ray opens its own folder to every user
        )


def _stop(folder: Path) -> None:
    with ending_leftovers(folder):
        ray.shutdown(wait_for_processes=True)
    _forget_token()


def _forget_token() -> None:
    """Ray caches its token and mode for the life of the process, which would lock out the next Ray."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
