"""Updates a kernel equation's weights by new samples. The present weights are their prior."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import RidgeCV
from threadpoolctl import threadpool_limits

from islands.core.training import Training
from islands.families.kernel.model import KernelEquation
from islands.fitting.evidence.basis import Basis
from islands.fitting.evidence.samples import MAX_SAMPLES, Samples

_RIDGES = np.geomspace(1e-9, 1e3, 25)


def reweighted(equation: KernelEquation, training: Training) -> KernelEquation:
    """The ridge that draws them back is the one with the least error on samples that are left out in turn."""
    sample = training.with_history(equation.largest_lag).sample(MAX_SAMPLES, equation.output)
    samples, weights = Samples.of(sample, equation.output, equation.regressors), np.array(equation.weights)
    basis = Basis(np.array(equation.centres), np.array(equation.metric), equation.bandwidth)
    shares = basis.shares(samples.points.clip(*np.array(equation.limits[:-1]).T))
    with threadpool_limits(1):
        change = RidgeCV(_RIDGES).fit(shares, samples.targets - shares @ weights)
    # The shares sum to 1, so a change of all weights alike is an offset.
    return replace(equation, weights=tuple((weights + change.coef_ + change.intercept_).tolist()))
