"""The terms that may join or leave an equation of a network.

The grammar is narrow, since a wide one mostly finds ways to fit the training record, and can't be read. A curve bends
one sample of one signal. A filter reads unbroken runs of lags, and may bend or multiply only its newest samples.
"""

import math
from collections.abc import Iterator

import numpy as np

from islands.core.arrays import Flags
from islands.families.narx.hidden.algebra import is_integrator
from islands.families.narx.hidden.network import Exact, Network, linear, reads, sources_of
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.model.equation import Equation, Factor, Series, Term

_POLYGON = 2  # a curve with more knots stays one of straight pieces, so that it can be read as a table
_DRAWS = 12  # of nonlinear terms, in all equations together

Placed = tuple[str, Term]
"""A term, with the signal whose equation it is in."""


def proposed_terms(
    network: Network, space: HiddenSpace, random: np.random.Generator, only_linear: bool
) -> list[Equation]:
    """For each equation, some absent terms."""
    found = [list(_straight(equation, network, space, random)) for equation in network.equations]
    bendable = [n for n, each in enumerate(network.equations) if not _is_closed(each) and each.role != "hysteresis"]
    for place in (
        random.choice(bendable, _DRAWS) if bendable and space.settings.is_nonlinear and not only_linear else ()
    ):
        found[place] += _nonlinear(network.equations[place], network, space, random)
    proposed, places = [], {equation.output: place for place, equation in enumerate(network.equations)}
    for place, equation in enumerate(network.equations):
        present = {term.factors for term in equation.terms}
        terms = (
            term
            for term in dict.fromkeys(found[place])
            if term.factors not in present
            and term.degree <= space.settings.degree
            and all(space.may_read(f, places.get(f.series.signal, -1) < place) for f in term.factors)
        )
        proposed.append(Equation(equation.output, tuple(terms), equation.hidden))
    return proposed


def breaks_run(present: list[Placed], absent: list[Placed]) -> Flags:
    """Whether dropping each present term, after adding each absent one or none, leaves a hole among a signal's lags."""
    runs: dict[tuple[str, str], dict[int, int]] = {}  # by reader and signal, each lag's place among the terms
    for place, (name, term) in enumerate(present):
        if term.is_linear:
            runs.setdefault((name, term.factors[0].series.signal), {})[term.factors[0].lag] = place
    broken = np.zeros((len(absent) + 1, len(present)), bool)
    for (name, signal), run in runs.items():
        first = 0 if name == signal else min(run)  # its own past begins with the sample that it writes
        broken[:, [place for lag, place in run.items() if first < lag < max(run)]] = True
    for add, (name, term) in enumerate(absent):
        if term.is_linear and (run := runs.get((name, term.factors[0].series.signal), {})):
            lag, is_own = term.factors[0].lag, reads(term, name)
            if len(run) > 1 or is_own:
                broken[add, [run[near] for near in (lag - 1, lag + 1) if near in run]] = True
    return broken


def bends(
    network: Network,
    signal: str,
    lag: int,
    space: HiddenSpace,
    random: np.random.Generator,
    only_straight: bool = False,
) -> list[Term]:
    """One way to bend a signal, as one or two terms with coefficients of zero."""
    trace, kind = network.trace(signal), random.uniform()
    centre = space.zero_of(signal) if signal in space.units and random.uniform() < 0.5 else trace.median

    def knot(low: float, high: float) -> float:
        """Evenly in the samples or in the range, which favours the tails."""
        if random.uniform() < 0.5:
            return trace.level(random.uniform(low, high))
        return random.uniform(trace.level(low), trace.level(high))

    if kind < 0.55 or only_straight:
        series = [Series(signal, "min", origin=knot(0.01, 0.5)), Series(signal, "max", origin=knot(0.5, 0.99))]
    elif kind < 0.7:
        width = trace.spread * math.exp(random.uniform(-2.5, 0.7))
        series = [Series(signal, "tanh", origin=centre if random.uniform() < 0.5 else knot(0.1, 0.9), width=width)]
    elif kind < 0.75:
        series = [Series(signal, "abs", origin=knot(0.1, 0.9))]
    elif kind < 0.82:
        series = [Series(signal, "sqrt", origin=trace.level(0) - trace.spread * random.uniform(0.02, 0.5))]
    else:
        return [Term(0.0, (Factor(Series(signal, origin=centre), lag, power),)) for power in (2, 3)]
    return [Term(0.0, (Factor(each, lag),)) for each in series if trace.spread > 0]


def _lags_of(equation: Equation, signal: str) -> list[int]:
    return [factor.lag for factor in equation.factors if factor.series.signal == signal]


def _bent_sources(equation: Equation) -> set[str]:
    """Those that it reads through a curve."""
    bent = (term.factors[0].series for term in equation.terms if len(term.factors) == 1 and not term.is_linear)
    return {series.signal for series in bent if not series.difference} - {equation.output}


def _is_closed(equation: Equation) -> bool:
    """As the two of a backlash are."""
    return any(isinstance(term, Exact) and not reads(term, equation.output) for term in equation.terms)


def _straight(equation: Equation, network: Network, space: HiddenSpace, random: np.random.Generator) -> Iterator[Term]:
    """The constant, and linear terms that extend each signal's lags or bring in an input."""
    name, bent = equation.output, _bent_sources(equation)
    if _is_closed(equation):
        return
    if equation.role == "hysteresis":  # it changes within a sample, so each of its terms may show at two lags
        newest = min(factor.lag for factor in equation.factors if factor.series.signal != name)
        for term in equation.terms:
            if all(f.lag == (1 if f.series.signal == name else newest) for f in term.factors) and not term.is_linear:
                yield Term(0.0, tuple(Factor(f.series, f.lag + 1, f.power) for f in term.factors))
        return
    if not equation.hidden or is_integrator(equation):
        yield Term(0.0)
    if is_integrator(equation):
        oldest = max(
            factor.reach
            for factor in equation.factors
            if factor.series.shape == "plain" and factor.series.signal == name
        )
        yield Term(0.0, (Factor(Series(name, difference=True), oldest),))
    elif not bent:
        yield linear(0.0, name, max(_lags_of(equation, name), default=0) + 1)
    for signal in sources_of(equation):
        lags, reach = _lags_of(equation, signal), signal not in bent
        yield from (linear(0.0, signal, lag) for lag in range(min(lags) - reach, max(lags) + reach + 1))
    if not equation.hidden or (not bent and any(signal in space.inputs for signal in sources_of(equation))):
        for signal in space.inputs:
            if signal not in sources_of(equation):
                yield from (linear(0.0, signal, int(lag)) for lag in random.choice(space.lags[signal], 2))
    if not equation.hidden and len(space.outputs) > 1:
        yield from (linear(0.0, signal, 0) for signal in network.hidden if signal not in sources_of(equation))


def _nonlinear(equation: Equation, network: Network, space: HiddenSpace, random: np.random.Generator) -> list[Term]:
    name, sources, kind = equation.output, sources_of(equation), random.uniform()
    if not sources:
        return []
    newest = {signal: min(lags) for signal in (name, *sources) if (lags := _lags_of(equation, signal))}
    if kind < 0.15 and len(newest) > 1 and (name in newest or not equation.hidden):
        pair = sorted(list(newest)[place] for place in random.choice(len(newest), 2, replace=False))
        return [Term(0.0, tuple(Factor(Series(s, origin=network.trace(s).median), newest[s]) for s in pair))]
    if name not in newest:
        single = [signal for signal in sources if len(set(_lags_of(equation, signal))) == 1]
        if not (signals := sorted(_bent_sources(equation)) or (single if len(sources) == 1 else [])):
            return []
        signal = signals[random.integers(len(signals))]
        return bends(network, signal, newest[signal], space, random, only_straight=len(equation.knots) > _POLYGON)
    if kind < 0.72:
        return bends(network, name, 1, space, random)
    if kind < 0.8:  # damping that differs with the direction
        return [Term(0.0, (Factor(Series(name, "abs", True), 1),))]
    width = network.trace(name).change * math.exp(random.uniform(-4, 0))
    return [Term(0.0, (Factor(Series(name, "tanh", True, width=width), 1),))] if width > 0 else []
