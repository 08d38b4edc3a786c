"""How many measured rows a rough simulator's rows are worth."""

from dataclasses import replace

from threadpoolctl import threadpool_limits

from islands.core.lags import LagSettings
from islands.core.training import Training
from islands.fitting.evidence.calibration import calibrate
from islands.fitting.evidence.samples import Samples
from islands.fitting.evidence.selection import candidate_regressors, choose_regressors
from islands.fitting.evidence.tuning import tune

_CENTRES = 400


def weighed(training: Training, lags: LagSettings, worth: float | None, corrects: bool) -> Training:
    """With the prior's worth set. Unless given, it is the least that the evidence finds for any output.

    If it `corrects`, the prior's rows are corrected first, or left out.
    """
    if not training.from_prior.any():
        return training
    if worth is not None:
        return replace(training, prior_worth=worth)
    worths: list[float] = []
    with threadpool_limits(1):
        if corrects:
            found = calibrate(training, {name: candidate_regressors(training, name, lags) for name in training.outputs})
            training, worths = found.training, list(found.most_worths.values())
            if not all(worths):
                return training.measured
        for output in training.outputs:
            regressors = choose_regressors(training, output, lags, None)
            worths.append(tune(Samples.of(training, output, regressors), _CENTRES).worth)
    return replace(training, prior_worth=min(worths))
