"""The environment variables under which Ray is imported and started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

# Workers already fill the cores, and a threaded sum may round differently.
SINGLE_THREADED = {
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}

_ALWAYS = {
    # Ray's native handler would answer SIGTERM with a stack dump and an abort.
    "RAY_DISABLE_FAILURE_SIGNAL_HANDLER": "1",
    # Under `uv run`, Ray would copy the working folder and build an environment for the workers.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
_PRIVATE = {
    "RAY_AUTH_MODE": "token",
    # Despite its name, this keeps Ray on loopback on Linux too.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Workers get the priority that the same work has in process.
    "RAY_worker_niceness": "0",
}


def private_environment(**variables: str) -> dict[str, str]:
    """All of a private Ray's. The user's own RAY_ variables are meant for a cluster, and may point at it."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    return inherited | SINGLE_THREADED | _ALWAYS | _PRIVATE | variables


@contextmanager
def attaching_environment(**variables: str) -> Iterator[None]:
    """Afterwards it undoes every change, Ray's own too."""
    before = dict(os.environ)
    try:
        os.environ.update(_ALWAYS | variables)
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
