"""A fit's fronts as the rows of a table, and the models in those rows."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from islands.core.errors import InputError
from islands.families.fit import Fit
from islands.families.model import Model
from islands.families.model_file import model_from_json, model_to_json

Row = Mapping[str, Any]


def by_front(rows: Sequence[Row]) -> dict[str, list[Row]]:
    fronts: dict[str, list[Row]] = {}
    for row in rows:
        fronts.setdefault(row["output"], []).append(row)
    return fronts


def outputs_of(row: Row) -> list[str]:
    """Those of its front. A table of version 1 has a front for each output, and doesn't list them."""
    return list(json.loads(row["outputs"])) if "outputs" in row else [row["output"]]


def model_of_members(rows: Sequence[Row], members: Sequence[int], source: str) -> Model[Any]:
    fronts, picked = by_front(rows), None
    if len(members) != len(fronts) and fronts:
        raise InputError(f"give one member for each of the fronts {list(fronts)}, in that order")
    for member, (name, front) in zip(members, fronts.items(), strict=False):
        if not 1 <= member <= len(front):
            raise InputError(f"the front for {name!r} has no member {member}; give 1 to {len(front)}")
        model = model_from_json(front[member - 1]["model"], source)
        picked = picked.with_outputs_of(model, outputs_of(front[0])) if picked else model
    if picked is None:
        raise InputError(f"{source} has no front; load the folder of the fit")
    return picked


def front_members(fit: Fit) -> list[dict[str, Any]]:
    """The rows of the front table."""
    return [
        {
            "output": group.name,
            "outputs": json.dumps(group.outputs),
            "member": place + 1,
            "chosen": place == group.chosen,
        }
        | member.figures
        | {"equation": "\n".join(map(str, member.equations)), "model": model_to_json(member.model)}
        for group in fit.groups
        for place, member in enumerate(group.front)
    ]
