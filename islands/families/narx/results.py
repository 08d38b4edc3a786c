"""The chosen finalists as a model, fronts and words."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from islands.core.training import Training
from islands.families.fit import GroupFit, Member
from islands.families.model import errors_of, pooled_error
from islands.families.narx.model.equation import Equation
from islands.families.narx.model.limits import limits_for
from islands.families.narx.model.model import NarxModel
from islands.fitting.choice.joint import Team, as_one
from islands.fitting.choice.rules import AMPLIFIED, JUDGED_ROWS, SETTLING_ROWS, Finalist
from islands.fitting.hidden_start import HIDDEN_START_ROWS
from islands.fitting.survey.survey import Survey
from islands.runner.loop import RunResult

_STEPS_AHEAD = (1, 3, 10)
_TRIED_STARTS, _TRIED_ROWS = 4, 20_000
_NATURES = {"unstable": "is unstable on its own", "chaotic": "is chaotic and magnifies any small error"}


def equations_of(team: Sequence[Finalist]) -> tuple[Equation, ...]:
    hidden = dict.fromkeys(equation for each in team for equation in each.hidden)
    return cast(tuple[Equation, ...], (*hidden, *(each.equation for each in team)))


def model_of(training: Training, team: Team) -> NarxModel:
    """If the team is for only some of the outputs, any other that it reads is an input."""
    own, read = [each.equation.output for each in team], {name for each in team for name in each.signals}
    inputs = training.inputs + tuple(name for name in training.outputs if name in read and name not in own)
    equations = equations_of(team)
    ranges = {name: training.ranges[name] for name in (*inputs, *own)}
    ranges |= {name: levels for each in team for name, levels in each.hidden_ranges.items()}
    limits = limits_for(equations, ranges, [each.equation.output for each in team if each.stability != "stable"])
    noise = {each.equation.output: each.noise for each in team if each.noise is not None}
    likely = tuple(each.equation.output for each in team if each.criterion != "free run")
    seen = {name: values for each in team for name, values in each.seen_states.items()}
    errors = {name: pair for each in team for name, pair in each.errors.items()}
    return NarxModel(
        inputs,
        equations,
        ranges,
        training.sample_time,
        limits,
        noise,
        HIDDEN_START_ROWS * any(each.hidden for each in team),
        likely,
        seen_states=seen,
        errors=errors,
    )


def error_in_use(training: Training, finalist: Finalist) -> float:
    """Of the free run of one that reads no other output, with or without settling rows, whichever is less."""
    output = finalist.equation.output
    judged = training.sample(JUDGED_ROWS, output)
    models = (replace(model_of(judged, (finalist,)), settling_rows=rows) for rows in (0, SETTLING_ROWS))
    return min(errors_of(model, judged.records, None)[output] for model in models)


class Results:
    """A member's errors are those that its model gives on the measured records, as anyone can check."""

    def __init__(self, training: Training, team: Team, surveys: Sequence[Survey]) -> None:
        self._training, self._team, self._surveys = training, team, surveys
        self._records, self._model = training.measured.records, model_of(training, team)
        self._settling_rows = SETTLING_ROWS if self._needs_settling() else 0

    def group(self, places: Sequence[int], front: list[Team], run: RunResult[Any] | None) -> GroupFit:
        """For the outputs in these `places` of each team. The errors of several are geometric means."""
        outputs, members = tuple(self._training.outputs[place] for place in places), []
        for team in front:
            model = model_of(self._training, team)
            model = replace(model, settling_rows=max(model.settling_rows, self._settling_rows))
            own = as_one(tuple(team[place] for place in places))
            errors = (errors_of(model, self._records, steps) for steps in (1, None))
            one_step, free_run = (pooled_error([each[name] for name in outputs]) for each in errors)
            figures = {
                "terms": sum(len(equation.terms) for equation in model.equations_for(outputs)),
                "complexity": float(own.complexity),
                "one_step_rmse": one_step,
                "free_run_rmse": free_run,
                "held_out_rmse": float(own.held_out_error),
            }
            members.append(Member(model, outputs, figures))
        trade_off = [(member.figures["free_run_rmse"], member.figures["terms"]) for member in members]
        chosen = [all(map(Finalist.is_same_model, team, self._team)) for team in front].index(True)
        return GroupFit(members, chosen, trade_off, run)

    def warnings(self) -> list[str]:
        pairs = zip(self._surveys, self._team, strict=True)
        found = [doubt for survey, chosen in pairs for doubt in survey.doubts(chosen.prediction_error)]
        for chosen in self._team:
            output = chosen.equation.output
            if chosen.stability != "stable":
                errors = ", ".join(f"{errors_of(self._model, self._records, n)[output]:.3g}" for n in _STEPS_AHEAD)
                found.append(
                    f"{output!r} {_NATURES[chosen.stability]}, so a free run can't follow the record; "
                    f"its RMSE {', '.join(map(str, _STEPS_AHEAD))} steps ahead is {errors}"
                )
            elif not self._beats_mean(chosen):
                found.append(f"no model simulates {output!r} better than its mean; check the inputs and their lags")
        return found

    def notes(self) -> list[str]:
        found = [note for survey in self._surveys for note in survey.notes]
        for chosen in self._team:
            if chosen.criterion != "free run":
                found.append(
                    f"The equation for {chosen.equation.output!r} was fitted together with its noise, so the front's "
                    "held-out errors are one step ahead."
                )
        return found

    def _beats_mean(self, chosen: Finalist) -> bool:
        """A plant's own model needn't do so in a free run, where a controller has cancelled a disturbance."""
        output = chosen.equation.output
        if chosen.criterion != "free run" and chosen.signals - {output}:
            return True
        return bool(chosen.equation.reads) and chosen.free_run_error < self._training.measured.signal(output).std()

    def _needs_settling(self) -> bool:
        """Whether runs from a few measured rows, at several places, are much worse than the fit's own run."""
        sample = self._training.measured
        start, stop = sample.spans[np.diff(sample.spans).argmax()]
        stop = min(stop, start + _TRIED_ROWS)
        if stop - start < 3 * SETTLING_ROWS + self._model.start_rows or any(
            e.stability != "stable" for e in self._team
        ):
            return False
        records = sample.cut([(start + shift, stop) for shift in range(_TRIED_STARTS)], 0).records
        few, many = (
            errors_of(self._model, records, None, self._model.start_rows + rows) for rows in (0, SETTLING_ROWS)
        )
        return any(few[name] > AMPLIFIED * many[name] and math.isfinite(many[name]) for name in few)
