"""`islands fit`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from islands.cli.fit_flags import DATA, FIRST, setting_flags
from islands.cli.flags import given
from islands.cli.reading import Reading, split_names
from islands.core.errors import InputError
from islands.core.settings import with_underscores
from islands.families.registry import families
from islands.families.settings import FitSettings, beside
from islands.io.toml_file import read_toml

SettingFlags = setting_flags()


def fit(
    *train: Annotated[Path, Parameter(group=FIRST)],
    inputs: Annotated[str, Parameter(group=FIRST, show_default=False)] = "",
    outputs: Annotated[str, Parameter(group=FIRST)],
    out: Annotated[Path, Parameter(group=FIRST)],
    test: Annotated[tuple[Path, ...], Parameter(group=FIRST, show_default=False)] = (),
    prior: Annotated[tuple[Path, ...], Parameter(group=DATA, show_default=False)] = (),
    config: Annotated[Path | None, Parameter(group=DATA)] = None,
    reading: Annotated[Reading | None, Parameter(group=DATA)] = None,
    flags: Annotated[SettingFlags | None, Parameter(name="*")] = None,  # type: ignore[valid-type]
) -> None:
    """Identify a model from measured data.

    Parameters
    ----------
    train
        Data files, each a separate record of the plant.
    inputs
        The input columns, such as u1,u2. Leave it out for a signal that has none.
    outputs
        The output columns, such as y1,y2.
    out
        A new or empty folder for the results.
    test
        A file to score the model on. It chooses nothing. May be repeated. FILE:u=uTest,y=yTest names other columns.
    prior
        A file of the same columns from a rough simulator. May be repeated.
    config
        A TOML file of settings. Flags override it.
    """
    settings = FitSettings(
        **_overridden(beside(config, with_underscores(read_toml(config))) if config else {}, given(flags))
    )
    if not train:
        raise InputError("no training file is given; name one or more after `islands fit`")
    reading = reading or Reading()
    log, input_names, output_names = reading.first_log(train[0], inputs, outputs)
    first = log.record(input_names, reading.sample_time)
    records, tests, priors = (
        [
            reading.log(p, input_names + output_names).record(input_names, reading.sample_time, first.sample_time)
            for p in paths
        ]
        for paths in (train[1:], test, prior)
    )
    # Imported late, so that --help and mistakes in settings need no compiler, and Ray starts meanwhile.
    from islands.jobs.searches import start_workers_early

    start_workers_early(settings, len(output_names), sum(each.rows for each in (first, *records)))
    from islands.cli.identification import fit_and_show
    from islands.jobs.job import Job

    files, columns = {str(path): path for path in (*train, *prior)}, split_names(reading.columns)
    job = Job([first, *records], input_names, output_names, settings, priors, tests, files, columns, reading.time)
    fit_and_show(job, out)


def _overridden(config: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """A flag also displaces the file's settings that it excludes."""
    rivals = [pair for family in families().values() for pair in family.settings.rivals]
    displaced = {name for pair in rivals for a, b in (pair, pair[::-1]) if a & flags.keys() for name in b}
    return {name: value for name, value in config.items() if name not in displaced} | flags
