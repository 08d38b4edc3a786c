"""Fits equations to all the training data, by the free run and with their noise, and makes models of the results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple, TypeVar, cast

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, InputError
from islands.core.limits import MAX_SUBSTEPS
from islands.core.noise import Noise
from islands.core.records import Record
from islands.core.training import Training
from islands.families.ensemble import Ensemble
from islands.families.physical import descent
from islands.families.physical.model import PhysicalModel
from islands.families.physical.problem import PointProblem
from islands.families.physical.runs import Point, Runs, pooled
from islands.families.physical.uncertainty import uncertainty_at
from islands.fitting.choice import rules
from islands.fitting.choice.adequacy import NOISE_ROUNDS, is_only_noise, noise_of
from islands.fitting.choice.rules import Finalist
from islands.fitting.correlation import correlation_length
from islands.fitting.hidden_start import HIDDEN_START_ROWS, error_sizes, seen_states

Physical = TypeVar("Physical", bound=PhysicalModel)

_TOO_STIFF = (
    f"the equations are too stiff to integrate in {MAX_SUBSTEPS:,} steps for each sample; "
    "give the fastest state an equation for its rest in place of its derivative, or bound its parameters"
)
_MOST_STARTS = 400  # the normal matrix grows with their square


class Polished(NamedTuple):
    model: PhysicalModel
    figures: Finalist
    is_too_stiff: bool


def history_for(model: PhysicalModel, training: Training, most_rows: int = rules.JUDGED_ROWS) -> Training:
    """Of long data, a part. Of very many spans, the longest."""
    unknowns = sum(not each.fixed for each in model.numbers.values())
    sample = training.with_history(model.largest_lag, max(unknowns + 1, 3)).sample(most_rows, model.outputs[0])
    states = sum(each.signal not in model.inputs for each in model.states)
    longest = np.argsort(-np.diff(sample.spans)[:, 0], kind="stable")[: max(_MOST_STARTS // max(states, 1), 1)]
    return sample.cut(sample.spans[np.sort(longest)].tolist(), sample.lag)


@contextmanager
def repeatably() -> Iterator[None]:
    """The number of threads would change LAPACK's rounding. Runs that diverge are expected."""
    with threadpool_limits(1), np.errstate(all="ignore"):
        yield


def finalists_from(runs: Runs, start: Point | None, complexity: float = 0.0) -> list[Polished]:
    """The fit to the free run, and then that with the noise. There are none if it diverges."""
    if not (point := start and descent.descended(runs, start, descent.EXACTLY)):
        return []
    point = descent.with_enough_substeps(runs, point, descent.EXACTLY)
    if not (plain := descent.descended(runs, point, descent.EXACTLY)):
        return []
    point, noises = plain, _noises(runs, runs.residual(plain))
    for _ in range(NOISE_ROUNDS if any(map(any, noises)) else 0):
        point = descent.descended(runs, point, descent.EXACTLY, noises) or point
        noises = _noises(runs, runs.residual(point))
    return [_fitted(runs, plain, complexity, ()), _fitted(runs, point, complexity, noises)]


def winners_among(found: Sequence[Polished], white_price: float) -> tuple[list[Polished], Polished]:
    """The front, and the chosen one."""
    plain, likely = (
        [f.figures for f in found if (f.figures.criterion == "free run") == side] for side in (True, False)
    )
    group, by_figures = rules.contest(plain, likely, white_price), {id(each.figures): each for each in found}
    chosen = rules.best_of(group, white_price)
    if by_figures[id(chosen)].is_too_stiff:
        raise InputError(_TOO_STIFF)
    best = {each.complexity: each for each in sorted(group, key=lambda each: -each.held_out_error)}
    front = rules.front_of(list((best | {chosen.complexity: chosen}).values()), chosen)
    return [by_figures[id(each)] for each in front], by_figures[id(chosen)]


def refitted(model: Physical, records: Sequence[Record]) -> Physical:
    given = Training.from_records(records, model.inputs, model.outputs, bridge=True)
    model = replace(model, ranges=model.ranges | given.ranges, sample_time=given.sample_time or model.sample_time)
    with repeatably():
        runs = Runs(model, history_for(model, given))
        start = descent.started(runs, model.number_values, model.substeps)
        points = [start, start and descent.grown(runs, start)]
        if not (found := [each for point in points for each in finalists_from(runs, point)]):
            raise DivergenceError("the model diverges on these records, so there is no run to fit; start nearer")
    white_price = rules.white_price(runs.training.rows, len(model.all_signals))
    return cast(Physical, winners_among(found, white_price)[1].model)


def nudged(model: Physical, records: Sequence[Record]) -> Physical:
    """By the model's own criterion. All but its numbers stay."""
    training = history_for(model, Training.from_records(records, model.inputs, model.outputs, bridge=True))
    noises = [model.noise[name] for name in model.outputs] if model.fitted_by_likelihood else []
    with repeatably():
        runs = Runs(model, training)
        start = descent.started(runs, model.number_values, model.substeps)
        if not (point := start and PointProblem(runs, start, runs.spans, runs.free, noises).solved(descent.ROUGHLY)):
            raise DivergenceError("the model diverges on these records")
    return model.with_numbers(point.values.tolist(), ensemble=Ensemble())


def _noises(runs: Runs, residual: Floats) -> list[Noise]:
    pairs = zip(residual, runs.least_errors.tolist(), strict=True)
    return [noise_of(each, runs.observed, runs.training, least)[0] for each, least in pairs]


def _fitted(runs: Runs, point: Point, complexity: float, noises: Sequence[Noise]) -> Polished:
    """By likelihood, if it was fitted with `noises`."""
    uncertainty, model, least = uncertainty_at(runs, point, noises), runs.model, runs.least_errors.tolist()
    residual = runs.residual(point)
    kept = noises or _noises(runs, residual)
    white = PointProblem(runs, point, runs.spans, runs.free, kept).whitened(residual[:, None])[:, 0]
    signals = dict(zip(model.outputs + model.hidden, runs.signals, strict=True))
    simulated = np.concatenate([np.arange(*span) for span in runs.spans.tolist()])
    ranges = {
        name: (float(signals[name][simulated].min()), float(signals[name][simulated].max())) for name in model.hidden
    }
    depths = {sample.signal: sample.lag for sample in runs.states if model.hidden}
    sizes = map(error_sizes, residual[:, runs.observed], least)
    model = model.with_numbers(
        point.values.tolist(),
        uncertainty.errors,
        inseparable=uncertainty.inseparable,
        substeps=point.substeps,
        ranges=model.ranges | ranges,
        noise=dict(zip(model.outputs, kept, strict=True)),
        fitted_by_likelihood=model.outputs if any(map(any, noises)) else (),
        settling_rows=HIDDEN_START_ROWS * bool(runs.states),
        seen_states=seen_states(signals, depths, simulated),
        errors=dict(zip(model.outputs, sizes, strict=True)) if model.hidden else {},
        ensemble=Ensemble(),
    )
    error, predicted = (float(pooled(runs.errors(each))) for each in (residual, white))
    figures = Finalist(
        equation=model.equations[-1],
        hidden=model.equations[:-1],
        complexity=complexity / len(model.outputs),
        held_out_error=predicted if noises else error,
        free_run_error=error,
        prediction_error=predicted,
        criterion="whitened" if noises else "free run",
        correlation_length=max(map(correlation_length, white if noises else residual, least)),
        free_run_length=max(map(correlation_length, residual, least)),
        leaves_only_noise=all(map(is_only_noise, white[:, runs.observed], least)),
    )
    return Polished(model, figures, point.substeps == MAX_SUBSTEPS and not descent.is_accurate(runs, point))
