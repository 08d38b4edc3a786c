"""The loop that moves a window of samples on by one. It is one compiled call, since a control loop makes millions."""

from typing import Any

from islands.core.arrays import Floats
from islands.core.stepping import run_free


def step_window(
    program: Any,
    window: Floats,
    stale: int,
    inputs: Floats,
    given: Floats,
    held: Floats,
    bounds: Floats,
    limits: Floats,
) -> bool:
    """Simulate the window's last column under the `inputs`, and copy each column to the one before it.

    The scratch rows of so many `stale` columns are computed first. The inputs widen the (low, high) in `given`, and
    are `held` within another. If the step leaves the `bounds`, nothing is copied and the result is false.
    """
    last = window.shape[1] - 1
    for i in range(len(inputs)):
        given[i, 0], given[i, 1] = min(given[i, 0], inputs[i]), max(given[i, 1], inputs[i])
        window[i, last] = min(max(inputs[i], held[i, 0]), held[i, 1])
    for i in range(len(inputs)):
        for k in range(last - stale, last):
            window[i, k] = min(max(window[i, k], held[i, 0]), held[i, 1])
    for k in range(last - stale, last):
        program.refresh(window, k)
    if run_free(program, window, last, last + 1, len(inputs), bounds, limits) == last:
        return False
    for row in range(len(window)):
        for k in range(last):
            window[row, k] = window[row, k + 1]
    return True
