"""Runs a search of the user's own."""

import hashlib
import math
import warnings
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import Any

from islands.core.search import Genome, Search, State
from islands.io.run_folder import claim_run_folder
from islands.nsga.search import Nearest
from islands.runner.backends import backend_at
from islands.runner.checkpoint import PATTERN, Checkpoint
from islands.runner.loop import RunResult, run_search
from islands.runner.settings import RunSettings


def optimise(
    search: Search[State, Genome], settings: RunSettings | None = None, checkpoints: str | PathLike[str] | None = None
) -> RunResult[Genome]:
    """Run any search on islands, and return the run with its `archive`, `history` and `migrations`.

    It runs in process unless the `RunSettings` give workers or an address. Given a folder for `checkpoints`, the same
    call continues the run after any interruption.
    """
    settings, checkpoint = settings or RunSettings(), None
    with ExitStack() as stack:
        if checkpoints is not None:
            folder = stack.enter_context(claim_run_folder(Path(checkpoints), lambda entry: entry.match(PATTERN)))
            checkpoint = Checkpoint(folder.path, "search", _first_front(search, settings.seed))
        backend = stack.enter_context(backend_at(settings))
        run = run_search(search, settings, backend, checkpoint=checkpoint)
    if not run.archive:
        warnings.warn(_why_empty(run), stacklevel=2)
    return run


def _why_empty(run: RunResult[Any]) -> str:
    message = f"no feasible member was found in {run.generations} generations, so the archive is empty"
    if not isinstance(nearest := run.nearest, Nearest):
        return message
    if math.isinf(nearest.violation):
        return f"{message}: every member had an objective or a constraint that isn't finite"
    return f"{message}; the result's `nearest`, {nearest.genome}, exceeds the constraints by {nearest.violation:.4g}"


def _first_front(search: Search[Any, Any], seed: int) -> str:
    """A fingerprint. The code and data of a user's search can't be compared, but what they do can."""
    front = search.front(state := search.start(seed, 0)) or getattr(search, "leaders", lambda *_: ())(state, ())
    return hashlib.sha256(repr([(elite.key, [*map(float, elite.objectives)]) for elite in front]).encode()).hexdigest()
