"""Lays out a model's equations as boxes and wires, from the inputs on the left to the outputs on the right."""

import textwrap
from collections import Counter
from typing import Any, NamedTuple

from islands.families.model import Model
from islands.report.figures import short

_WIDTH, _HEIGHT, _ACROSS, _DOWN, _LANE = 124, 56, 168, 70, 10  # pixels
_LETTERS = 18  # in a line of a box


class Box(NamedTuple):
    signal: str
    kind: str
    lines: list[str]
    x: int
    y: int
    width: int = _WIDTH
    height: int = _HEIGHT


class Wire(NamedTuple):
    path: str
    is_back: bool


class Diagram(NamedTuple):
    boxes: list[Box]
    wires: list[Wire]
    width: int
    height: int


def block_diagram(model: Model[Any]) -> Diagram:
    """A wire between neighbouring columns runs straight across. Any other has a lane of its own below the boxes."""
    columns = _columns(model)
    counts, placed, boxes = Counter(columns.values()), Counter[int](), {}
    roles = dict.fromkeys(model.inputs, "input") | {each.output: each.role for each in model.equations}
    for name, column in columns.items():
        kind = "input" if name in model.inputs else "output" if name in model.outputs else "hidden"
        top = _LANE + _DOWN * placed[column] + _DOWN * (max(counts.values()) - counts[column]) // 2
        lines = [short(name, _LETTERS), *textwrap.wrap(roles[name], _LETTERS + 2)]
        boxes[name] = Box(name, kind, lines, _ACROSS // 4 + _ACROSS * column, top)
        placed[column] += 1
    wires, lanes = [], dict[str, int]()
    for equation in model.equations:
        for source in sorted(equation.sources - {equation.output}):
            start, end, step = boxes[source], boxes[equation.output], columns[equation.output] - columns[source]
            x, y, to_x, to_y = start.x + _WIDTH, start.y + _HEIGHT // 2, end.x, end.y + _HEIGHT // 2
            if step == 1:
                bend = (x + to_x) // 2
                wires.append(Wire(f"M{x} {y}C{bend} {y} {bend} {to_y} {to_x - 8} {to_y}H{to_x}", False))
            else:
                lane = lanes.setdefault(source, _DOWN * max(counts.values()) + _LANE * (len(lanes) + 1))
                wires.append(Wire(f"M{x} {y}h{_LANE}V{lane}H{to_x - 2 * _LANE}V{to_y + _LANE}H{to_x}", step < 1))
    height = _DOWN * max(counts.values()) + _LANE * (len(lanes) + 1)
    return Diagram(list(boxes.values()), wires, _ACROSS * (len(counts) + 1) - 3 * _ACROSS // 4, height)


def _columns(model: Model[Any]) -> dict[str, int]:
    """Each signal stands one to the right of the last that feeds it from the left. The outputs come last."""
    read = {name for each in model.equations for name in each.sources}
    columns = {name: 0 for name in model.inputs if name in read}
    for equation in (each for each in model.equations if each.hidden):
        columns[equation.output] = 1 + max((columns.get(name, 0) for name in equation.sources), default=0)
    return columns | dict.fromkeys(model.outputs, max(columns.values(), default=-1) + 1)
