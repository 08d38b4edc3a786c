"""Where workers import from. Ray's own choice puts the working folder first, whatever it holds."""

import sys

from ray.job_config import JobConfig


class SameImportPath(JobConfig):
    """The workers of a private Ray import the modules that this process does."""

    def _serialize(self) -> str:
        # Ray has added its folders by now. A worker inserts each entry at the front, hence the reversal.
        self._py_driver_sys_path = sys.path[::-1]
        return super()._serialize()


class OwnImportPath(JobConfig):
    """The workers of a cluster import what their node has installed."""

    def _serialize(self) -> str:
        self._py_driver_sys_path = []
        return super()._serialize()
