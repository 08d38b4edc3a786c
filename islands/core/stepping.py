"""The loops that run any model's compiled step over a table.

A table has a row for each input, output and hidden signal, in that order, then any scratch rows that the step wants.
It has a column for each sample. A program is a NamedTuple of arrays and numbers with these methods, in Numba's subset
of Python:

- `step(table, k)` writes the outputs and hidden signals of column k.
- `refresh(table, k)`, only if it has scratch rows, computes those of column k from the signals.
"""

import math
from typing import Any

from islands.core.arrays import Floats, Ints
from islands.core.compiled import generic_lean, tuple_method


@tuple_method(lean=True)
def step(self: Any, table: Floats, k: int) -> None:
    raise NotImplementedError("a program needs a step")


@tuple_method(lean=True)
def refresh(self: Any, table: Floats, k: int) -> None:
    pass


@generic_lean
def run_free(program: Any, table: Floats, start: int, stop: int, first: int, bounds: Floats, limits: Floats) -> int:
    """Simulate columns `start` to `stop`. `bounds` and `limits` each have a (low, high) for some rows from `first` on.

    A row is held within its limits. Returns the column at which one left its bounds, or `stop`.
    """
    for k in range(start, stop):
        program.step(table, k)
        for i in range(len(limits)):
            if table[first + i, k] < limits[i, 0] or table[first + i, k] > limits[i, 1]:
                table[first + i, k] = min(max(table[first + i, k], limits[i, 0]), limits[i, 1])
                program.refresh(table, k)
        for i in range(len(bounds)):
            if not bounds[i, 0] <= table[first + i, k] <= bounds[i, 1]:
                return k
    return stop


def run_each(
    program: Any, table: Floats, runs: Ints, history: int, first: int, bounds: Floats, limits: Floats, reached: Ints
) -> None:
    """Simulate each (start, stop) of `runs` from the `history` columns before it, and note how far it `reached`."""
    for run in range(len(runs)):
        for k in range(runs[run, 0] - history, runs[run, 0]):
            program.refresh(table, k)
        reached[run] = run_free(program, table, runs[run, 0], runs[run, 1], first, bounds, limits)


def run_ahead(
    program: Any,
    table: Floats,
    start: int,
    steps: int,
    first: int,
    bounds: Floats,
    limits: Floats,
    measured: Floats,
    predicted: Floats,
) -> int:
    """Fill `predicted` from column `start` on, each from the outputs measured up to `steps` columns before it.

    Columns nearer to `start` than that are simulated from it, and a NaN corrects nothing. Returns as `run_free` does.
    """
    stop: int = table.shape[1]
    for k in range(start):
        program.refresh(table, k)
    for origin in range(start, max(start, stop - steps) + 1):
        last = min(origin + steps, stop)
        reached = run_free(program, table, origin, last, first, bounds, limits)
        if reached < last:
            return reached
        for output in range(len(measured)):
            for k in range(origin if origin == start else last - 1, last):
                predicted[output, k] = table[first + output, k]
            if not math.isnan(measured[output, origin]):
                table[first + output, origin] = measured[output, origin]
        program.refresh(table, origin)
    return stop
