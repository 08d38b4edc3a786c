"""Tiny searches, with which idle cores compile the code that a first fit will need later on."""

import numpy as np

from islands.core.plants import PLANTS
from islands.core.search import Epoch
from islands.core.streams import open_stream
from islands.core.training import Training
from islands.families.narx.breeding.breeder import Breeder
from islands.families.narx.breeding.fitness import ADAPTIVE, Sharing
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.hidden.walks import Wirers
from islands.families.narx.refinement.fitter import Fitter
from islands.families.narx.refinement.walks import Refiner
from islands.families.narx.search_space import SearchSpace, prepare
from islands.families.narx.settings import NarxSettings

_WORK = 2e7


def free_runs() -> None:
    training, space = _space()
    refiner = Refiner([Fitter(space, 0, space.sample)], [space.grammar(0, True)], None, Sharing(ADAPTIVE, True), 9)
    refiner.work(refiner.begin(0, space.survey.sketch), _WORK, [], open_stream(0, 0, 0, 0))
    wirer = Wirers(HiddenSpace(training, [space.survey], space.settings)).of(0)
    wirer.work(wirer.begin(), 10 * _WORK, np.random.default_rng(0))


def breeding() -> None:
    _, space = _space()
    breeder, grammar, epoch = Breeder(space, 0), space.grammar(0, True), Epoch(0, 0, 0, 1)
    population = breeder.begin(grammar, 0, 0)
    breeder.evolve(population, grammar, epoch)
    breeder.settle(population, grammar, epoch, [np.array([1])])


def _space() -> tuple[Training, SearchSpace]:
    given = Training.from_records([PLANTS["B"].record(150, 0)], ["u"], ["y"])
    training, (space,) = prepare(given, NarxSettings(ny=2, nu=2, origin="zero", survey=False))
    return training, space
