"""The main job: from records to a NARX model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from islands.core.records import Record
from islands.core.search import Epoch
from islands.estimators.choice import Finalist, choose, finalists
from islands.estimators.settings import FitSettings
from islands.narx.model import NarxModel
from islands.narx.search import Genome, NarxSearch
from islands.narx.training import Training
from islands.runner.backends import available_cores, open_backend
from islands.runner.loop import Progress, RunResult, run_search

# Below about this many candidates, starting Ray takes longer than it saves.
_CANDIDATES_WORTH_RAY = 3_000_000


@dataclass(frozen=True)
class OutputFit:
    front: list[Finalist]
    chosen: int
    """Its place in the front."""
    search: NarxSearch
    run: RunResult[Genome]


@dataclass(frozen=True)
class NarxFit:
    model: NarxModel
    outputs: dict[str, OutputFit]
    settings: FitSettings


def fit_narx(
    records: Sequence[Record],
    inputs: Sequence[str],
    outputs: Sequence[str],
    settings: FitSettings | None = None,
    on_epoch: Callable[[str, Progress[Genome]], None] = lambda output, progress: None,
) -> NarxFit:
    """Run one search for each output. The records are separate recordings of one plant."""
    settings = settings or FitSettings()
    training = Training.from_records(records, inputs, outputs)
    searches = {output: NarxSearch(training, output, settings) for output in outputs}
    workers = _worker_count(settings, len(outputs))
    if workers > 1:
        _compile_before_workers_do(searches[outputs[0]])
    with open_backend(workers) as backend:
        runs = {
            output: run_search(search, settings, backend, partial(on_epoch, output))
            for output, search in searches.items()
        }
    fits = {}
    for output, search in searches.items():
        front = finalists(search, runs[output].archive)
        fits[output] = OutputFit(front, choose(search, front, records), search, runs[output])
    equations = tuple(fit.front[fit.chosen].equation for fit in fits.values())
    return NarxFit(NarxModel(training.inputs, equations, training.ranges), fits, settings)


def _worker_count(settings: FitSettings, outputs: int) -> int:
    if settings.workers is not None:
        return settings.workers
    candidates = outputs * settings.islands * settings.population * settings.generation_limit
    return min(available_cores(), settings.islands) if candidates > _CANDIDATES_WORTH_RAY else 1


def _compile_before_workers_do(search: NarxSearch) -> None:
    """Otherwise each worker would compile the same kernels, and race to save them."""
    state = search.start(0, 0)
    search.advance(state, Epoch(0, 0, 0, 1), search.front(state))
