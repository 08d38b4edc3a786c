"""The models in a fit's folder, with their bands."""

from os import PathLike
from pathlib import Path
from typing import Any

from islands.core.errors import InputError
from islands.families.model import Model
from islands.families.model_file import load_model
from islands.io.names import DATA_FILE, FRONT_FILE, MODEL_FILE
from islands.io.run_folder import read_parquet
from islands.jobs.front_table import model_of_members
from islands.jobs.job_file import read_fitted_job


def load_with_band(path: str | PathLike[str]) -> Model[Any]:
    return with_band(load_model(path), Path(path))


def load_member(folder: str | PathLike[str], *members: int) -> Model[Any]:
    """The model of other members of the fronts in a fit's folder. Give one number for each front, counting from 1.

    It has a band of its own. Only the chosen model has the other good ones.
    """
    file = Path(folder, FRONT_FILE)
    if not file.exists() and Path(folder, MODEL_FILE).exists():
        raise InputError(f"{folder} has no front, as a refit hasn't; use its one model")
    model = model_of_members(read_parquet(file, ["output", "model"]).to_pylist(), members, str(file))
    chosen = load_model(folder)
    return with_band(chosen if chosen == model else model, Path(folder))


def with_band(model: Model[Any], folder: Path) -> Model[Any]:
    """A member has no band, and nor has a model file of version 1 or 2. But their folder has the data for one."""
    if model.ensemble.floors or not (folder / DATA_FILE).exists():
        return model
    return read_fitted_job(folder).with_band(model)
