"""The state from which exported code begins."""

from typing import Any, NamedTuple

from islands.analysis.equilibria import equilibria, has_stable, point_among
from islands.core.records import Record
from islands.families.model import Model


class Start(NamedTuple):
    state: list[float]
    """In the order of the model's `states`."""
    is_given: bool
    """Otherwise the code takes its first inputs to have stood for ever."""
    settles: bool
    """Whether it then runs to its rest. An integrator has none."""


def start_of(model: Model[Any], record: Record | None) -> Start:
    """After a record's last row, or else at rest in the middle of the inputs' ranges."""
    if record:
        return Start(model.state_of(model.start(record, record.rows)).tolist(), True, False)
    rests = equilibria(model, model.input_middles)
    past = point_among(model, rests, model.input_middles)[:, None].repeat(model.largest_lag, axis=1)
    return Start(model.state_of(past).tolist(), False, bool(model.largest_lag) and has_stable(rests))
