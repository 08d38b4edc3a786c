"""Levenberg-Marquardt for any least-squares problem. It runs compiled or in plain Python, as its caller does.

A problem has the methods `error` and `normal_matrix`, as below. For compiled code, it is a NamedTuple.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from islands.core.arrays import Floats
from islands.core.compiled import compiled, generic, tuple_method
from islands.fitting.cholesky import dot, factorise, solve

LEAST_DAMPING = 1e-13
_NUDGE = 1e-7


class Stopping(NamedTuple):
    iterations: int
    enough: float = 0.0  # an error that needs no improvement
    hopeless: float = math.inf  # it gives up on an error that is bound to stay above this
    tolerance: float = 2e-4  # the share of the error that a further step must promise
    first_damping: float = 1e-10  # as suits a start near the minimum
    tries: int = 7  # of one step, each with more damping


@tuple_method(lean=False)
def error(self: Any, parameters: Floats, give_up: float) -> float:
    """The sum of squared residuals. Past `give_up`, it may be infinity.

    A problem with bounds first moves the parameters within them, in place.
    """
    raise NotImplementedError("a problem needs an error")


@tuple_method(lean=False)
def normal_matrix(self: Any, parameters: Floats) -> Floats:
    """The inner products of the predictions' derivatives and, as last row and column, of the residual.

    It always follows a call of `error` at the same parameters.
    """
    raise NotImplementedError("a problem needs a normal matrix")


@tuple_method(lean=False)
def residuals(self: Any, parameters: Floats) -> Floats:
    """Only for a problem that takes its derivatives by differences."""
    raise NotImplementedError("this problem has no residuals")


@generic
def normal_by_differences(problem: Any, parameters: Floats, free: Floats) -> Floats:
    """The normal matrix of a problem whose parameters have about unit size. Those where `free` is 0 won't move."""
    residual = problem.residuals(parameters)
    columns, normal = np.zeros((len(free) + 1, len(residual))), np.empty((len(free) + 1, len(free) + 1))
    for i in range(len(free) + 1):
        if i == len(free):
            for k in range(len(residual)):
                columns[i, k] = residual[k]
        elif free[i]:
            moved = parameters.copy()
            moved[i] += _NUDGE
            changed = problem.residuals(moved)
            for k in range(len(residual)):
                columns[i, k] = (residual[k] - changed[k]) / _NUDGE
        for j in range(i + 1):
            normal[i, j] = normal[j, i] = dot(columns[i], columns[j])
    return normal


@generic
def move_within(parameters: Floats, low: Floats, high: Floats) -> None:
    """In place. A parameter that is clipped only where it is used has no slope beyond a bound, and never returns."""
    for i in range(len(low)):
        parameters[i] = min(high[i], max(low[i], parameters[i]))


@generic
def hold_at_bounds(normal: Floats, parameters: Floats, low: Floats, high: Floats) -> Floats:
    """The `normal` matrix, changed so that the others don't count on a move of a parameter that presses on a bound."""
    for i in range(len(low)):
        if parameters[i] <= low[i] if normal[-1, i] < 0 else parameters[i] >= high[i]:
            for j in range(len(normal)):
                normal[i, j] = normal[j, i] = 0.0
    return normal


@compiled
def best_step(normal: Floats, damping: float, held: Floats, change: float) -> Floats:
    """The damped Gauss-Newton step whose product with `held` is `change`. A `held` of zeros leaves it free."""
    lower = factorise(normal, len(held), damping)
    step, direction = solve(lower, normal[len(held)]), solve(lower, held)
    reach = dot(held, direction)
    if reach > 0:
        amount = (change - dot(held, step)) / reach
        for i in range(len(step)):
            step[i] += amount * direction[i]
    return step


@generic
def levenberg_marquardt(problem: Any, start: Floats, held: Floats, stopping: Stopping) -> tuple[Floats, float]:
    """The best parameters found and their error, which is infinite if that of the start is.

    The parameters' product with `held` stays as it is. The problem's last normal matrix is that of the result.
    """
    parameters, error = start, problem.error(start, np.inf)
    if not error < np.inf:
        return parameters, np.inf
    damping, gained, normal = stopping.first_damping, np.inf, problem.normal_matrix(parameters)
    for iteration in range(stopping.iterations):
        promised = dot(best_step(normal, LEAST_DAMPING, held, 0.0), normal[len(start)])
        if error < stopping.enough or not min(promised, 5 * gained) > stopping.tolerance * error:
            break
        if iteration and error - min(2 * promised, 10 * gained) > stopping.hopeless:
            break
        moved, lowered = parameters, np.inf
        for _ in range(stopping.tries):
            moved = best_step(normal, damping, held, 0.0)
            for i in range(len(moved)):
                moved[i] += parameters[i]
            lowered = problem.error(moved, error)
            if lowered < error:
                break
            damping = max(damping * 30, 1e-9)
        if not lowered < error:
            break
        parameters, gained, error, damping = moved, error - lowered, lowered, max(damping / 15, LEAST_DAMPING)
        normal = problem.normal_matrix(parameters)
    return parameters, error
