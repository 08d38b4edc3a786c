"""Changes to Ray's internals, in force while it starts or attaches.

Ray has no public switches for these, which is why the package pins its minor version.
"""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import ray._private.ray_constants
import ray._private.utils
import ray._private.worker
from ray._raylet import AuthenticationTokenLoader, Config  # type: ignore[attr-defined]

Override = tuple[object, str, object]
QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.CRITICAL}


def do_nothing(*args: object, **kwargs: object) -> None:
    pass


_ALWAYS: tuple[Override, ...] = (
    (ray._private.utils, "set_sigterm_handler", do_nothing),
    # This thread prints a worker's death at length. The back end reports it in one line.
    (ray._private.worker, "listen_error_messages", do_nothing),
    # If the caller imported Ray first, these were read before our variables were set.
    (ray._private.ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    (ray._private.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
)


@contextmanager
def overridden(*overrides: Override) -> Iterator[None]:
    with warnings.catch_warnings(action="ignore"), ExitStack() as undo:
        for owner, name, value in _ALWAYS + overrides:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        yield


def forget_token() -> None:
    """Ray caches its token and mode for the life of the process, which would lock out the next Ray."""
    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()
