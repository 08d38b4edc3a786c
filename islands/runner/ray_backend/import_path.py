"""Where workers import from. Ray's own choice puts the working folder first, whatever it holds."""

import os
import sys
from pathlib import Path

from ray.job_config import JobConfig


class SameImportPath(JobConfig):
    """The workers of a private Ray import the modules that this process does."""

    def _serialize(self) -> str:
        # Ray has added its folders by now. A worker inserts each entry at the front, hence the reversal.
        folders = sorted((Path(entry).resolve() for entry in sys.path), key=_shadows_package)
        self._py_driver_sys_path = [str(folder) for folder in reversed(folders)]
        return super()._serialize()


class OwnImportPath(JobConfig):
    """The workers of a cluster import what their node has installed."""

    def _serialize(self) -> str:
        self._py_driver_sys_path = []
        return super()._serialize()


def _shadows_package(folder: Path) -> bool:
    """Whether it holds another `islands`, as a relative entry may once the working folder has changed."""
    ours = (Path(__file__).parents[2] / "__init__.py").resolve()
    namesakes = (folder / "islands" / "__init__.py", folder / "islands.py")
    return any(os.access(path, os.F_OK) and path.resolve() != ours for path in namesakes)
