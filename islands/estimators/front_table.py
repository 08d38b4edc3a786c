"""A fit's fronts as the rows of a table, and the models in those rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from islands.core.errors import InputError
from islands.core.model import Model
from islands.estimators.finalists import Finalist
from islands.estimators.job import Fit
from islands.estimators.kernel_front import Member
from islands.estimators.model_file import model_from_json, model_to_json
from islands.io.names import (
    FRONT_FILE,
)
from islands.io.run_folder import read_parquet


def load_member(folder: str | PathLike[str], *members: int) -> Model[Any]:
    """The model of other members of a fit's fronts: one number for each output, counting from 1."""
    file = Path(folder, FRONT_FILE)
    return model_of_members(read_parquet(file, ["output", "model"]).to_pylist(), members, str(file))


def model_of_members(rows: Sequence[Mapping[str, Any]], members: Sequence[int], source: str) -> Model[Any]:
    fronts: dict[str, list[str]] = {}
    for row in rows:
        fronts.setdefault(row["output"], []).append(row["model"])
    if not fronts:
        raise InputError(f"{source} has no front; load the folder of the fit")
    if len(members) != len(fronts):
        raise InputError(f"give one member for each of the outputs {list(fronts)}, in that order")
    models = []
    for member, (output, front) in zip(members, fronts.items(), strict=True):
        if not 1 <= member <= len(front):
            raise InputError(f"the front for {output!r} has no member {member}; give 1 to {len(front)}")
        models.append(model_from_json(front[member - 1], source))
    return replace(models[0], equations=tuple(model.equations[place] for place, model in enumerate(models)))


def _figures(member: Finalist | Member) -> dict[str, int | float]:
    if isinstance(member, Member):
        return {"measured_error": member.measured_error, "simulated_error": member.simulated_error}
    return {
        "terms": len(member.equation.terms),
        "complexity": float(member.complexity),
        "one_step_rmse": float(member.one_step_error),
        "free_run_rmse": float(member.free_run_error),
        "held_out_rmse": float(member.held_out_error),
    }


def front_members(fit: Fit) -> list[dict[str, Any]]:
    """The rows of the front table."""
    model: Model[Any] = fit.model
    front = []
    for output, result in fit.outputs.items():
        members: Sequence[Finalist | Member] = result.front
        front += [
            {"output": output, "member": place + 1, "chosen": place == result.chosen}
            | _figures(member)
            | {"equation": str(member.equation), "model": model_to_json(model.with_equation(member.equation))}
            for place, member in enumerate(members)
        ]
    return front
