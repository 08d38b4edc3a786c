"""Lists the operations that compute a system's step."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from islands.core.arrays import Ints
from islands.core.errors import InputError
from islands.core.expressions import After, Expression, Loop, Named, Number, Operation, Sample, outer_nodes
from islands.families.physical.machine import CODES, MAX_REGISTERS, Program
from islands.families.physical.system import System

Rows = list[tuple[int, ...]]


def assembled(system: System, signals: Sequence[str]) -> Program:
    """Its first values are the system's `numbers`, and then its substep. `signals` are the table's rows."""
    return _Assembly(system, signals).program


class _Assembly:
    def __init__(self, system: System, signals: Sequence[str]) -> None:
        self._signals, self._system = signals, system
        every = outer_nodes(*system.expressions.values())
        movable = [*system.numbers, system.substep]
        constants = list(dict.fromkeys(node for node in every if isinstance(node, Number)))
        values = [each.body for each in movable] + constants
        self._registers = {id(node): place for place, node in enumerate(movable)}
        self._made: dict[object, int] = {node: place for place, node in enumerate(constants, len(movable))}
        self._count, self._unchanging = len(values), set(range(len(values)))
        self._lists: dict[str, Rows] = {name: [] for name in ("once", "loads", "before", "each_substep", "after")}
        self._part, self._substeps = "before", 1
        for node in every:
            self._place(node)
        if self._count > MAX_REGISTERS:
            raise InputError(f"the equations take more than {MAX_REGISTERS:,} operations for a step; shorten them")
        stores: Rows = [(self._registers[id(each)], signals.index(name)) for name, each in system.expressions.items()]
        self.program = Program(
            values=np.array([each.value for each in values if isinstance(each, Number)], np.float64),
            **{name: _array(rows, 3 if name == "loads" else 4) for name, rows in self._lists.items()},
            stores=_array(stores, 2),
            substeps=self._substeps,
            registers=self._count,
        )

    def _place(self, node: Expression) -> None:
        if id(node) not in self._registers:
            self._registers[id(node)] = self._register_for(node)

    def _register_for(self, node: Expression) -> int:
        match node:
            case Number():
                return self._made[node]
            case Sample(signal, 0) if signal in self._system.expressions:
                return self._registers[id(self._system.expressions[signal])]
            case Sample(signal, lag):
                if node not in self._made:
                    self._made[node] = self._new_register()
                    self._lists["loads"].append((self._made[node], self._signals.index(signal), lag))
                return self._made[node]
            case Named():
                return self._registers[id(node.body)]
            case After():
                return self._registers[id(node.loop.carried[node.place])]
            case Loop():
                return self._run_through(node)
        assert isinstance(node, Operation)
        name, operands = node.name, [self._registers[id(each)] for each in node.operands]
        if name == "^" and isinstance(exponent := node.operands[1], Number):
            name, operands = "*", operands[:1] * int(exponent.value)
        if len(operands) == 1:
            return self._result(name, operands[0], operands[0])
        return reduce(lambda first, second: self._result(name, first, second), operands)

    def _run_through(self, loop: Loop) -> int:
        for carried in loop.carried:
            self._registers[id(carried)] = self._new_register()
            self._copy(carried, carried.start)
        self._part, self._substeps = "each_substep", loop.rounds
        for node in loop.inner:
            self._place(node)
        for carried, update in zip(loop.carried, loop.updates, strict=True):
            self._copy(carried, update)
        # What was computed from the carried values is of the last round's start.
        stale = {row[1] for row in self._lists["each_substep"]}
        self._part, self._made = "after", {key: each for key, each in self._made.items() if each not in stale}
        return -1

    def _copy(self, target: Expression, source: Expression) -> None:
        into, register = self._registers[id(target)], self._registers[id(source)]
        self._lists[self._part].append((CODES["copy"], into, register, register))

    def _result(self, name: str, first: int, second: int) -> int:
        """An operation that is already listed isn't listed again."""
        if (key := (name, first, second)) not in self._made:
            self._made[key] = register = self._new_register()
            is_unchanging = first in self._unchanging and second in self._unchanging
            self._unchanging |= {register} if is_unchanging else set()
            self._lists["once" if is_unchanging else self._part].append((CODES[name], register, first, second))
        return self._made[key]

    def _new_register(self) -> int:
        self._count += 1
        return self._count - 1


def _array(rows: Rows, width: int) -> Ints:
    return np.array(rows, np.int64).reshape(-1, width)
