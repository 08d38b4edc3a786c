"""Writes a fit's results into its folder."""

import hashlib
from dataclasses import asdict

from islands.families.fit import Fit
from islands.families.model_file import model_to_json
from islands.io.names import (
    FRONT_FILE,
    HISTORY_FILE,
    LINEAR_FILE,
    MIGRATIONS_FILE,
    MODEL_FILE,
    REPORT_FILE,
)
from islands.io.run_folder import RunFolder
from islands.jobs.front_table import front_members
from islands.jobs.job_file import Description, SearchEntry


def save_fit(fit: Fit, description: Description, folder: RunFolder, finished: bool = True) -> None:
    (folder.path / REPORT_FILE).unlink(missing_ok=True)  # it would show an earlier model
    folder.write_text(MODEL_FILE, model_to_json(fit.model))
    if fit.linear:
        folder.write_text(LINEAR_FILE, model_to_json(fit.linear))
    front = front_members(fit)
    folder.write_parquet(FRONT_FILE, front, {name: type(value) for name, value in front[0].items()})
    runs = {group.name: group.run for group in fit.groups if group.run}
    second = fit.settings.family.front.cost
    folder.write_parquet(
        HISTORY_FILE,
        [{"output": output, **asdict(row)} for output, run in runs.items() for row in run.history],
        {"output": str, "generation": int, "island": int, "front_size": int, "best_error": float},
    )
    folder.write_parquet(
        MIGRATIONS_FILE,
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
            "simulated": bool(fit.training.from_prior[start]),
            "sha256": hashlib.sha256(fit.training.signals[:, start:stop].tobytes()).hexdigest(),
        }
        for start, stop in fit.training.spans.tolist()
    ]
    searches = {name: SearchEntry(generations=run.generations, stopped_by=run.stopped_by) for name, run in runs.items()}
    # Last, so that a folder which says that it is finished has every file.
    description.model_copy(
        update={
            "data": spans,
            "searches": searches,
            "finished": finished,
            "warnings": fit.warnings,
            "notes": fit.notes,
            "bad_cells": fit.bad_cells,
        }
    ).write(folder)
