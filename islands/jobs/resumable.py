"""Fits that keep their state in a folder, and so outlast any interruption."""

import logging
import shlex
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from islands.core.errors import InputError, IslandsError, WriteError
from islands.core.records import Record
from islands.families.fit import Fit
from islands.families.settings import FitSettings
from islands.io.documents import is_unfinished
from islands.io.names import DATA_FILE, MODEL_FILE, RUN_FILE
from islands.io.paths import split_part
from islands.io.run_folder import RunFolder, claim_run_folder
from islands.io.tables import read_log
from islands.jobs.job import Job
from islands.jobs.job_file import (
    Description,
    changes_since,
    describe,
    read_description,
    read_job,
    write_records,
)
from islands.jobs.linear import with_best_linear
from islands.jobs.searches import OnEpoch, unwatched
from islands.jobs.storage import save_fit
from islands.runner.checkpoint import PATTERN, Checkpoint
from islands.runner.loop import Progress
from islands.runner.settings import PATIENCE_SECONDS, Placement
from islands.runner.signals import SignalGuard

_log = logging.getLogger(__name__)


def identify(job: Job, out: str | PathLike[str], on_epoch: OnEpoch = unwatched) -> Fit:
    """Carry out a `Job` with checkpoints, save its results in the new or empty folder `out`, and return the `Fit`.

    If the same job was left unfinished there, it is continued. `on_epoch` is told each search's progress.
    """
    path, description = Path(out), describe(job)
    with claim_run_folder(path, lambda entry: is_unfinished(path)) as folder:
        if _has_results(folder):
            stored = read_description(path)
            job = replace(job, settings=job.settings.continuing(stored.settings))
            description = describe(job)
            _require_same(stored, description, path)
            _warn_of_changes(stored)
            description.searches, description.versions = stored.searches, stored.versions
        try:
            description.write(folder)
            write_records(job, folder)
            return _carry_out(job, description, folder, on_epoch)
        except IslandsError as error:
            # A mistake leaves nothing in the way of the next try. A full disk leaves all that resuming needs.
            can_resume = isinstance(error, WriteError) and (path / DATA_FILE).exists()
            if not (can_resume or _has_results(folder)):
                for name in (DATA_FILE, RUN_FILE):
                    (path / name).unlink(missing_ok=True)
            raise


def resume(
    folder: str | PathLike[str],
    generations: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    patience: float = PATIENCE_SECONDS,
    on_epoch: OnEpoch = unwatched,
) -> tuple[Job, Fit]:
    """Continue the fit in a folder, and return its `Job` and its `Fit`.

    `generations` is the new total, and may extend a finished fit. `workers`, `address` and `patience` say where it
    runs.
    """
    path = Path(folder)
    if read_description(path).refit_of is not None:  # read before the claim, which would make the folder
        raise InputError(f"{path} holds a refit, which has no search to continue; start one with `islands fit`")
    with claim_run_folder(path, lambda entry: True) as held:
        description = read_description(path)
        job = read_job(path)
        changes: dict[str, Any] = {"workers": workers, "address": address, "patience": patience}
        if generations is not None:
            changes |= {"generations": generations, "time_limit": None}
        job = replace(job, settings=FitSettings.from_stored(description.settings | changes))
        reached = max((search.generations for search in description.searches.values()), default=0)
        if generations is not None and generations < reached:
            raise InputError(f"{path} has {reached} generations already; --generations is the total, so give more")
        _require_unchanged_files(job)
        if reached and not _has_checkpoint(held):
            _log.warning("%s has no checkpoints, so its search starts again", path)
        _warn_of_changes(description)
        description = description.model_copy(update={"settings": job.settings.model_dump(), "finished": False})
        return job, _carry_out(job, description, held, on_epoch, recorded=False)


def _carry_out(job: Job, description: Description, folder: RunFolder, on_epoch: OnEpoch, recorded: bool = True) -> Fit:
    """Changed settings are recorded once the checkpoint has accepted them, at the first epoch."""
    checkpoint = Checkpoint(folder.path, "search", job.fingerprint)

    def record_and_report(output: str, progress: Progress[Any]) -> None:
        nonlocal recorded
        if not recorded:
            description.write(folder)
            recorded = True
        on_epoch(output, progress)

    with SignalGuard() as signals:
        try:
            with signals.released():
                fit = with_best_linear(job, job.fit(record_and_report, checkpoint))
        except (KeyboardInterrupt, SystemExit):
            if recorded and _has_checkpoint(folder):
                _log.info("Stopping, and saving the best model so far")
                alone = replace(job, settings=job.settings.model_copy(update={"workers": 1, "address": None}))
                with signals.released():
                    fit = alone.fit(checkpoint=replace(checkpoint, halts=True))
                saved = {name: search.generations for name, search in description.searches.items()}
                # An extension starts from the last whole epoch, which may lie before the model that is there.
                if all(each.run.generations >= saved.get(each.name, 0) for each in fit.groups if each.run):
                    save_fit(fit, description, folder, finished=False)
            _log.info("To continue: islands resume %s", shlex.quote(str(folder.path)))
            raise
        try:
            save_fit(fit, description, folder)
        except WriteError as error:
            raise WriteError(f"{error}, then run `islands resume {shlex.quote(str(folder.path))}`") from None
    return fit


def _warn_of_changes(stored: Description) -> None:
    if changed := changes_since(stored.versions):
        _log.warning("the run began with %s, so it may differ from an unbroken one", changed)


def _has_results(folder: RunFolder) -> bool:
    return (folder.path / MODEL_FILE).exists() or _has_checkpoint(folder)


def _has_checkpoint(folder: RunFolder) -> bool:
    return any(folder.path.glob(PATTERN))


def _require_same(stored: Description, given: Description, path: Path) -> None:
    def data(description: Description) -> object:
        digests = [(entry.role, entry.sha256) for entry in description.records if entry.role != "test"]
        return description.inputs, description.outputs, digests

    then = FitSettings.from_stored(stored.settings).model_dump(exclude=set(Placement.model_fields))
    changed = [f"{name} = {value!r}" for name, value in then.items() if value != given.settings.get(name, value)]
    if changed or data(stored) != data(given):
        raise InputError(
            f"{path} holds an unfinished run with {', '.join(changed) or 'other data'}; "
            "continue it with `islands resume`, or choose a new folder"
        )


def _require_unchanged_files(job: Job) -> None:
    """A file that is gone is no obstacle, since the folder has a copy. One that differs means a mix-up."""
    for record in (*job.records, *job.priors):
        path = job.files.get(record.source)
        if path and split_part(path)[0].exists() and not any(_holds(path, record, job, t) for t in ("none", job.time)):
            raise InputError(
                f"{path} has changed since the run began; restore it, move it away to go on with the run's own copy, "
                "or start a new run"
            )


def _holds(path: Path, record: Record, job: Job, time: str) -> bool:
    """Whether it has the same complete rows, however it has been saved since."""
    try:
        now = read_log(path, job.names, time, job.columns).record(job.inputs, record.sample_time)
    except InputError:
        return False
    before, after = (each.stack(job.names) for each in (record, now))
    return np.array_equal(before[:, ~np.isnan(before).any(axis=0)], after[:, ~np.isnan(after).any(axis=0)])
