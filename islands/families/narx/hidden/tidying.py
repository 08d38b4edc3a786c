"""Takes out of a network what does nothing: dead knots, copies, and signals that nothing feeds or reads."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from islands.families.narx.hidden.algebra import (
    MOST_DIRECT_ORDER,
    coefficients_on,
    collected,
    constant_of,
    denominator_of,
    filter_terms,
    integrating,
    is_backlash,
    is_integrator,
    leak_of,
    poles_of,
    polynomial,
    redirected,
    renamed,
    rescaled,
    roots_of,
    without_constant,
)
from islands.families.narx.hidden.network import Exact, Network, Trace, linear, reads, sources_of, upstream
from islands.families.narx.model.equation import Equation, Factor, Series, Term
from islands.fitting.choice.rules import NEAR_INTEGRATOR

_STRAIGHT_WIDTH = 2.0  # of a tanh, in ranges of its signal
_FARTHEST = 20.0  # spreads from zero, beyond which a signal's level would drown its changes in a fit
_LEAST_PLAY = 0.01  # of a backlash, in its spreads
_CANCELLING = 2e-4  # of a pole's distance from the unit circle, which bounds the change in the response
_SATURATED = 2.5  # widths from its knot


def tidied(network: Network, allows: Callable[[Network], bool]) -> Network:
    """The same object if there is nothing to do. Otherwise it simulates about the same, and needs a fit.

    A rule that needs other lags or factors applies only if the search `allows` them.
    """
    rules = [_without_idle_signal, _without_needless_backlash, _without_summed_changes, _without_dead_knots]
    rules += [
        _without_cancelling_pair,
        _without_copy,
        _without_hidden_constant,
        *(partial(rule, allows=allows) for rule in (_without_creeping_pole, _with_filters_joined)),
    ]
    while changed := next(filter(None, (rule(network) for rule in rules)), None):
        network = changed
    return network


def _without_idle_signal(network: Network) -> Network | None:
    needed = upstream(network, [equation.output for equation in network.equations if not equation.hidden])
    for name in network.hidden:
        if name not in needed or not sources_of(network.equation(name)):
            return network.without(name)
    return None


def _without_needless_backlash(network: Network) -> Network | None:
    """One with next to no play becomes a copy. So does one that seldom reaches an edge, which is no backlash."""
    traces = {trace.signal: trace for trace in network.traces}
    for equation in (each for each in network.equations if each.hidden and is_backlash(each) and each.output in traces):
        edges = {f.series.shape: f.series for f in equation.factors}
        gap, play = edges["max"].signal, edges["max"].origin - edges["min"].origin
        is_dead = gap in traces and any(_line_for(edges[shape], traces[gap]) for shape in ("max", "min"))
        if is_dead or play < _LEAST_PLAY * traces[equation.output].spread:
            leader = [
                Term(t.coefficient, t.factors) for t in network.equation(gap).terms if not reads(t, equation.output)
            ]
            return network.with_terms(equation.output, [*leader, Term(-edges["max"].origin)]).without(gap)
    return None


def _without_summed_changes(network: Network) -> Network | None:
    """A hysteresis that no longer forgets only adds a signal's changes up again."""
    for equation in network.equations:
        feeding = [term for term in equation.terms if not isinstance(term, Exact)]
        series = [(t.degree, f.series.shape, f.series.difference) for t in feeding for f in t.factors]
        if is_integrator(equation) and series and series == [(1, "plain", True)] * len(feeding):
            levels = (linear(t.coefficient, t.factors[0].series.signal, t.factors[0].lag) for t in feeding)
            return network.with_terms(equation.output, levels)
    return None


def _without_dead_knots(network: Network) -> Network | None:
    traces = {trace.signal: trace for trace in network.traces}
    for equation in network.equations:
        for place, term in enumerate(equation.terms):
            for factor in term.factors:
                series = factor.series
                if series.shape == "plain" or series.difference or series.signal not in traces:
                    continue
                if (line := _line_for(series, traces[series.signal])) is not None:
                    others = (*equation.terms[:place], *equation.terms[place + 1 :])
                    return network.with_terms(
                        equation.output, collected([*others, *_straightened(term, factor, *line)])
                    )
    return None


def _line_for(series: Series, trace: Trace) -> tuple[float, float] | None:
    """The (slope, value at the knot) of a shape that is straight on nearly all of its signal's samples."""
    low, high = (float(trace.levels[place] - series.origin) / series.width for place in (1, -2))
    if series.shape == "tanh":
        if high - low < 1 / _STRAIGHT_WIDTH and low < 0 < high:
            return 1 / series.width, 0.0
        return (0.0, math.copysign(1.0, low)) if low > _SATURATED or high < -_SATURATED else None
    if high <= 0:
        return {"abs": (-1.0, 0.0), "min": (1.0, 0.0), "sign": (0.0, -1.0)}.get(series.shape, (0.0, 0.0))
    if low >= 0 and series.shape != "sqrt":
        return {"min": (0.0, 0.0), "sign": (0.0, 1.0)}.get(series.shape, (1.0, 0.0))
    return None


def _straightened(term: Term, factor: Factor, slope: float, value: float) -> list[Term]:
    others = tuple(each for each in term.factors if each is not factor)
    if slope:
        plain = Factor(Series(factor.series.signal, origin=factor.series.origin), factor.lag, factor.power)
        return [Term(term.coefficient * slope**factor.power, (*others, plain))]
    return [Term(term.coefficient * value**factor.power, others)] if value else []


def _without_copy(network: Network) -> Network | None:
    """A hidden signal that only scales or delays another, or that an output only scales."""
    for equation in network.equations:
        moving = [term for term in equation.terms if term.factors]
        if len(moving) != 1 or not moving[0].is_linear or not moving[0].coefficient or not sources_of(equation):
            continue
        source, lag, gain = sources_of(equation)[0], moving[0].factors[0].lag, moving[0].coefficient
        offset, name = constant_of(equation), equation.output
        if equation.hidden and _can_scale(network, name, gain):
            same = rescaled(network, name, -offset / gain, 1 / gain)
            equations = (redirected(each, name, source, lag) for each in same.equations)
            return replace(same, equations=tuple(map(_with_like_terms_joined, equations))).without(name)
        is_last = network.hidden[-1:] == [source] and len(network.equations) == len(network.hidden) + 1
        if not equation.hidden and not lag and is_last and _can_scale(network, source, gain):
            same = rescaled(network, source, offset, gain)
            kept = tuple(replace(e, hidden=e.output != source) for e in same.equations if e.output != name)
            merged = renamed(Network(kept, tuple(t for t in same.traces if t.signal != name)), source, name)
            return replace(merged, equations=tuple(map(_with_like_terms_joined, merged.equations)))
    return None


def _without_cancelling_pair(network: Network) -> Network | None:
    """A pole and a zero that all but coincide. A fit can't see them, so no move on single terms takes them out."""
    for equation in (each for each in network.equations if each.role == "filter" and len(sources_of(each)) == 1):
        (source,), name = sources_of(equation), equation.output
        taps = np.trim_zeros(every := coefficients_on(equation, source), "f")
        poles, zeros = poles_of(equation), roots_of(taps)
        for pole, zero in product(poles, zeros):
            if abs(pole - zero) < _CANCELLING * (1 - abs(pole)) and bool(pole.imag) == bool(zero.imag):
                poles.remove(pole)
                zeros.remove(zero)
                terms = filter_terms(
                    name, polynomial(poles), source, taps[0] * polynomial(zeros), len(every) - len(taps)
                )
                level = (Term(t.coefficient / float(polynomial([pole]).sum())) for t in equation.terms if not t.factors)
                return network.with_terms(name, [*terms, *level])
    return None


def _without_creeping_pole(network: Network, allows: Callable[[Network], bool]) -> Network | None:
    """A free fit of an integrating plant puts its pole just outside the unit circle half of the time."""
    for equation in network.equations:
        if equation.role in ("filter", "filter with friction") and leak_of(equation) < 0:
            changed = integrating(network, equation.output, NEAR_INTEGRATOR)
            if changed and allows(changed):
                return changed
    return None


def _with_filters_joined(network: Network, allows: Callable[[Network], bool]) -> Network | None:
    """Two linear filters in series, with nothing between them, are one."""
    for first in network.equations:
        readers, sources = network.readers(first.output), sources_of(first)
        if not first.hidden or first.role != "filter" or constant_of(first) or len(readers) != 1 or len(sources) != 1:
            continue
        second, source = readers[0], sources[0]
        if second.role != "filter" or sources_of(second) != [first.output] or source == second.output:
            continue
        denominator = np.convolve(denominator_of(first), denominator_of(second))
        numerator = np.convolve(coefficients_on(first, source), coefficients_on(second, first.output))
        taps = np.trim_zeros(numerator, "f")
        terms = filter_terms(second.output, denominator, source, taps, len(numerator) - len(taps))
        terms += [Term(t.coefficient * float(denominator_of(first).sum())) for t in second.terms if not t.factors]
        joined = network.with_terms(second.output, terms).without(first.output)
        if len(denominator) <= MOST_DIRECT_ORDER + 1 and allows(joined):
            return joined
    return None


def _can_scale(network: Network, signal: str, scale: float) -> bool:
    """Not where that would change an exact coefficient, or mirror a square root."""
    for equation in network.equations:
        for term in equation.terms:
            own = [factor.series for factor in term.factors if factor.series.signal == signal]
            if isinstance(term, Exact) and bool(own) != (equation.output == signal):
                return False
            if scale < 0 and any(series.shape == "sqrt" for series in own):
                return False
    return True


def _with_like_terms_joined(equation: Equation) -> Equation:
    return replace(equation, terms=collected(equation.terms))


def _without_hidden_constant(network: Network) -> Network | None:
    """Constants move only forwards, or they would go round a loop for ever."""
    onward = (n for n in network.hidden if all(network.place(e.output) > network.place(n) for e in network.readers(n)))
    changes = (without_constant(network, name, _FARTHEST) for name in onward)
    return next((changed for changed in changes if changed is not network), None)
