"""Chooses the Ray to run on: the caller's if it is up, and otherwise a private one."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from islands.runner.cores import available_cores
from islands.runner.ray_backend.environment import SINGLE_THREADED, private_environment

if TYPE_CHECKING:
    from islands.runner.ray_backend.actors import RayBackend

# Further processes on one machine cost memory and start-up time, and gain nothing.
_MAX_WORKERS_PER_CORE = 4


@contextmanager
def open_ray_backend(workers: int) -> Iterator["RayBackend"]:
    """A back end of at most `workers` actors. Only what it started is ended afterwards."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        from islands.runner.ray_backend.actors import RayBackend

        with closing(RayBackend(workers, runtime_env={"env_vars": SINGLE_THREADED})) as backend:
            yield backend
        return

    with private_environment():  # Ray reads some variables when it is imported
        from islands.runner.ray_backend.actors import RayBackend
        from islands.runner.ray_backend.private import private_ray

    cores = available_cores()
    backend = RayBackend(min(workers, _MAX_WORKERS_PER_CORE * cores))
    with private_ray(cpus=min(workers, cores)), closing(backend):
        yield backend
