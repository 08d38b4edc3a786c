"""Sends a service to the cluster, with those of the user's modules that its nodes may not have."""

import pickle
import site
import sys
import sysconfig
from types import ModuleType
from typing import Any

import ray
from ray import cloudpickle

from islands.core.errors import IslandsError
from islands.runner.ray_backend import worker
from islands.runner.ray_backend.failures import summary
from islands.runner.tasks import Service

_registry: Any = cloudpickle


class Shipping:
    """Until it is closed, functions and classes of modules that aren't installed are pickled with their code."""

    def __init__(self, to_other_machines: bool) -> None:
        self._to_other_machines = to_other_machines
        self._registered: list[ModuleType] = []

    def put(self, service: Service) -> Any:
        """A reference, of which each node fetches one copy for all of its actors."""
        # A module that holds a lock or a loaded library can't travel, but the nodes may have it.
        for modules in ([worker, *_own_modules()], [worker]) if self._to_other_machines else ([],):
            self.close()
            known = _registry.list_registry_pickle_by_value()
            self._registered = [module for module in modules if module.__name__ not in known]
            for module in self._registered:
                _registry.register_pickle_by_value(module)
            try:
                return ray.put(service)
            except (TypeError, ValueError, pickle.PicklingError) as error:
                failure = error
        raise IslandsError(f"the search cannot be pickled for workers: {summary(failure)}") from failure

    def close(self) -> None:
        while self._registered:
            _registry.unregister_pickle_by_value(self._registered.pop())


def _own_modules() -> list[ModuleType]:
    libraries = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib"))
    installed, modules = (*libraries, *site.getsitepackages(), site.getusersitepackages()), []
    for name, module in list(sys.modules.items()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        own = file.endswith(".py") and not file.startswith(installed) and module.__name__ == name
        if own and name.partition(".")[0] not in ("islands", "ray", "__main__"):
            modules.append(module)
    return modules
