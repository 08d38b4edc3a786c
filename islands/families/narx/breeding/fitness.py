"""Fitness from the elites: niching, clustering, and everyone else's distance from them.

Distances are measured where the elites span 1 in each objective.
"""

import math
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled

ADAPTIVE = 0.0


class Sharing(NamedTuple):
    radius: float  # or ADAPTIVE, for the mean distance between elites
    clustering: bool


@compiled
def _normalised(points: Floats, elites: Floats) -> Floats:
    """Shape (2, points)."""
    scaled = np.empty((2, len(points)))
    for axis in range(2):
        low = high = elites[0, axis]
        for e in range(len(elites)):
            low, high = min(low, elites[e, axis]), max(high, elites[e, axis])
        span = high - low if high > low else 1.0
        for i in range(len(points)):
            scaled[axis, i] = (points[i, axis] - low) / span
    return scaled


@compiled
def elite_fitness(elites: Floats, sharing: Sharing) -> Floats:
    """For objectives of shape (elites, 2). The least crowded elite has 1, before any gain from clustering."""
    count = len(elites)
    scaled = _normalised(elites, elites)
    x, y = scaled[0], scaled[1]
    distances = np.empty((count, count))
    for i in range(count):
        for j in range(count):
            distances[i, j] = math.sqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2)
    radius = sharing.radius
    if radius == ADAPTIVE:
        radius = distances.sum() / max(count * (count - 1), 1) or 1.0
    crowding = np.zeros(count)
    for j in range(count):
        for i in range(count):
            crowding[i] += max(1.0 - distances[j, i] / radius, 0.0)
    least, centre_x, centre_y, gain = np.inf, x.sum() / count, y.sum() / count, 0.0
    for i in range(count):
        least = min(least, crowding[i])
        gain += math.sqrt((x[i] - centre_x) ** 2 + (y[i] - centre_y) ** 2) / count
    fitness = np.empty(count)
    for i in range(count):
        favoured = sharing.clustering and x[i] < centre_x and y[i] < centre_y
        fitness[i] = least / crowding[i] + (gain if favoured else 0.0)
    return fitness


@compiled
def population_fitness(points: Floats, elites: Floats, sharing: Sharing) -> tuple[Floats, Floats]:
    """The nearest elite's fitness less the distance to it, which can be negative; and that distance."""
    of_elites = elite_fitness(elites, sharing)
    scaled, scaled_elites = _normalised(points, elites), _normalised(elites, elites)
    fitness, distance = np.zeros(len(points)), np.full(len(points), np.inf)
    for e in range(len(elites)):
        x, y, inherited = scaled_elites[0, e], scaled_elites[1, e], of_elites[e]
        for i in range(len(points)):
            squared = (scaled[0, i] - x) ** 2 + (scaled[1, i] - y) ** 2
            fitness[i] = inherited if squared < distance[i] else fitness[i]
            distance[i] = min(squared, distance[i])
    for i in range(len(points)):
        distance[i] = math.sqrt(distance[i])
        fitness[i] -= distance[i]
    return fitness, distance
