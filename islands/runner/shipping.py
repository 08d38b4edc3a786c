"""Packs a service for a cluster, with those of the user's modules that its nodes may not have."""

import pickle
import site
import sys
import sysconfig
from contextlib import suppress
from types import ModuleType

import cloudpickle

from islands.runner.tasks import Service


class Shipping:
    """Until it is closed, functions and classes of modules that aren't installed are pickled with their code."""

    def __init__(self) -> None:
        self._registered: list[ModuleType] = []

    def pack(self, service: Service) -> bytes:
        self.close()
        known = cloudpickle.list_registry_pickle_by_value()
        self._registered = [module for module in _own_modules() if module.__name__ not in known]
        for module in self._registered:
            cloudpickle.register_pickle_by_value(module)
        with suppress(TypeError, ValueError, pickle.PicklingError):
            return bytes(cloudpickle.dumps(service))
        self.close()  # a module that holds a lock or a loaded library can't travel, but the nodes may have it
        return bytes(cloudpickle.dumps(service))

    def close(self) -> None:
        while self._registered:
            cloudpickle.unregister_pickle_by_value(self._registered.pop())


def _own_modules() -> list[ModuleType]:
    libraries = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib"))
    installed, modules = (*libraries, *site.getsitepackages(), site.getusersitepackages()), []
    for name, module in list(sys.modules.items()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        own = file.endswith(".py") and not file.startswith(installed) and module.__name__ == name
        if own and name.partition(".")[0] not in ("islands", "ray", "__main__"):
            modules.append(module)
    return modules
