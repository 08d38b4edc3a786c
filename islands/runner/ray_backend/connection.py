"""Chooses the Ray to run on: the caller's if it is up, the cluster at an address, or else a private one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from joblib import cpu_count

from islands.core.errors import InputError
from islands.runner.ray_backend.environment import attaching_environment, private_environment
from islands.runner.ray_backend.head import HeadWatch
from islands.runner.settings import MAX_WORKERS, Placement

if TYPE_CHECKING:
    from islands.runner.ray_backend.pool import RayBackend

# Further processes on one machine cost memory and start-up time, and gain nothing.
_MAX_WORKERS_PER_CORE = 4


@contextmanager
def open_ray_backend(placement: Placement) -> Iterator["RayBackend"]:
    """Only what it started is ended afterwards."""
    address, workers = placement.address, placement.workers or MAX_WORKERS
    with attaching_environment() if address else private_environment():  # Ray reads some variables on import
        import ray

        from islands.runner.ray_backend.attached import attached_ray
        from islands.runner.ray_backend.crew import Crew
        from islands.runner.ray_backend.pool import RayBackend
        from islands.runner.ray_backend.private import private_ray
        from islands.runner.ray_backend.shipping import Shipping

    with ExitStack() as stack:
        if callers := ray.is_initialized():
            if address not in (None, "auto") and address != (joined := ray.get_runtime_context().gcs_address):
                raise InputError(f"this process has joined the Ray at {joined}, not {address}; give address='auto'")
        elif address:
            stack.enter_context(attached_ray(address))
        else:
            cores = cpu_count()
            stack.enter_context(private_ray(cpus=min(workers, cores)))
            workers = min(workers, _MAX_WORKERS_PER_CORE * cores)
        # The caller's connection may lead through a proxy, and is the caller's to watch.
        watch = None if callers else HeadWatch(ray.get_runtime_context().gcs_address, placement.patience)
        crew = Crew(placement.patience, bool(address), watch.check if watch else lambda: None)
        backend = RayBackend(crew, Shipping(to_other_machines=callers or bool(address)), workers)
        try:
            yield backend
        finally:
            backend.close()
            if callers and ray.is_initialized():  # otherwise the actors end with our connection
                crew.dismiss()
