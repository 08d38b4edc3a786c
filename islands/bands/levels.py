"""From the share that a band is to hold to its width."""

from statistics import NormalDist

import numpy as np

from islands.core.errors import InputError
from islands.families.ensemble import LEVELS, Floor

LEVEL = 0.9
"""Of every band and margin for which no other is asked."""


def require_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"a band's level must lie between 0 and 1, such as 0.9, and not be {level}")


def deviations_for(level: float) -> float:
    """Within so many, a normal error lies with this chance."""
    return -NormalDist().inv_cdf((1 - level) / 2)


def floor_at(floor: Floor, level: float) -> float:
    """Beyond the measured levels, the errors are taken to be normal."""
    known, wanted = [0.0, *map(deviations_for, LEVELS)], deviations_for(level)
    return float(np.interp(wanted, known, [0.0, *floor.widths])) * max(wanted / known[-1], 1.0)
