"""Simulated plants with hidden signals, and a search space on any of them."""

import numpy as np
from scipy.signal import lfilter

from islands import Record
from islands.core.training import Training
from islands.families.narx.hidden.fitter import NetworkFitter
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.search_space import prepare
from islands.families.narx.settings import NarxSettings

RESONANCE, LAG = ([0, 0.14], [1, -1.5, 0.64]), ([0, 0.3], [1, -0.7])


def backlash(u, play=0.4):
    followed = np.zeros(len(u))
    for k in range(1, len(u)):
        followed[k] = min(max(followed[k - 1], u[k] - play), u[k] + play)
    return followed


LAWS = {
    "filter, static curve": lambda u: np.clip(lfilter(*RESONANCE, u), -0.4, 0.6),
    "static curve, filter": lambda u: lfilter(*RESONANCE, u - np.clip(u, -0.3, 0.3)),
    "filter, static curve, filter": lambda u: lfilter(*LAG, np.minimum(lfilter(*RESONANCE, u), 0.3)),
    "backlash, filter": lambda u: lfilter(*LAG, backlash(u)),
}


def record_of(law, seed, rows=700, noise=0.01):
    """The input lies about 5, and the output about 100 in units that are ten times as fine."""
    random = np.random.default_rng(seed)
    u = lfilter([0.5], [1, -0.5], random.uniform(-2, 2, rows + 201)[np.cumsum(random.random(rows + 200) < 0.25)])
    y = law(u)[-rows:]
    return Record({"u": 5 + u[-rows:], "y": 100 + 10 * (y + random.normal(0, noise * y.std(), rows))})


def spaces_of(record, outputs=("y",), **settings):
    """The plain space of the first output, and the hidden one of all."""
    chosen = NarxSettings(**settings)
    training, spaces = prepare(Training.from_records([record], ["u"], outputs), chosen)
    return spaces[0], HiddenSpace(training, [space.survey for space in spaces], chosen)


def fitter_of(record, **settings):
    space = spaces_of(record, **settings)[1]
    return NetworkFitter(space, space.sample)
