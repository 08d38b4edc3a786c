"""Free runs for many sets of parameters at once, and the normal matrix that their differences give."""

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled
from islands.families.physical.machine import Program, advance, carry_out
from islands.fitting.cholesky import dot


@compiled
def run_lanes(
    program: Program,
    values: Floats,
    inputs: Floats,
    runs: Ints,
    states: Ints,
    starts: Floats,
    bounds: Floats,
    outputs: Floats,
    signals: Floats,
) -> int:
    """Simulate each (first column, stop) of `runs`, and return how many columns that took.

    `values` has shape (the program's first values, lanes). `states` has each one's (place among the simulated signals,
    lag), and `starts` their values, with shape (runs, states, lanes). It fills `outputs`, of shape (outputs, lanes,
    columns), and the first lane's simulated `signals`. Once all lanes have left their `bounds`, it stops with a NaN.
    """
    lanes, given, depth, columns = values.shape[1], len(inputs), 1, 0
    registers = np.empty((program.registers, lanes))
    for i in range(len(program.values)):
        for lane in range(lanes):
            registers[i, lane] = values[i, lane] if i < len(values) else program.values[i]
    carry_out(program.once, registers)
    for i in range(len(states)):
        depth = max(depth, states[i, 1] + 1)
    recent = np.zeros((len(signals), depth, lanes))
    for run in range(len(runs)):
        for i in range(len(states)):
            signals[states[i, 0], runs[run, 0] - states[i, 1]] = starts[run, i, 0]
            for lane in range(lanes):
                recent[states[i, 0], (runs[run, 0] - states[i, 1]) % depth, lane] = starts[run, i, lane]
        for k in range(runs[run, 0], runs[run, 1]):
            for i in range(len(program.loads)):
                register, row, column = program.loads[i, 0], program.loads[i, 1], k - program.loads[i, 2]
                slot = column % depth
                for lane in range(lanes):
                    registers[register, lane] = inputs[row, column] if row < given else recent[row - given, slot, lane]
            advance(program, registers)
            lost, slot, columns = 0, k % depth, columns + 1
            for i in range(len(program.stores)):
                register, place = program.stores[i, 0], program.stores[i, 1] - given
                signals[place, k] = registers[register, 0]
                for lane in range(lanes):
                    recent[place, slot, lane] = registers[register, lane]
            for lane in range(lanes):
                is_lost = False
                for output in range(len(outputs)):
                    value = recent[output, slot, lane]
                    is_within = bounds[output, 0] <= value <= bounds[output, 1]
                    outputs[output, lane, k], is_lost = value if is_within else np.nan, is_lost or not is_within
                lost += is_lost
            if lost == lanes:
                return columns
    return columns


@compiled
def normal_of(columns: Floats, runs: Ints, shared: int) -> Floats:
    """From shape (outputs, derivatives then the residual, columns).

    After the `shared` parameters, each derivative is by a start value, and stands for another one in each run.
    """
    count = columns.shape[1]
    own = count - 1 - shared
    size = shared + own * len(runs)
    normal, places = np.zeros((size + 1, size + 1)), np.empty(count, np.int64)
    for run in range(len(runs)):
        for i in range(count):
            places[i] = i if i < shared else size if i == count - 1 else i + own * run
        start, stop = runs[run, 0], runs[run, 1]
        for output in range(len(columns)):
            for i in range(count):
                for j in range(i + 1):
                    normal[places[i], places[j]] += dot(columns[output, i, start:stop], columns[output, j, start:stop])
                    normal[places[j], places[i]] = normal[places[i], places[j]]
    return normal
