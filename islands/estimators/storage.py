"""Models and fits on disk."""

import hashlib
import json
import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from pathlib import Path

from islands.core.errors import InputError
from islands.core.records import Record
from islands.estimators.narx_fit import NarxFit
from islands.io.atomic import write_text
from islands.io.run_folder import RunFolder
from islands.narx.model import NarxModel
from islands.narx.model_file import model_from_json, model_to_json

MODEL_FILE = "model.json"


def save_model(model: NarxModel, path: str | PathLike[str]) -> None:
    write_text(Path(path), model_to_json(model))


def load_model(path: str | PathLike[str]) -> NarxModel:
    """From a model file, or from the folder of a fit."""
    file = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
    try:
        return model_from_json(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"can't read the model {file}: {error.strerror}; give the model.json of a fit") from None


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
            "equation": str(finalist.equation),
        }
        for output, result in fit.outputs.items()
        for place, finalist in enumerate(result.front)
    ]
    folder.write_parquet("front.parquet", front, {name: type(value) for name, value in front[0].items()})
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
