"""Models and fits on disk."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any

from islands.core.atomic import write_text
from islands.core.errors import InputError
from islands.core.model import Model
from islands.estimators.finalists import Finalist
from islands.estimators.job import Fit
from islands.estimators.job_file import Description, SearchEntry
from islands.estimators.kernel_front import Member
from islands.estimators.model_file import model_from_json, model_to_json
from islands.estimators.narx_fit import NarxFit
from islands.io.run_folder import RunFolder, read_parquet

MODEL_FILE, FRONT_FILE, REPORT_FILE = "model.json", "front.parquet", "report.html"


def save_model(model: Model[Any], path: str | PathLike[str]) -> None:
    write_text(Path(path), model_to_json(model))


def load_model(path: str | PathLike[str]) -> Model[Any]:
    """From a model file, or from the folder of a fit."""
    file = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    try:
        return model_from_json(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"can't read the model {file}: {error.strerror}; give the model.json of a fit") from None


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


def save_fit(fit: Fit, description: Description, folder: RunFolder) -> None:
    (folder.path / REPORT_FILE).unlink(missing_ok=True)  # it would show an earlier model
    folder.write_text(MODEL_FILE, model_to_json(fit.model))
    front = front_members(fit)
    folder.write_parquet(FRONT_FILE, front, {name: type(value) for name, value in front[0].items()})
    runs = {output: result.run for output, result in fit.outputs.items() if result.run}
    second = "complexity" if isinstance(fit, NarxFit) else "simulated_error"
    folder.write_parquet(
        "history.parquet",
        [{"output": output, **asdict(row)} for output, run in runs.items() for row in run.history],
        {"output": str, "generation": int, "island": int, "front_size": int, "best_error": float},
    )
    folder.write_parquet(
        "migrations.parquet",
        [
            {
                "output": output,
                "generation": row.generation,
                "source": row.source,
                "destination": row.destination,
                "candidate": hashlib.sha256(row.key).hexdigest()[:16],
                "error": row.objectives[0],
                second: row.objectives[1],
            }
            for output, run in runs.items()
            for row in run.migrations
        ],
        {"output": str, "generation": int, "source": int, "destination": int}
        | {"candidate": str, "error": float, second: float},
    )
    spans = [
        {
            "rows": stop - start,
            "simulated": bool(fit.training.simulated[start]),
            "sha256": hashlib.sha256(fit.training.signals[:, start:stop].tobytes()).hexdigest(),
        }
        for start, stop in fit.training.spans.tolist()
    ]
    searches = {name: SearchEntry(generations=run.generations, stopped_by=run.stopped_by) for name, run in runs.items()}
    finished = all(run.stopped_by != "interrupt" for run in runs.values())
    # Last, so that a folder which says that it is finished has every file.
    description.model_copy(update={"data": spans, "searches": searches, "finished": finished}).write(folder)
