"""A job in its folder: run.json describes it, and data.parquet is a copy of its records."""

import json
import platform
from collections.abc import Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from islands.core.bad_cells import BadCells
from islands.core.errors import InputError
from islands.core.records import Record, Timeline
from islands.families.settings import FitSettings
from islands.io.documents import read_document, validated
from islands.io.names import (
    DATA_FILE,
    RUN_FILE,
)
from islands.io.run_folder import RunFolder, read_parquet
from islands.jobs.job import Job, Role, digest
from islands.runner.ray_backend.worker import processor

FORMAT, VERSION = "islands-run", 1
_BREAKS = "islands.break"


class RecordEntry(BaseModel):
    role: Role
    source: str
    path: str | None
    rows: int
    sample_time: float | None
    sha256: str
    note: str = ""
    blur: dict[str, float] = {}
    timeline: Timeline | None = None


class SearchEntry(BaseModel):
    generations: int
    stopped_by: str


class Description(BaseModel):
    format: Literal["islands-run"] = "islands-run"
    version: int = VERSION
    finished: bool = True
    inputs: list[str]
    outputs: list[str]
    settings: dict[str, Any]
    records: list[RecordEntry] = []
    columns: list[str] = []
    time: str = "auto"
    data: list[dict[str, int | bool | str]] = []
    """Each gapless stretch that the fit read."""
    searches: dict[str, SearchEntry] = {}
    warnings: list[str] = []
    notes: list[str] = []
    bad_cells: list[BadCells] = []
    refit_of: str | None = None
    """The model whose structure was kept, if there was no search."""
    versions: dict[str, str]

    def write(self, folder: RunFolder) -> None:
        folder.write_text(RUN_FILE, json.dumps(self.model_dump(), indent=1, ensure_ascii=False) + "\n")


@cache
def library_versions() -> dict[str, str]:
    """And the processor: all that decides a result beside the job."""
    libraries = {name: version(name) for name in ("islands", "numpy", "numba", "llvmlite", "moocore", "ray")}
    return {"python": platform.python_version()} | libraries | {"processor": processor()}


def described(versions: Mapping[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items())


def changes_since(versions: Mapping[str, str]) -> str:
    """Those that differ from this process's, in words."""
    return described({name: each for name, each in versions.items() if each != library_versions().get(name)})


def describe(job: Job) -> Description:
    entries = [
        RecordEntry(
            role=role,
            source=record.source,
            path=str(job.files[record.source].resolve()) if record.source in job.files else None,
            rows=record.rows,
            sample_time=record.sample_time,
            sha256=digest(record, job.names),
            note=record.note,
            blur=record.blur,
            timeline=record.timeline,
        )
        for role, record in job.roles
    ]
    return Description(
        finished=False,
        inputs=list(job.inputs),
        outputs=list(job.outputs),
        settings=job.settings.model_dump(),
        records=entries,
        columns=list(job.columns),
        time=job.time,
        versions=library_versions(),
    )


def read_description(folder: Path) -> Description:
    path = folder / RUN_FILE
    document = read_document(path, FORMAT, VERSION, "give the folder of a fit, or start the fit again")
    return validated(Description, document, path)


def write_records(job: Job, folder: RunFolder) -> None:
    records = [record for _, record in job.roles]
    columns = {name: np.concatenate([record.signals[name] for record in records]) for name in job.names}
    breaks = np.concatenate([np.isin(np.arange(record.rows), record.breaks) for record in records])
    folder.write_columns(DATA_FILE, columns | {_BREAKS: breaks})


def read_job(folder: Path) -> Job:
    """With the folder's copy of the records."""
    description = read_description(folder)
    names, path = description.inputs + description.outputs, folder / DATA_FILE
    if not path.exists():
        raise InputError(f"{folder} holds no copy of its data; start the fit again")
    if not any(entry.role == "training" for entry in description.records):
        raise InputError(f"{folder / RUN_FILE} is damaged: it lists no training record; restore it, or start a new run")
    table, start = read_parquet(path, [*names, _BREAKS]), 0
    groups: dict[Role, list[Record]] = {"training": [], "prior": [], "test": []}
    for entry in description.records:
        part, start = table.slice(start, entry.rows), start + entry.rows
        signals, breaks = {name: part[name].to_numpy() for name in names}, np.flatnonzero(part[_BREAKS].to_numpy())
        groups[entry.role].append(Record(signals, entry.source, entry.sample_time, breaks))
        groups[entry.role][-1].blur, groups[entry.role][-1].timeline = entry.blur, entry.timeline
        if digest(groups[entry.role][-1], names) != entry.sha256:
            raise InputError(f"{path} no longer holds the data of {entry.source}; restore it, or start a new run")
    files = {entry.source: Path(entry.path) for entry in description.records if entry.path}
    settings = FitSettings.from_stored(description.settings)
    records, priors, tests = groups.values()
    reading = description.columns, description.time
    return Job(records, description.inputs, description.outputs, settings, priors, tests, files, *reading)


def read_fitted_job(folder: Path) -> Job:
    """Without the cells that the fit left out."""
    return read_job(folder).without(read_description(folder).bad_cells)
