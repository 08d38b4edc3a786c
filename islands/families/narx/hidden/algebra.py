"""Ways to rewrite a network that leave its outputs as they are."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from islands.core.arrays import Floats
from islands.families.narx.hidden.network import Exact, Network, linear, reads
from islands.families.narx.model.equation import Equation, Factor, Series, Term
from islands.fitting.equations.series import Shape

MOST_DIRECT_ORDER = 8  # beyond it, one equation's coefficients are too touchy
_DEGREES = {"plain": 1, "abs": 1, "max": 1, "min": 1, "sqrt": 0.5, "sign": 0, "tanh": 0}  # f(c x) = c^degree f(x)
_MIRRORED: dict[Shape, tuple[Shape, int]] = {  # f(-x) = sign * g(x)
    "plain": ("plain", -1),
    "abs": ("abs", 1),
    "max": ("min", -1),
    "min": ("max", -1),
    "sign": ("sign", -1),
    "tanh": ("tanh", -1),
}
_CANCELLED = 1e-13  # of a sum's largest part


def collected(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Like terms as one, with each linear term written about zero. A constant that cancels goes."""
    sums: dict[tuple[Factor, ...], Term] = {}
    constants = []
    for term in terms:
        if not term.factors:
            constants.append(term.coefficient)
            continue
        if term.is_linear and (series := term.factors[0].series).origin:
            constants.append(-term.coefficient * series.origin)
            term = replace(term, factors=(Factor(Series(series.signal), term.factors[0].lag),))
        like = sums.get(term.factors)
        sums[term.factors] = Term(like.coefficient + term.coefficient, term.factors) if like else term
    cancels = bool(constants) and abs(sum(constants)) < _CANCELLED * max(map(abs, constants))
    return (*sums.values(), *([Term(sum(constants))] if constants and not cancels else []))


def constant_of(equation: Equation) -> float:
    return sum(term.coefficient for term in equation.terms if not term.factors)


def coefficients_on(equation: Equation, signal: str) -> Floats:
    """Those of its linear terms in a signal, by lag."""
    terms = [term for term in equation.terms if term.is_linear and reads(term, signal)]
    found = np.zeros(max((term.factors[0].lag for term in terms), default=0) + 1)
    for term in terms:
        found[term.factors[0].lag] += term.coefficient
    return found


def leak_of(equation: Equation) -> float:
    """One less the coefficients of its own past. Divided by this, those of a source give the static gain."""
    return 1 - float(coefficients_on(equation, equation.output).sum())


def is_integrator(equation: Equation) -> bool:
    return any(isinstance(t, Exact) and t.is_linear and reads(t, equation.output) for t in equation.terms)


def is_backlash(equation: Equation) -> bool:
    """Whether it is the follower of one. Its only source is then the gap."""
    return sum(isinstance(term, Exact) and not term.is_linear for term in equation.terms) == 2


def rescaled(network: Network, signal: str, offset: float, scale: float) -> Network:
    """In which `signal` stands for `offset + scale` times what it was.

    The scale may be negative only if no square root reads it.
    """

    def changed(term: Term, is_own: bool) -> Term:
        # The powers of the scale are added up first, so that an integrator's 1 stays exactly that.
        power, sign, factors = float(is_own), -1 if is_own and scale < 0 else 1, []
        for factor in term.factors:
            if (old := factor.series).signal == signal:
                shape, flip = _MIRRORED[old.shape] if scale < 0 else (old.shape, 1)
                origin = scale * old.origin + (0.0 if old.difference else offset)
                width = old.width * abs(scale) if shape == "tanh" else old.width
                factor = Factor(Series(signal, shape, old.difference, origin + 0.0, width), factor.lag, factor.power)
                power, sign = power - _DEGREES[shape] * factor.power, sign * flip**factor.power
            factors.append(factor)
        return type(term)(sign * term.coefficient * abs(scale) ** power, tuple(factors))

    equations = []
    for each in network.equations:
        if (is_own := each.output == signal) or any(reads(term, signal) for term in each.terms):
            terms = [changed(term, is_own) for term in each.terms] + [Term(offset)] * (is_own and offset != 0)
            each = Equation(each.output, collected(terms), each.hidden)
        equations.append(each)
    traces = (trace.mapped(offset, scale) if trace.signal == signal else trace for trace in network.traces)
    return Network(tuple(equations), tuple(traces))


def without_constant(network: Network, signal: str, farthest: float) -> Network:
    """Shifting a hidden signal hands its constant on to those that read it.

    One that would have to move by more than the `farthest` spreads keeps it, as an integrator does.
    """
    equation = network.equation(signal)
    if all(term.factors for term in equation.terms):
        return network
    spread = next((trace.spread for trace in network.traces if trace.signal == signal), 1.0)
    if not abs(constant := constant_of(equation)) < abs(leak := leak_of(equation)) * farthest * spread:
        return network
    shifted = rescaled(network, signal, -constant / leak, 1.0)
    return shifted.with_terms(signal, (term for term in shifted.equation(signal).terms if term.factors))


def integrating(network: Network, signal: str, nearest: float) -> Network | None:
    """In which an equation's pole within `nearest` of 1 is exactly 1. Its other poles then filter its steps."""
    equation = network.equation(signal)
    poles = sorted(poles_of(equation), key=lambda pole: abs(pole - 1))
    if not poles or abs(poles[0] - 1) > nearest or is_integrator(equation):
        return None
    others = polynomial(poles[1:] + [complex(abs(poles[0]) ** 2)] * bool(poles[0].imag)).tolist()
    steps = [Term(-value, (Factor(Series(signal, difference=True), lag),)) for lag, value in enumerate(others) if lag]
    rest = (term for term in equation.terms if not (term.is_linear and reads(term, signal)))
    constant = [] if any(not term.factors for term in equation.terms) else [Term(0.0)]
    return network.with_terms(signal, [Exact(1.0, linear(1.0, signal, 1).factors), *steps, *rest, *constant])


def redirected(equation: Equation, old: str, new: str, delay: int = 0) -> Equation:
    """It reads `new`, so many samples further back, where it read `old`."""

    def changed(factor: Factor) -> Factor:
        if factor.series.signal != old:
            return factor
        return Factor(replace(factor.series, signal=new), factor.lag + delay, factor.power)

    return _with_factors(equation, changed)


def renamed(network: Network, old: str, new: str) -> Network:
    equations = (redirected(replace(e, output=new) if e.output == old else e, old, new) for e in network.equations)
    traces = (replace(trace, signal=new) if trace.signal == old else trace for trace in network.traces)
    return Network(tuple(equations), tuple(traces))


def filter_terms(target: str, denominator: Floats, source: str, numerator: Floats, delay: int = 0) -> list[Term]:
    """Of numerator / denominator, both in rising powers of the delay. The denominator starts with 1."""
    own = [linear(-value, target, lag) for lag, value in enumerate(denominator.tolist()) if lag]
    return own + [linear(value, source, delay + lag) for lag, value in enumerate(numerator.tolist())]


def polynomial(roots: Iterable[complex]) -> Floats:
    """The product of (1 - root * delay), with the conjugate of each complex root."""
    product = np.ones(1)
    for root in roots:
        product = np.convolve(product, [1, -2 * root.real, abs(root) ** 2] if root.imag else [1, -root.real])
    return product


def roots_of(coefficients: Floats) -> list[complex]:
    """One of each conjugate pair."""
    return [complex(root) for root in np.roots(coefficients) if root.imag >= 0]


def denominator_of(equation: Equation) -> Floats:
    """From its linear terms in its own past, in rising powers of the delay."""
    return np.append(1.0, -coefficients_on(equation, equation.output)[1:])


def poles_of(equation: Equation) -> list[complex]:
    return roots_of(denominator_of(equation))


def _with_factors(equation: Equation, changed: Callable[[Factor], Factor]) -> Equation:
    terms = (type(term)(term.coefficient, tuple(map(changed, term.factors))) for term in equation.terms)
    return Equation(equation.output, tuple(terms), equation.hidden)
