"""Progress, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import timedelta
from typing import Any

from rich import progress as bars
from rich.console import Console

from islands.core.compiled import on_first_compile
from islands.runner.loop import Progress

_LINES_PER_RUN, _LINES_PER_STUDY = 5, 20


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def compile_notice() -> AbstractContextManager[None]:
    return on_first_compile(lambda: say("Compiling for this machine. It can take a minute, and happens once."))


@contextmanager
def search_progress() -> Iterator[Callable[[str, Progress[Any]], None]]:
    with _display(_LINES_PER_RUN) as update:

        def show(search: str, state: Progress[Any]) -> None:
            text = f"{search}: generation {state.generation} of {state.generation_limit}"
            if state.archive:
                text += f", least error {state.archive[0].objectives[0]:.4g}"
            update(search, text, state.generation, state.generation_limit)

        yield show


@contextmanager
def study_progress() -> Iterator[Callable[[int, int], None]]:
    first: list[tuple[float, int]] = []  # the first runs also waited for the workers' start
    with _display(_LINES_PER_STUDY) as update:

        def show(done: int, missing: int) -> None:
            text = f"{done:,} of {missing:,} runs"
            if first and done < missing:
                pace = (time.monotonic() - first[0][0]) / (done - first[0][1])
                text += f", about {timedelta(seconds=round(pace * (missing - done)))} left"
            elif done:
                first.append((time.monotonic(), done))
            update("study", text, done, missing)

        yield show


@contextmanager
def _display(lines: int) -> Iterator[Callable[[str, str, int, int], None]]:
    """A bar for each name on a terminal, and that many plain lines elsewhere."""
    console = Console(stderr=True)
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn()
    tasks: dict[str, bars.TaskID] = {}
    printed: set[tuple[str, int]] = set()
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:

        def update(name: str, text: str, done: int, total: int) -> None:
            if name not in tasks:
                tasks[name] = display.add_task(text, total=total)
            display.update(tasks[name], description=text, completed=done)
            if not console.is_terminal and (stage := (name, lines * done // total)) not in printed:
                printed.add(stage)
                say(text)

        yield update
