"""Fits coefficients to the free-run error, and estimates that error on data that the fit didn't see."""

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import kernel
from islands.narx.cholesky import factorise, solve
from islands.narx.columns import dot
from islands.narx.sensitivity import Sensitivities, differentiate
from islands.narx.trial import Trial, free_run_error, program_of

LEAST_DAMPING = 1e-13
_TOLERANCE = 2e-4  # of the squared error
_TRIES = 7


@kernel
def held_out_error(linear: Sensitivities) -> float:
    """The sum over blocks of each one's squared error, had the coefficients been fitted without it.

    It comes from the linearisation, so it needs no further free run. A term that serves one block alone fails here.
    """
    count = len(linear.total) - 1
    full_step = solve(factorise(linear.total, count, LEAST_DAMPING), linear.total[count])
    others, shift, total = np.empty_like(linear.total), np.empty(count + 1), 0.0
    for block in linear.blocks:
        for i in range(count + 1):
            for j in range(count + 1):
                others[i, j] = linear.total[i, j] - block[i, j]
            others[i, i] += LEAST_DAMPING * linear.total[i, i]
        step = solve(factorise(others, count, 0.0), others[count])
        for i in range(count):
            shift[i] = full_step[i] - step[i]
        shift[count] = 1.0
        for i in range(count + 1):
            total += shift[i] * dot(block[i], shift)
    return total


@kernel
def best_step(linear: Sensitivities, damping: float, held: Floats, change: float) -> Floats:
    """The damped Gauss-Newton step whose product with `held` is `change`. A `held` of zeros leaves it free."""
    lower = factorise(linear.total, len(held), damping)
    step, direction = solve(lower, linear.total[len(held)]), solve(lower, held)
    reach = dot(held, direction)
    if reach > 0:
        amount = (change - dot(held, step)) / reach
        for i in range(len(step)):
            step[i] += amount * direction[i]
    return step


@kernel
def fit_free_run(
    trial: Trial, terms: Ints, coefficients: Floats, held: Floats, iterations: int, enough: float, hopeless: float
) -> tuple[float, float]:
    """Levenberg-Marquardt, in place. Returns the squared error and its held-out estimate, or infinities.

    It stops once the error is below `enough`, or shows no prospect of getting below `hopeless`.
    The coefficients' product with `held` stays as it is.
    """
    program, count, none = program_of(trial, terms), len(terms), np.empty(0, np.int64)
    error = free_run_error(trial, program, coefficients, np.inf)
    if error == np.inf:
        return np.inf, np.inf
    damping, moved, gained = 1e-10, np.empty(count), np.inf
    linear = differentiate(trial, program, terms, coefficients, none)
    for iteration in range(iterations):
        promised = dot(best_step(linear, LEAST_DAMPING, held, 0.0), linear.total[count])
        if error < enough or not min(promised, 5 * gained) > _TOLERANCE * error:
            break
        if iteration and error - min(2 * promised, 10 * gained) > hopeless:
            break
        trial.work[0] += 0.3 * count**3
        lowered = np.inf
        for _ in range(_TRIES):
            step = best_step(linear, damping, held, 0.0)
            for i in range(count):
                moved[i] = coefficients[i] + step[i]
            lowered = free_run_error(trial, program, moved, error)
            if lowered < error:
                break
            damping = max(damping * 30, 1e-9)
        if not lowered < error:
            break
        for i in range(count):
            coefficients[i] = moved[i]
        gained, error, damping = error - lowered, lowered, max(damping / 15, LEAST_DAMPING)
        linear = differentiate(trial, program, terms, coefficients, none)
    held_out = held_out_error(linear)
    return (error, max(held_out, error)) if np.isfinite(held_out) else (np.inf, np.inf)
