"""Models and fits on disk."""

import hashlib
import json
import platform
from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from islands.core.errors import InputError
from islands.core.records import Record
from islands.estimators.narx_fit import NarxFit
from islands.io.atomic import write_text
from islands.io.run_folder import RunFolder, read_parquet
from islands.narx.model import NarxModel
from islands.narx.model_file import model_from_json, model_to_json

MODEL_FILE, FRONT_FILE = "model.json", "front.parquet"
_FRONT_COLUMNS = (
    {"output": str, "member": int, "chosen": bool, "terms": int}
    | dict.fromkeys(("complexity", "one_step_rmse", "free_run_rmse", "held_out_rmse"), float)
    | {"equation": str, "model": str}
)


def save_model(model: NarxModel, path: str | PathLike[str]) -> None:
    write_text(Path(path), model_to_json(model))


def load_model(path: str | PathLike[str]) -> NarxModel:
    """From a model file, or from the folder of a fit."""
    file = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    try:
        return model_from_json(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"can't read the model {file}: {error.strerror}; give the model.json of a fit") from None


def load_member(folder: str | PathLike[str], *members: int) -> NarxModel:
    """The model of other members of a fit's fronts: one number for each output, counting from 1."""
    file = Path(folder, FRONT_FILE)
    fronts: dict[str, list[str]] = {}
    for row in read_parquet(file, ["output", "model"]):
        fronts.setdefault(row["output"], []).append(row["model"])
    if len(members) != len(fronts):
        raise InputError(f"give one member for each of the outputs {list(fronts)}, in that order")
    models = []
    for member, (output, front) in zip(members, fronts.items(), strict=True):
        if not 1 <= member <= len(front):
            raise InputError(f"the front for {output!r} has no member {member}; give 1 to {len(front)}")
        models.append(model_from_json(front[member - 1], str(file)))
    return replace(models[0], equations=tuple(model.equations[place] for place, model in enumerate(models)))


def save_fit(fit: NarxFit, records: Sequence[Record], folder: RunFolder) -> None:
    folder.write_text(MODEL_FILE, model_to_json(fit.model))
    front = [
        {
            "output": output,
            "member": place + 1,
            "chosen": place == result.chosen,
            "terms": len(finalist.equation.terms),
            "complexity": finalist.complexity,
            "one_step_rmse": finalist.one_step_error,
            "free_run_rmse": finalist.free_run_error,
            "held_out_rmse": finalist.held_out_error,
            "equation": str(finalist.equation),
            "model": model_to_json(fit.model.with_equation(finalist.equation)),
        }
        for output, result in fit.outputs.items()
        for place, finalist in enumerate(result.front)
    ]
    folder.write_parquet(FRONT_FILE, front, _FRONT_COLUMNS)
    runs = {output: result.run for output, result in fit.outputs.items()}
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
                "complexity": row.objectives[1],
            }
            for output, run in runs.items()
            for row in run.migrations
        ],
        {"output": str, "generation": int, "source": int, "destination": int}
        | {"candidate": str, "error": float, "complexity": float},
    )
    description = {
        "format": "islands-run",
        "version": 1,
        "inputs": fit.model.inputs,
        "outputs": fit.model.outputs,
        "settings": fit.settings.model_dump(),
        "records": [
            {"rows": record.rows, "sha256": hashlib.sha256(record.stack(fit.model.signal_names).data).hexdigest()}
            for record in records
        ],
        "searches": {name: {"generations": r.generations, "stopped_by": r.stopped_by} for name, r in runs.items()},
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in ("islands", "numpy", "numba", "ray")},
    }
    folder.write_text("run.json", json.dumps(description, indent=1, ensure_ascii=False) + "\n")
