"""The survey's sketch as equations to start walks from."""

import math
from collections.abc import Iterator

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.families.narx.model.equation import Factor, Series
from islands.families.narx.refinement.fitter import Fitter
from islands.fitting.survey.sketch import Sketch


def seeds(sketch: Sketch, fitter: Fitter) -> Iterator[tuple[Ints, Floats]]:
    """Terms and coefficients. All inputs share the strongest one's lag, in each order that was sketched."""
    output, others = fitter.frame.alphabet.output, {name: lags[0] for name, lags in sketch.lags.items()}
    for name, lags in list(sketch.lags.items())[:1]:
        for lag in lags:
            for rounded in (math.floor, math.ceil):
                linear = {(output, 1): lag.first} | ({(output, 2): lag.second} if lag.second else {})
                for source, each in (others | {name: lag}).items():
                    linear[source, rounded(each.delay)] = each.gain * (1 - lag.first - lag.second)
                yield from _packed(linear, fitter)


def _packed(linear: dict[tuple[str, int], float], fitter: Fitter) -> Iterator[tuple[Ints, Floats]]:
    """With the constant that fits best. Nothing comes if the search may not use these lags."""
    frame, alphabet = fitter.frame, fitter.frame.alphabet
    factors = [Factor(Series(name), lag) for name, lag in linear]
    if set(factors) <= set(alphabet.factors):
        numbers = np.array([alphabet.factors.index(factor) for factor in factors])
        scaled = (
            np.array(list(linear.values())) / frame.output_size / frame.table["scale"][alphabet.factor_series[numbers]]
        )
        terms = np.union1d([0, *numbers], frame.fixed)
        coefficients = np.zeros(len(terms))
        coefficients[np.searchsorted(terms, numbers)] = scaled
        residual, weights = (
            fitter.one_step_residual(terms, coefficients),
            fitter.regression.weights[fitter.regression.lag :],
        )
        coefficients[0] = np.sum(residual * weights) / np.sum(weights**2) / frame.output_size
        yield terms, coefficients
