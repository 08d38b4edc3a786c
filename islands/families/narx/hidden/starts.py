"""Networks to start from. A coefficient that enters linearly starts at zero, since one step of a fit finds it."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from islands.core.arrays import Floats
from islands.families.narx.hidden.algebra import filter_terms, polynomial
from islands.families.narx.hidden.network import Network, linear
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.model.equation import Equation, Term
from islands.fitting.survey.subspace import ModalModel

_FASTEST, _SLOWEST_SHARE = 0.7, 0.1  # time constants: in samples, and as a share of the rows


def random_poles(order: int, space: HiddenSpace, random: np.random.Generator) -> list[complex]:
    """One of each conjugate pair. They lie about one time scale, which is drawn evenly in its logarithm."""
    scale = math.exp(random.uniform(math.log(_FASTEST), math.log(_SLOWEST_SHARE * space.sample.rows)))
    poles: list[complex] = []
    while order:
        rate = math.exp(random.normal(0, 0.6)) / scale
        if order > 1 and random.uniform() < 0.6:
            poles.append(cmath.exp(complex(-rate * random.uniform(0.1, 0.9), min(rate, 2.5))))
        else:
            poles.append(complex(math.exp(-rate)))
        order -= 2 if poles[-1].imag else 1
    return poles


def direct(poles: Sequence[complex], space: HiddenSpace, shift: int = 0) -> Network:
    """One linear equation for each output, which reads the inputs `shift` samples later than their dead times."""
    denominator, equations = polynomial(poles), []
    for output in space.outputs:
        terms = filter_terms(output, denominator, output, np.empty(0))
        terms += [term for name in space.inputs for term in _taps(name, np.zeros(len(denominator)), space, shift)]
        equations.append(Equation(output, (*terms, Term(0.0))))
    return Network(tuple(equations), space.traces)


def modal(modes: ModalModel, space: HiddenSpace) -> Network:
    """A hidden signal for each mode, which all outputs read."""
    equations: list[Equation] = []
    read: list[list[Term]] = [[] for _ in space.outputs]
    for name, pole, drives, readings in zip(space.names, modes.poles.tolist(), *modes[1:], strict=False):
        # Turned so that the output which shows the mode most needs only its real part, which is the hidden signal.
        main = int(np.abs(readings).argmax())
        drives, terms = drives * readings[main], filter_terms(name, polynomial([pole]), name, np.empty(0))
        for source, drive in zip(space.inputs, drives.tolist(), strict=True):
            taps = [drive.real, -(pole.conjugate() * drive).real] if pole.imag else [drive.real]
            terms += _taps(source, np.array(taps), space, 1)
        equations.append(Equation(name, tuple(terms), True))
        for output, own in enumerate(read):
            own += [linear(0.0, name, lag) for lag in range(2 if pole.imag and output != main else 1)]
    through = [term for name in space.inputs for term in _taps(name, np.zeros(1 + (len(read) > 1)), space, 0)]
    equations += [Equation(name, (*own, *through, Term(0.0))) for name, own in zip(space.outputs, read, strict=True)]
    return Network(tuple(equations), space.traces)


def filtered(space: HiddenSpace, random: np.random.Generator) -> Network:
    """A random filter of one input, for outputs that have yet to read it."""
    name, source = space.names[0], space.inputs[random.integers(len(space.inputs))]
    denominator = polynomial(random_poles(int(random.integers(1, 4)), space, random))
    terms = filter_terms(name, denominator, name, np.empty(0))
    terms += _taps(source, np.array([denominator.sum(), 0.0]), space, int(random.integers(3)))
    outputs = (Equation(output, (Term(0.0),)) for output in space.outputs)
    return Network((Equation(name, tuple(terms), True), *outputs), space.traces)


def _taps(source: str, coefficients: Floats, space: HiddenSpace, shift: int) -> list[Term]:
    """Those that are allowed."""
    lags = enumerate(coefficients.tolist(), space.delays[source] + shift)
    return [linear(value, source, lag) for lag, value in lags if lag in space.lags[source]]
