"""A saved model's structure, fitted to new records into a folder."""

from pathlib import Path
from typing import Any

from islands.core.bad_cells import BadCells
from islands.core.errors import InputError
from islands.core.records import common_sample_time
from islands.families.model import Model
from islands.families.model_file import model_to_json
from islands.fitting.survey.doubts import input_doubts
from islands.io.names import DATA_FILE, MODEL_FILE, RUN_FILE
from islands.io.run_folder import claim_run_folder
from islands.jobs.job import Job
from islands.jobs.job_file import describe, write_records


def refit_into(out: Path, model: Model[Any], source: str, job: Job) -> tuple[Model[Any], list[BadCells], list[str]]:
    """The new model with its band, the cells that were left out, and warnings. `source` names the old model."""
    common_sample_time([("the model", model.sample_time), *((each.source, each.sample_time) for each in job.records)])
    with claim_run_folder(out) as folder:
        clean = job.without(cells := job.screened().cells)
        renewed = clean.with_band(model.refit(clean.records))
        warnings = [*input_doubts(job.training_without(cells)), *job.described(cells)]
        changes = {"finished": True, "refit_of": source, "warnings": warnings, "bad_cells": cells}
        try:
            write_records(job, folder)
            folder.write_text(MODEL_FILE, model_to_json(renewed))
            describe(job).model_copy(update=changes).write(folder)
        except (InputError, KeyboardInterrupt):  # a part would only be in the way of the next try
            for name in (DATA_FILE, MODEL_FILE, RUN_FILE):
                (out / name).unlink(missing_ok=True)
            raise
    return renewed, cells, warnings
