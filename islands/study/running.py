"""Runs what a study's folder still lacks."""

import logging
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import islice
from os import PathLike
from pathlib import Path

from islands.core.errors import InputError
from islands.fitting.work import STUDY_RUN_WORK, STUDY_WORTH_RAY, WORK_WORTH_A_CORE
from islands.io.names import JOURNAL_FILE, STUDY_FILE
from islands.io.run_folder import claim_run_folder
from islands.jobs.job_file import changes_since
from islands.jobs.searches import workers_for
from islands.runner.backends import backend_at
from islands.runner.settings import PATIENCE_SECONDS, Placement
from islands.runner.tasks import Backend, Task
from islands.study.design import Run, Study
from islands.study.journal import Journal, open_journal
from islands.study.results import StudyResult, load_study, write_results
from islands.study.trial import RunFigures, Trials

OnProgress = Callable[[int, int], None]
"""Is told how many of the missing runs are done, and how many were missing."""

_LEAST_WIDTH = 64
_IN_FLIGHT = 32  # for each worker; enough for short runs to share a call

_log = logging.getLogger(__name__)


def run_study(
    study: Study,
    out: str | PathLike[str],
    workers: int | None = None,
    address: str | None = None,
    patience: float = PATIENCE_SECONDS,
    only: Iterable[Run] | None = None,
    on_progress: OnProgress = lambda done, missing: None,
) -> StudyResult:
    """Carry out the runs of a study that the folder `out` lacks, and return the results as `load_study` does.

    `workers`, `address` and `patience` say where they run. `only` limits the runs that are carried out now.
    `on_progress` is told how many of the missing runs are done, and how many were missing.
    """
    path, placement = Path(out), Placement(workers=workers, address=address, patience=patience)
    with (
        claim_run_folder(path, lambda entry: (path / JOURNAL_FILE).exists()) as folder,
        open_journal(folder) as journal,
    ):
        study = journal.as_begun(study)
        keys, settled = journal.keys_for(study), journal.settled()
        key_of = cache(partial(keys.of, study))
        _check_stored_results(study, path, {run for run in study.runs() if key_of(run) in settled})
        wanted = study.runs() if only is None else only
        missing = {key: run for run in wanted if (key := key_of(run)) not in settled}
        if changed := "; ".join(dict.fromkeys(filter(None, map(changes_since, journal.versions())))):
            _log.warning(
                "some runs in %s were made with %s, and may not repeat here; see their `versions`", path, changed
            )
        if missing:
            work = sum(_work(study, run) for run in missing.values())
            on_progress(0, len(missing))
            width = min(len(missing), max(_LEAST_WIDTH, round(work / WORK_WORTH_A_CORE)))
            with backend_at(workers_for(placement, width, work > STUDY_WORTH_RAY)) as backend:
                backend.expect(width)
                service = backend.add(Trials(study, {each.method: each.family for each in study.cells.values()}))
                _run_all(service, list(missing.items()), backend, journal, on_progress)
        write_results(study, journal, folder)
    return load_study(path)


def _check_stored_results(study: Study, path: Path, done: set[Run]) -> None:
    """The tables are about to be replaced by this study's, of which these runs are `done`."""
    try:
        stored = load_study(path)
    except InputError:
        return
    runs = {Run(row["problem"], row["setting"], row["repeat"]) for row in stored.runs if not row["failure"]}
    if not (leaving := runs - done):
        return
    if not done and (stored.title != study.title or not any(run[:2] in study.cells for run in runs)):
        raise InputError(
            f"{path} holds another study, {stored.title!r}; choose a new folder, or delete its {STUDY_FILE}"
        )
    _log.warning(
        "%d of the %d runs in the tables of %s have changed or gone in this file, and leave the tables; "
        "the journal keeps them, so the earlier file brings them back",
        *(len(leaving), len(runs), path),
    )


def _work(study: Study, run: Run) -> float:
    settings, rows = study.cells[run.problem, run.setting], study.problems[run.problem].rows
    return STUDY_RUN_WORK + settings.family.work(settings, rows)


def _run_all(
    service: int,
    runs: list[tuple[str, Run]],
    backend: Backend,
    journal: Journal,
    on_progress: OnProgress,
) -> None:
    tasks, submitted, done = (Task(service, (place,), run) for place, (_, run) in enumerate(runs)), 0, 0
    while done < len(runs):
        more = list(islice(tasks, max(_IN_FLIGHT * (backend.workers + 1) - submitted + done, 0)))
        backend.submit(more)
        outcomes = backend.collect()
        backend.submit(())  # the workers go on while the disk is written
        trials = (each.result or RunFigures({"failure": str(each.error)}, settled=False) for each in outcomes)
        journal.add(zip((runs[each.order[0]][0] for each in outcomes), trials, strict=True))
        submitted, done = submitted + len(more), done + len(outcomes)
        on_progress(done, len(runs))
