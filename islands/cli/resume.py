"""`islands resume`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from islands.runner.settings import Placement


def resume(
    run: Path,
    /,
    *,
    generations: int | None = None,
    placement: Annotated[Placement | None, Parameter(name="*")] = None,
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
    from islands.estimators import lasting

    with compile_notice():
        with search_progress() as show:
            job, fit = lasting.resume(run, generations, **dict(placement or Placement()), on_epoch=show)
        show_fit(job, fit, run)
