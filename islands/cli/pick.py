"""`islands pick`."""

from pathlib import Path

from islands.core.errors import InputError


def pick(run: Path, /, *members: int, out: Path) -> None:
    """Save another member of a fit's front as a model.

    Parameters
    ----------
    run
        The folder of a fit.
    members
        The member's number in the printed front. With several fronts, one for each.
    out
        The new model file.
    """
    from islands.families.model_file import save_model
    from islands.jobs.stored_models import load_member
    from islands.report.summary import equations_text

    if out.exists():
        raise InputError(f"--out {out} exists already; give another name")
    model = load_member(run, *members)
    save_model(model, out)
    print(equations_text(model))
