"""Fits a model's terms to new records, each output by the criterion that it was first fitted by."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from islands.core.evaluation import evaluate
from islands.core.records import Record
from islands.core.training import Training
from islands.families.ensemble import Ensemble
from islands.families.narx.model.refit import Equations, Refit
from islands.families.parts import restricted
from islands.fitting.choice.rules import JUDGED_ROWS


def renewed(model: Equations, records: Sequence[Record]) -> Equations:
    """A likelihood is of one output, with any others as they were measured."""
    given = Training.from_records(records, model.inputs, model.outputs, bridge=True)
    result = model = replace(model, ensemble=Ensemble(), sample_time=model.sample_time or given.sample_time)
    for part in model.parts:
        alone = [name for name in part.outputs if name in model.fitted_by_likelihood]
        for outputs in filter(None, [*([name] for name in alone), [n for n in part.outputs if n not in alone]]):
            own = restricted(model, model.equations_for(outputs))
            training = Training.from_records(records, own.inputs, own.outputs, bridge=True)
            training = training.with_history(own.largest_lag).sample(JUDGED_ROWS, outputs[0])
            is_one_step = outputs[0] in alone and outputs[0] not in model.noise and not own.hidden
            result = result.with_outputs_of(
                _regressed(own, training) if is_one_step else Refit(own, training).fitted(), outputs
            )
    return replace(result, ranges=result.ranges | given.ranges)


def _regressed(model: Equations, training: Training) -> Equations:
    """One equation, whose noise enters the plant."""
    training.require_complete(training.lag)
    (equation,), rows = model.equations, np.flatnonzero(training.complete(training.lag))
    products = (evaluate(each.product, lambda s: training.signal(s.signal)[rows - s.lag]) for each in equation.summands)
    columns = np.column_stack([np.broadcast_to(each, len(rows)) for each in products])
    old = np.array([term.coefficient for term in equation.terms])
    directions = np.eye(len(old))
    if own := equation.integrating_terms:  # the first of them makes up for any change in the others
        directions[own[0], own] -= 1
    with threadpool_limits(1):  # the change, so that what these data don't show stays as it was
        effects, residual = columns @ directions, training.signal(equation.output)[rows] - columns @ old
        sizes = np.linalg.norm(effects, axis=0).clip(1e-300)
        change = directions @ (np.linalg.lstsq(effects / sizes, residual)[0] / sizes)
    return replace(model, equations=(equation.with_coefficients((old + change).tolist()),))
