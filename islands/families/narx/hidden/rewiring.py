"""Moves that change a network's wiring.

Most leave its outputs as they are, and add terms with coefficients of zero. So a fit can only gain, and one
linearisation tells which of several variants gains most. A move gives None where it doesn't apply.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from islands.families.narx.hidden.algebra import (
    coefficients_on,
    filter_terms,
    integrating,
    is_backlash,
    poles_of,
    polynomial,
    redirected,
    roots_of,
)
from islands.families.narx.hidden.crossover import crossed
from islands.families.narx.hidden.fitter import NetworkFitter
from islands.families.narx.hidden.network import Exact, Network, linear, reads, sources_of
from islands.families.narx.hidden.proposals import bends
from islands.families.narx.hidden.starts import filtered, random_poles
from islands.families.narx.hidden.tidying import tidied
from islands.families.narx.model.equation import Equation, Factor, Series, Term

Item = TypeVar("Item")
Move = Callable[[Network], Network | None]

_NEARLY_INTEGRATES = 0.05  # a pole's distance from 1
_DRAWN_MOVES = 6
_TASTE = 0.6  # how far an island's chance of a move strays from the usual one, as a deviation of its logarithm


class Rewiring:
    def __init__(
        self, fitter: NetworkFitter, random: np.random.Generator, taste: int = 0, donors: Sequence[Network] = ()
    ) -> None:
        """Each `taste` has its own favourite moves. The `donors` lend their blocks."""
        self._fitter, self._space, self._random, self._donors = fitter, fitter.space, random, donors
        self.adjustments: tuple[Move, ...] = (self.bypass, self.shift, self.bend_again)
        """The moves that add no signal."""
        moves: list[tuple[Move, int, float]] = [
            (self.add_state, 6, 1.5),
            (self.integrate_exactly, 1, 0.5),
            (self.bypass, 1, 1),
            (self.shift, 3, 0.7),
            (self.cross, 5, 0.7 * bool(donors)),
        ]
        if self._space.settings.is_nonlinear:
            moves += [(self.add_curve, 5, 3), (self.split, 8, 3), (self.add_backlash, 5, 1)]
            moves += [(self.add_hysteresis, 8, 1), (self.bend_again, 3, 1.5), (self.add_feedback, 6, 1)]
        weights = np.random.default_rng(taste).lognormal(0, _TASTE, len(moves)) * [weight for *_, weight in moves]
        self._moves, self._chances = [(move, variants) for move, variants, _ in moves], weights / weights.sum()

    def draw(self) -> tuple[Move, int]:
        """A move, and how many of its variants to compare."""
        return self._moves[self._random.choice(len(self._moves), p=self._chances)]

    def add_any(self, network: Network) -> Network | None:
        """By the first of a few drawn moves that applies. Among its variants, the data choose the kind of move too."""
        moves = (self.draw()[0] for _ in range(_DRAWN_MOVES))
        return next(
            filter(None, (move(network) for move in moves if move not in (*self.adjustments, self.cross))), None
        )

    def cross(self, network: Network) -> Network | None:
        return crossed(network, self._pick(self._donors), self._space, self._random)

    def rectified(self) -> Network | None:
        """A start for an output that lacks its plant's sign, and so has no useful linear model."""
        if not (network := self._fitter.traced(filtered(self._space, self._random))):
            return None
        name, source = network.hidden[0], sources_of(network.equations[0])[:1]
        trace = network.trace(name)
        knot = self._space.zero_of(source[0]) if source and self._random.uniform() < 0.5 else trace.median
        bend = Term(0.0, (Factor(Series(name, "abs", origin=knot), 0),))
        for output in self._space.outputs:
            network = network.with_terms(output, (bend, Term(0.0)))
        return network

    def add_curve(self, network: Network) -> Network | None:
        """After an input, a hidden signal or an output."""
        signals = [name for name in self._signals(network) if not _touches_curve(network, name)]
        if not signals:
            return None
        if (signal := self._pick(signals)) in self._space.outputs:
            return self._bent(self._behind_output(network, signal), signal)
        return self._bent(*self._with_copy_of(network, signal))

    def split(self, network: Network) -> Network | None:
        """Share a filter's poles and zeros out between two in series, with a curve between them."""
        filters = [e for e in network.equations if e.role == "filter" and len(sources_of(e)) == 1]
        if not filters:
            return None
        equation, first = self._pick(filters), self._space.new_name(network)
        name, source = equation.output, sources_of(equation)[0]
        taps = coefficients_on(equation, source)
        if not taps.any():
            return None
        delay = int(np.flatnonzero(taps)[0])
        # Two like lags in series often show as a well-damped pair.
        apart = [
            [complex(abs(p))] * 2 if 0 < p.imag < (1 - p.real) * self._random.uniform() else [p]
            for p in poles_of(equation)
        ]
        every = [pole for each in apart for pole in each]
        (poles, later_poles), (zeros, later_zeros) = map(self._parted, (every, roots_of(taps[delay:])))
        if not poles or not later_poles:
            return None
        size = float(np.abs(numerator := polynomial(zeros)).max())
        earlier = filter_terms(first, polynomial(poles), source, numerator / size, delay)
        later = filter_terms(name, polynomial(later_poles), first, polynomial(later_zeros) * taps[delay] * size)
        level = [Term(t.coefficient / (float(polynomial(poles).sum()) or 1.0)) for t in equation.terms if not t.factors]
        network = network.with_terms(name, later + level)
        network = network.with_signal(min(network.place(name), len(network.hidden)), first, earlier)
        traced = self._fitter.traced(network)
        return traced and self._bent(*self._with_copy_of(traced, first))

    def add_state(self, network: Network) -> Network | None:
        """A lag, a resonance or an integrator of any signal, which one equation reads."""
        name, reader, kind = self._space.new_name(network), self._reader(network), self._random.uniform()
        source = self._pick([*self._space.inputs, *self._space.inputs, *self._signals(network)])
        place = min(network.place(reader), len(network.hidden))
        lag = self._newest(network, source, place)
        if kind < 0.25:
            terms: list[Term] = [Exact(1.0, linear(1.0, name, 1).factors), linear(1.0, source, lag)]
            terms.append(Term(-self._pick([self._space.zero_of(source), network.trace(source).median])))
        else:
            denominator = polynomial(random_poles(1 if kind < 0.8 else 2, self._space, self._random))
            terms = filter_terms(name, denominator, source, denominator.sum(keepdims=True), lag)
        network = network.with_signal(place, name, terms)
        if not (self._space.settings.is_nonlinear and self._random.uniform() < 0.4):
            return self._read_by(network, reader, [linear(0.0, name, 0)])
        traced = self._fitter.traced(network)
        return traced and self._read_through_curve(traced, reader, name, 0)

    def add_feedback(self, network: Network) -> Network | None:
        """A filter reads a later signal, or its own past, through a curve."""
        reader = self._reader(network)
        source = self._pick([each.output for each in network.equations[network.place(reader) :]])
        if network.equation(source).role == "static curve":
            return None
        return self._read_through_curve(network, reader, source, 1)

    def add_backlash(self, network: Network) -> Network | None:
        """A signal that follows another only once a gap is taken up."""
        if (signal := self._pick(self._signals(network))) in self._space.outputs:
            network = self._behind_output(network, signal)
            signal = network.hidden[-1]
        network, follower = self._with_copy_of(network, signal)
        gap, play = self._space.new_name(network), network.trace(signal).spread * math.exp(self._random.uniform(-3, 0))
        past, leader = linear(1.0, follower, 1).factors, network.equation(follower).terms[0].factors
        edges = [Series(gap, "max", origin=play), Series(gap, "min", origin=-play)]
        network = network.with_terms(follower, [Exact(1.0, past), *(Exact(1.0, (Factor(s, 0),)) for s in edges)])
        return network.with_signal(network.place(follower), gap, [Exact(1.0, leader), Exact(-1.0, past)])

    def add_hysteresis(self, network: Network) -> Network | None:
        """Bouc and Wen's: a state that follows a signal's changes, and forgets with the distance travelled."""
        name, reader, source = self._space.new_name(network), self._reader(network), self._pick(self._signals(network))
        place = min(network.place(reader), len(network.hidden))
        lag, reach = self._newest(network, source, place), math.exp(self._random.uniform(-2, 0.7))
        if not (spread := network.trace(source).spread) > 0:
            return None
        change, distance = (Factor(Series(source, shape, True), lag) for shape in ("plain", "abs"))
        past, size = (Factor(Series(name, shape), 1) for shape in ("plain", "abs"))
        terms = [Exact(1.0, (past,)), Term(1.0, (change,)), Term(-1 / (reach * spread), (distance, past))]
        network = network.with_signal(place, name, [*terms, Term(0.0, (change, size))])
        return self._read_by(network, reader, [linear(0.0, name, 0), linear(0.0, name, 1)])

    def integrate_exactly(self, network: Network) -> Network | None:
        return integrating(network, self._pick(network.equations).output, _NEARLY_INTEGRATES)

    def bend_again(self, network: Network) -> Network | None:
        """Other bends in the place of those that an equation has on one signal."""
        bent = [(e, t.factors[0]) for e in network.equations for t in e.terms if _is_bend(t)]
        if not bent:
            return None
        equation, factor = self._pick(bent)
        signal, share = factor.series.signal, self._random.uniform()
        kept = [t for t in equation.terms if not (_is_bend(t) and reads(t, signal)) or self._random.uniform() < share]
        return _with_further(
            network.with_terms(equation.output, kept),
            equation.output,
            [linear(0.0, signal, factor.lag), *bends(network, signal, factor.lag, self._space, self._random)],
        )

    def straighten(self, network: Network) -> Network | None:
        """Its filters lose their bends, which may only be imitating a signal that it lacks."""
        bent = [each for each in network.equations if " with " in each.role]
        for equation in bent:
            kept = (
                term
                for term in equation.terms
                if not reads(term, equation.output) or (term.degree, term.factors[0].series.shape) == (1, "plain")
            )
            network = network.with_terms(equation.output, kept)
        return network if bent else None

    def shift(self, network: Network) -> Network | None:
        """An equation reads a source some samples earlier or later."""
        wires = [(e, source) for e in network.equations for source in sources_of(e) if "filter" in e.role]
        if not wires:
            return None
        equation, source = self._pick(wires)
        moved = redirected(equation, source, source, self._pick([-4, -2, -1, 1, 2, 4]))
        return network.with_terms(equation.output, moved.terms)

    def bypass(self, network: Network) -> Network | None:
        """Take a hidden signal out. Where nothing else would feed its readers, its source does."""
        if not network.hidden:
            return None
        name = fed = self._pick(network.hidden)
        if is_backlash(network.equation(name)):
            fed = sources_of(network.equation(name))[0]
        sources = (
            [each for each in sources_of(network.equation(fed)) if each != name] if network.place(fed) >= 0 else []
        )
        for reader in network.readers(name):
            if sources and sources[0] != reader.output and sources_of(reader) == [name]:
                lag = min(f.lag for f in network.equation(fed).factors if f.series.signal == sources[0])
                straight = [t for t in reader.terms if t.is_linear or not reads(t, name)]
                gain = network.trace(name).spread / (network.trace(sources[0]).spread or 1.0)
                scaled = (Term(t.coefficient * gain, t.factors) if reads(t, name) else t for t in straight)
                moved = redirected(replace(reader, terms=tuple(scaled)), name, sources[0], lag)
                network = network.with_terms(reader.output, moved.terms)
        return tidied(network.without(name), self._space.allows)

    def _pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._random.integers(len(items)))]

    def _parted(self, roots: list[complex]) -> tuple[list[complex], list[complex]]:
        first = (self._random.uniform(size=len(roots)) < 0.5).tolist()
        pairs = list(zip(roots, first, strict=True))
        return [root for root, is_first in pairs if is_first], [root for root, is_first in pairs if not is_first]

    def _signals(self, network: Network) -> list[str]:
        """Those that take part in it."""
        gaps = [sources_of(each)[0] for each in network.equations if is_backlash(each)]
        simulated = [each.output for each in network.equations if each.output not in gaps]
        return [name for name in self._space.inputs if network.readers(name)] + simulated

    def _reader(self, network: Network) -> str:
        roles = {equation.output: equation.role for equation in network.equations}
        dynamic = [name for name in network.hidden if roles[name].startswith(("filter", "integrator"))]
        return self._pick(dynamic if dynamic and self._random.uniform() < 0.4 else self._space.outputs)

    def _read_through_curve(self, network: Network, reader: str, source: str, lag: int) -> Network:
        """The curve's largest term fixes its scale, so it starts as one bend, and the link at zero."""
        name, bend = self._space.new_name(network), bends(network, source, lag, self._space, self._random)
        terms = [Term(1.0, self._pick(bend).factors)] if bend else []
        network = network.with_signal(min(network.place(reader), len(network.hidden)), name, terms)
        return self._read_by(network, reader, [linear(0.0, name, 0)])

    def _read_by(self, network: Network, reader: str, terms: list[Term]) -> Network:
        """What one output reads, all of them may."""
        for name in self._space.outputs if reader in self._space.outputs else [reader]:
            network = _with_further(network, name, terms)
        return network

    def _newest(self, network: Network, source: str, place: int) -> int:
        """The least lag at which an equation that is put in this place can read a signal."""
        if source not in self._space.inputs:
            return int(network.place(source) >= place)
        lags = [f.lag for each in network.equations for f in each.factors if f.series.signal == source]
        return min(lags, default=self._space.delays[source])

    def _with_copy_of(self, network: Network, signal: str) -> tuple[Network, str]:
        """And the copy's name. The others read it in place of an input or a hidden signal."""
        name, place = self._space.new_name(network), network.place(signal) + 1
        delay = self._newest(network, signal, place)
        equations = (
            each if each.output == signal else redirected(each, signal, name, -delay) for each in network.equations
        )
        network = replace(network, equations=tuple(equations))
        return network.with_signal(place, name, [linear(1.0, signal, delay)], network.trace(signal)), name

    def _behind_output(self, network: Network, output: str) -> Network:
        """The output's equation becomes the last hidden signal's, and the output a copy of that."""
        name = self._space.new_name(network)
        network = replace(network, equations=tuple(redirected(each, output, name) for each in network.equations))
        network = network.with_signal(len(network.hidden), name, network.equation(output).terms, network.trace(output))
        return network.with_terms(output, [linear(1.0, name, 0), Term(0.0)])

    def _bent(self, network: Network, copy: str) -> Network:
        (factor,) = network.equation(copy).terms[0].factors
        return _with_further(network, copy, bends(network, factor.series.signal, factor.lag, self._space, self._random))


def _with_further(network: Network, signal: str, terms: list[Term]) -> Network:
    present = network.equation(signal).terms
    absent = (term for term in terms if all(term.factors != each.factors for each in present))
    return network.with_terms(signal, (*present, *absent))


def _is_bend(term: Term) -> bool:
    return len(term.factors) == 1 and not (
        term.is_linear or term.factors[0].series.difference or isinstance(term, Exact)
    )


def _touches_curve(network: Network, signal: str) -> bool:
    """Two curves in a row are one."""
    neighbours: list[Equation] = network.readers(signal)
    if neighbours and all(each.role == "static curve" for each in neighbours):
        return True
    return network.place(signal) >= 0 and network.equation(signal).role == "static curve"
