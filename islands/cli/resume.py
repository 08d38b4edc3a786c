"""`islands resume`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from islands.cli.flags import PlacementFlags, given
from islands.runner.settings import Placement


def resume(
    run: Path,
    /,
    *,
    generations: int | None = None,
    placement: Annotated[PlacementFlags | None, Parameter(name="*")] = None,
) -> None:
    """Continue an interrupted fit, or extend a finished one.

    Parameters
    ----------
    run
        The folder of a fit.
    generations
        The new total. The result is that of a fit which was given this number at the start.
    """
    from islands.cli.identification import show_fit
    from islands.cli.progress import compile_notice, search_progress
    from islands.jobs import resumable

    with compile_notice():
        with search_progress() as show:
            job, fit = resumable.resume(run, generations, **dict(Placement(**given(placement))), on_epoch=show)
        show_fit(job, fit, run)
