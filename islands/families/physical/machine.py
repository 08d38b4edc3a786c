"""Carries out a list of arithmetic operations on numbered registers.

So the user's equations need no compiling. A register has lanes, one for each set of parameters that is tried, over
which the cost of picking an operation is spread.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import make_array, populate_array

from islands.core.arrays import Floats, Ints
from islands.core.compiled import compiled_inline, compiled_lean

OPERATIONS = ("+", "-", "*", "/", "max", "min", "copy", "sqrt", "abs", "sign")
CHEAP = len(OPERATIONS)
OPERATIONS_BY_LIBRARY = (
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "pow",
    "atan2",
)
CODES = {name: code for code, name in enumerate(OPERATIONS + OPERATIONS_BY_LIBRARY)}
MAX_REGISTERS = 8192


class Program(NamedTuple):
    """Each row of a list of operations is (code, target, first operand, second operand)."""

    values: Floats  # of the first registers
    once: Ints  # the operations that read no sample
    loads: Ints  # (register, the table's row, lag)
    before: Ints
    each_substep: Ints
    after: Ints
    stores: Ints  # (register, the table's row)
    substeps: int
    registers: int

    def step(self, table: Floats, k: int) -> None:
        registers = _registers_on_stack()
        for i in range(len(self.values)):
            registers[i, 0] = self.values[i]
        carry_out(self.once, registers)
        for i in range(len(self.loads)):
            registers[self.loads[i, 0], 0] = table[self.loads[i, 1], k - self.loads[i, 2]]
        advance(self, registers)
        for i in range(len(self.stores)):
            table[self.stores[i, 1], k] = registers[self.stores[i, 0], 0]


@intrinsic  # type: ignore[untyped-decorator]
def _registers_on_stack(context: Any) -> Any:
    """With one lane. A step may allocate nothing, and several threads may run one program."""
    kind = numba.types.Array(numba.float64, 2, "C")

    def build(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, whole = make_array(kind)(target, builder), partial(target.get_constant, numba.intp)
        data = cgutils.alloca_once(builder, target.get_data_type(numba.float64), MAX_REGISTERS)
        populate_array(array, data, [whole(MAX_REGISTERS), whole(1)], [whole(8), whole(8)], whole(8), meminfo=None)
        return array._getvalue()

    return kind(), build


@compiled_inline
def advance(program: Program, registers: Floats) -> None:
    carry_out(program.before, registers)
    for _ in range(program.substeps if len(program.each_substep) else 0):
        carry_out(program.each_substep, registers)
    carry_out(program.after, registers)


@compiled_lean
def carry_out(operations: Ints, registers: Floats) -> None:
    lanes = registers.shape[1]
    for row in range(len(operations)):
        code = operations[row, 0]
        into, a, b = np.uint64(operations[row, 1]), np.uint64(operations[row, 2]), np.uint64(operations[row, 3])
        if code == 0:
            for lane in range(lanes):
                registers[into, lane] = registers[a, lane] + registers[b, lane]
        elif code == 1:
            for lane in range(lanes):
                registers[into, lane] = registers[a, lane] - registers[b, lane]
        elif code == 2:
            for lane in range(lanes):
                registers[into, lane] = registers[a, lane] * registers[b, lane]
        elif code == 3:
            for lane in range(lanes):
                registers[into, lane] = registers[a, lane] / registers[b, lane]
        elif code < CHEAP:
            for lane in range(lanes):
                registers[into, lane] = _cheap(code, registers[a, lane], registers[b, lane])
        else:
            for lane in range(lanes):
                registers[into, lane] = _by_library(code - CHEAP, registers[a, lane], registers[b, lane])


@compiled_inline
def _cheap(code: int, a: float, b: float) -> float:
    """In the order of `OPERATIONS`. A first operand that is NaN stays so, as in exported code."""
    if code == 4:
        return b if a < b else a
    if code == 5:
        return b if a > b else a
    if code == 6:
        return a
    if code == 7:
        return math.sqrt(a)
    if code == 8:
        return abs(a)
    return 1.0 if a > 0 else -1.0 if a < 0 else a


@compiled_lean
def _by_library(place: int, a: float, b: float) -> float:
    """In the order of `OPERATIONS_BY_LIBRARY`."""
    if place < 2:
        return math.exp(a) if place == 0 else math.log(a)
    if place < 5:
        return math.sin(a) if place == 2 else math.cos(a) if place == 3 else math.tan(a)
    if place < 8:
        return math.asin(a) if place == 5 else math.acos(a) if place == 6 else math.atan(a)
    if place < 11:
        return math.sinh(a) if place == 8 else math.cosh(a) if place == 9 else math.tanh(a)
    return math.pow(a, b) if place == 11 else math.atan2(a, b)
