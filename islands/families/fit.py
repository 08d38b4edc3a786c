"""The result of a fit, whatever its family."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from islands.core.bad_cells import BadCells
from islands.core.equation import AnyEquation
from islands.core.training import Training
from islands.families.ensemble import Ensemble
from islands.families.family import group_name
from islands.families.model import Model
from islands.families.settings import FitSettings
from islands.runner.loop import RunResult


@dataclass(frozen=True)
class Member:
    """One member of a front.

    `model` has this member's equations for the front's `outputs`, and the chosen ones for any others. `figures` has a
    number for each column that the family's `FrontLayout` names.
    """

    model: Model[Any]
    outputs: tuple[str, ...]
    figures: dict[str, float]

    @property
    def equations(self) -> list[AnyEquation]:
        """Those of the front's outputs and of their hidden signals."""
        return self.model.equations_for(self.outputs)

    @property
    def equation(self) -> AnyEquation:
        """That of the front's first output."""
        return next(each for each in self.equations if each.output == self.outputs[0])


@dataclass(frozen=True)
class GroupFit:
    """The `front` of some outputs that were searched together, the place of the `chosen` member, and the search's
    `run`.

    `trade_off` has the (error, cost) points by which a study compares fronts. A front that was solved for has no run.
    """

    front: list[Member]
    chosen: int
    trade_off: list[tuple[float, float]]
    run: RunResult[Any] | None = None

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.front[0].outputs

    @property
    def name(self) -> str:
        return group_name(self.outputs)


@dataclass(frozen=True)
class Fit:
    """A fit's `groups` of outputs, each with its front, and the `settings` and `training` data that it had.

    `model` is the chosen model, and `outputs` gives each output's group.
    """

    groups: list[GroupFit]
    settings: FitSettings
    training: Training
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the fit found and did, in sentences."""
    baselines: dict[str, Model[Any]] = field(default_factory=dict)
    """Plainer models, by label, which are scored beside the chosen one."""
    tables: dict[str, list[list[str]]] = field(default_factory=dict)
    """Further figures to print, by heading. The first row of each is its header, and the last column holds numbers."""
    prior_worths: dict[str, float] = field(default_factory=dict)
    """By a group's name, how many measured samples the prior counted as."""
    bad_cells: list[BadCells] = field(default_factory=list)
    """Those that were left out of the training records."""
    ensemble: Ensemble = field(default_factory=Ensemble)
    """The family gives its `peers`, if it has found other good models."""
    linear: Model[Any] | None = None
    """The best linear model. Only a fit into a folder looks for it."""

    @cached_property
    def model(self) -> Model[Any]:
        return replace(self.groups[0].front[self.groups[0].chosen].model, ensemble=self.ensemble)

    @property
    def outputs(self) -> dict[str, GroupFit]:
        return {output: group for group in self.groups for output in group.outputs}
