"""How many cores this process can keep busy."""

import math
import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# Each set of files holds a quota and its period: for control groups version 2, then version 1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def available_cores() -> int:
    """The cores that the affinity mask and a container's CPU quota leave to this process."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for names in _QUOTA_FILES:
        try:
            quota, period = (int(word) for name in names for word in (_CGROUP / name).read_text().split())
        except (OSError, ValueError):  # no such group, or the quota is "max"
            continue
        if quota > 0:
            return min(cores, math.ceil(quota / period))
    return cores
