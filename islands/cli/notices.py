"""Progress and warnings, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from rich import progress as bars
from rich.console import Console

from islands.core.compiled import on_first_compile
from islands.runner.loop import Progress

_LINES_PER_RUN = 5


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def compile_notice() -> AbstractContextManager[None]:
    return on_first_compile(lambda: say("Compiling for this machine. It can take a minute, and happens once."))


@contextmanager
def search_progress() -> Iterator[Callable[[str, Progress[Any]], None]]:
    """A bar for each search on a terminal, and a few plain lines elsewhere."""
    console = Console(stderr=True)
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TimeElapsedColumn()
    tasks: dict[str, bars.TaskID] = {}
    printed: set[tuple[str, int]] = set()
    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:

        def show(search: str, state: Progress[Any]) -> None:
            text = f"{search}: generation {state.generation} of {state.generation_limit}"
            if state.archive:
                text += f", least error {state.archive[0].objectives[0]:.4g}"
            if search not in tasks:
                tasks[search] = display.add_task(text, total=state.generation_limit)
            display.update(tasks[search], description=text, completed=state.generation)
            stage = search, _LINES_PER_RUN * state.generation // state.generation_limit
            if not console.is_terminal and stage not in printed:
                printed.add(stage)
                say(text)

        yield show
