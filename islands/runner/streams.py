"""The runner's own random numbers."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    """Keeps the runner's streams apart from each other and from a search's."""

    TOPOLOGY = 1
    EMIGRANTS = 2


def stream(purpose: Purpose, seed: int, island: int, generation: int) -> np.random.Generator:
    """A generator that depends on its arguments alone, so that no random state needs saving."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(island, generation, purpose)))
