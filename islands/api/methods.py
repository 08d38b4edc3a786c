"""A fit in memory by each built-in method."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from islands.core.records import Record
from islands.families.fit import Fit
from islands.families.settings import FitSettings
from islands.jobs.job import Job
from islands.jobs.prior import Prior, prior_records
from islands.jobs.searches import OnEpoch, unwatched


def fit_narx(
    records: Sequence[Record],
    inputs: Sequence[str],
    outputs: Sequence[str],
    settings: FitSettings | None = None,
    on_epoch: OnEpoch = unwatched,
    prior: Prior = None,
) -> Fit:
    """Find a short equation for each output, and return the `Fit` with the chosen `model` and the fronts.

    `records` are separate recordings of one plant, and `inputs` and `outputs` name their signals. `on_epoch` is called
    with an output's name and its search's progress. `prior` is a rough simulator's records, or the simulator as a
    function from a dict of input arrays to a dict of output arrays.
    """
    return _fit("narx", records, inputs, outputs, settings, on_epoch, prior)


def fit_kernel(
    records: Sequence[Record],
    inputs: Sequence[str],
    outputs: Sequence[str],
    settings: FitSettings | None = None,
    on_epoch: OnEpoch = unwatched,
    prior: Prior = None,
) -> Fit:
    """Fit a kernel model to few samples. The arguments and the result are those of `fit_narx`.

    Any `settings` must have `method="kernel"`.
    """
    return _fit("kernel", records, inputs, outputs, settings, on_epoch, prior)


def fit_physical(
    records: Sequence[Record],
    inputs: Sequence[str],
    outputs: Sequence[str],
    equations: str | PathLike[str],
    on_epoch: OnEpoch = unwatched,
    **settings: Any,
) -> Fit:
    """Fit the parameters of your own `equations`: a TOML file, or its text. `fit.model.values` has them by name.

    `settings` are any others of `islands fit`, such as `add_terms=True`. The rest is as for `fit_narx`.
    """
    chosen = FitSettings(method="physical", equations=equations, **settings)
    return _fit("physical", records, inputs, outputs, chosen, on_epoch, None)


def _fit(
    method: str,
    records: Sequence[Record],
    inputs: Sequence[str],
    outputs: Sequence[str],
    settings: FitSettings | None,
    on_epoch: OnEpoch,
    prior: Prior,
) -> Fit:
    settings = (settings or FitSettings(method=method)).require_method(method)
    priors = prior_records(prior, records, inputs, outputs, settings.seed)
    return Job(records, inputs, outputs, settings, priors).fit(on_epoch)
