"""A fitted network in the user's units, with one scale, sign and offset for each hidden signal."""

import math
from dataclasses import replace

from islands.families.narx.hidden.algebra import (
    coefficients_on,
    constant_of,
    leak_of,
    renamed,
    rescaled,
    without_constant,
)
from islands.families.narx.hidden.network import Exact, Network, reads, size_of, sources_of
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.model.equation import Equation, Factor, Term
from islands.families.narx.shapes import rounded

_LIKE_SIZED = 10.0  # times its source's spread, either way
_MAIN_SHARE = 0.2  # of the largest term's size, above which a linear term sets a curve's slope
_FARTHEST = 1e4
_DIGITS = 5  # of a knot, below the first of its signal's spread
_ROUNDING = 1e-12


def readable(network: Network, space: HiddenSpace) -> Network:
    """Each hidden signal is in the unit of the signal that mainly feeds it, and they are numbered in order."""
    for name, (mean, size) in space.units.items():
        network = rescaled(network, name, mean, size)
    for name in network.hidden:
        network = without_constant(rescaled(network, name, 0.0, _scale_for(network, name)), name, _FARTHEST)
    for name in network.hidden:
        network = _centred(network, name)
    for name in network.hidden:  # by way of names that no signal can have
        network = renamed(network, name, f"\0{name}")
    for name, new in zip(network.hidden, space.names, strict=False):
        network = renamed(network, name, new)
    return replace(network, equations=tuple(_in_order(equation, network) for equation in network.equations))


def _scale_for(network: Network, name: str) -> float:
    """It gives a filter a static gain of 1, and a curve a slope of 1. Where that would make the signal far larger or
    smaller than its source, as for a resonance or an integrator, it gets its source's spread."""
    equation = network.equation(name)
    feeding = [term for term in equation.terms if term.factors and not reads(term, name)]
    if not feeding:
        return 1.0
    largest = max(size_of(term, network) for term in feeding)
    straight = [term for term in feeding if term.is_linear and size_of(term, network) >= _MAIN_SHARE * largest]
    exact = [term for term in feeding if isinstance(term, Exact)]
    main = exact[0] if exact else max(straight or feeding, key=lambda term: size_of(term, network))
    source, leak = main.factors[0].series.signal, leak_of(equation)
    gain = (float(coefficients_on(equation, source).sum()) if main.is_linear else main.coefficient) / (leak or 1.0)
    own, other = network.trace(name).spread, network.trace(source).spread
    if exact:
        scale = 1 / main.coefficient
    elif other / _LIKE_SIZED * abs(gain) < own < other * _LIKE_SIZED * abs(gain):
        scale = 1 / gain
    else:
        scale = math.copysign(other / own if own and other else 1.0, main.coefficient)
    is_rooted = any(f.series.shape == "sqrt" and f.series.signal == name for e in network.equations for f in e.factors)
    return abs(scale) if is_rooted else scale


def _centred(network: Network, name: str) -> Network:
    """An integrator's offset is free. A backlash gets like edges on either side, and any other a median of 0."""
    equation = network.equation(name)
    if equation.role == "backlash":
        (gap,) = sources_of(equation)
        if network.place(gap) < 0 or not (pull := coefficients_on(network.equation(gap), name).sum()):
            return network
        network = rescaled(network, gap, -sum(f.series.origin for f in equation.factors) / 2, 1.0)
        network = rescaled(network, name, constant_of(network.equation(gap)) / float(pull), 1.0)
        return network.with_terms(gap, (term for term in network.equation(gap).terms if term.factors))
    return rescaled(network, name, -network.trace(name).median, 1.0) if equation.role == "integrator" else network


def _in_order(equation: Equation, network: Network) -> Equation:
    """Its own past first, then each source's linear terms and bends, and the constant last. Knots are rounded."""
    signals = [equation.output, *sorted(sources_of(equation))]

    def order(term: Term) -> tuple[object, ...]:
        factors = [(f.lag, f.series.difference, f.power, f.series.origin) for f in term.factors]
        place = max((signals.index(factor.series.signal) for factor in term.factors), default=len(signals))
        return place, not term.is_linear, factors

    def short(factor: Factor) -> Factor:
        series = factor.series
        origin = rounded(series.origin, network.trace(series.signal).spread, _DIGITS)
        return replace(
            factor, series=replace(series, origin=origin, width=rounded(series.width, series.width, _DIGITS))
        )

    def plain(term: Term) -> Term:
        is_unit = abs(abs(term.coefficient) - 1) < _ROUNDING
        return Term(
            math.copysign(1.0, term.coefficient) if is_unit else float(term.coefficient),
            tuple(map(short, term.factors)),
        )

    terms = sorted(equation.terms, key=order) if equation.role != "sum" or not equation.hidden else equation.terms
    return Equation(equation.output, tuple(map(plain, terms)), equation.hidden)
