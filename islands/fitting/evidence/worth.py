"""How many measured rows a rough simulator's rows are worth."""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from islands.core.lags import LagSettings
from islands.core.training import Training
from islands.fitting.evidence.samples import Samples
from islands.fitting.evidence.selection import choose_regressors
from islands.fitting.evidence.tuning import tune

_CENTRES = 400


def weighed(training: Training, lags: LagSettings, worth: float | None) -> Training:
    """With the prior's worth set. Unless given, it is the least that the evidence finds for any output."""
    if not training.from_prior.any():
        return training
    if worth is None:
        with threadpool_limits(1):
            regressors = {output: choose_regressors(training, output, lags, None) for output in training.outputs}
            worth = min(tune(Samples.of(training, *pair), _CENTRES).worth for pair in regressors.items())
    return replace(training, prior_worth=worth)
