"""A third family, written with the public names alone: one lag behind a sine, whose level is a hidden signal."""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from islands import (
    AnyEquation,
    Family,
    Fit,
    FitSettings,
    FrontLayout,
    GroupFit,
    Member,
    Model,
    Nsga2,
    Sample,
    call,
)


@dataclass(frozen=True)
class Lag(AnyEquation):
    output: str
    source: str
    pole: float
    gain: float
    hidden: bool = False

    @property
    def expression(self):
        if self.hidden:
            return self.pole * Sample(self.output, 1) + self.gain * call("sin", Sample(self.source, 1))
        return self.gain * Sample(self.source)


class Program(NamedTuple):
    pole: float
    gains: np.ndarray

    def step(self, table, k):
        level = len(self.gains) + 1
        table[level, k] = self.pole * table[level, k - 1] + math.sin(table[0, k - 1])
        for output in range(len(self.gains)):
            table[1 + output, k] = self.gains[output] * table[level, k]


@dataclass(frozen=True)
class ToyModel(Model):
    equations: tuple[Lag, ...]
    method: ClassVar[str] = "toy"

    def program(self):
        return Program(self.equations[0].pole, np.array([each.gain for each in self.equations[1:]]))


class ToySettings(FitSettings):
    method: str = "toy"
    largest_gain: float = 2.0
    """No output's gain is larger."""


def model_of(training, genes):
    pole, *gains = map(float, genes)
    outputs = [Lag(name, "level", 0.0, gain) for name, gain in zip(training.outputs, gains, strict=True)]
    level, reach = Lag("level", training.inputs[0], pole, 1.0, hidden=True), 1 / (1 - pole)
    return ToyModel(training.inputs, (level, *outputs), training.ranges | {"level": (-reach, reach)})


def error_of(model, training):
    return math.hypot(*model.rmse(training.records).values())


class Toy(Family):
    """All outputs share the level, so they have one front."""

    settings = ToySettings
    front = FrontLayout({"pole": "pole", "rmse": "free run"}, "pole", "rmse", ("pole", "RMSE"), ("pole", "RMSE"))
    model_type = ToyModel

    def fit(self, training, settings, searches):
        def objectives(members):
            return np.array([(error_of(model_of(training, genes), training), genes[0]) for genes in members])

        count = len(training.outputs)
        search = Nsga2(objectives, [0] * (count + 1), [0.95] + [settings.largest_gain] * count, settings.population)
        run = searches.run(training.outputs, search)
        front = [
            Member(model_of(training, each.genome), training.outputs, {"pole": pole, "rmse": error})
            for each in run.archive[:5]
            for error, pole in [each.objectives]
        ]
        return Fit([GroupFit(front, 0, [each.objectives for each in run.archive], run)], settings, training)
