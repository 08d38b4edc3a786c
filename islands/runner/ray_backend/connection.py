"""A pool on a Ray that is up: the caller's own, or else the cluster at an address."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from islands.core.errors import InputError
from islands.runner.backends import is_ray_worker
from islands.runner.pool import Pool
from islands.runner.ray_backend.environment import attaching_environment
from islands.runner.ray_backend.head import HeadWatch
from islands.runner.settings import MAX_WORKERS, Placement
from islands.runner.shipping import Shipping


@contextmanager
def cluster_backend(placement: Placement) -> Iterator[Pool]:
    """Only what it started is ended afterwards."""
    with attaching_environment():  # Ray reads some variables on import
        import ray

        from islands.runner.ray_backend.attached import attached_ray
        from islands.runner.ray_backend.crew import RayCrew

    address = placement.address
    with ExitStack() as stack:
        if callers := ray.is_initialized():
            if address not in (None, "auto") and address != (joined := ray.get_runtime_context().gcs_address):
                raise InputError(f"this process has joined the Ray at {joined}, not {address}; give address='auto'")
        else:
            stack.enter_context(attached_ray(str(address)))
        # The caller's connection may lead through a proxy, and is the caller's to watch.
        watch = None if callers else HeadWatch(ray.get_runtime_context().gcs_address, placement.patience)
        crew, shipping = RayCrew(placement.patience, bool(address), watch.check if watch else lambda: None), Shipping()
        # A task holds its CPU while it waits, so it had better work. Such tasks may hold all that there are.
        pool = Pool(crew, placement.workers or MAX_WORKERS, is_ray_worker(), shipping.pack)
        try:
            yield pool
        finally:
            pool.close()
            shipping.close()
            if callers and ray.is_initialized():  # otherwise the actors end with our connection
                crew.dismiss()
