"""Improves an island's elites with hidden signals, within a budget of work."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from islands.families.narx.hidden import starts
from islands.families.narx.hidden.algebra import MOST_DIRECT_ORDER
from islands.families.narx.hidden.elites import LINEAR, WiredElites, WiredWalk
from islands.families.narx.hidden.fitter import NetworkFitter
from islands.families.narx.hidden.in_use import excesses_in_use, started_for
from islands.families.narx.hidden.local_search import ITERATIONS, LocalSearch
from islands.families.narx.hidden.network import Wired
from islands.families.narx.hidden.rewiring import Rewiring
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.lineage import common_share
from islands.fitting.choice.rules import Criterion
from islands.fitting.work import WALK_STEP_WORK, refinement_allowance
from islands.runner.topology import group_of

_FIRST_STARTS = 2  # walks that begin afresh, before any begins from an elite
_PRICE_RANGE = 8  # a walk's price may be so many times below the elites'
_FROM_LINEAR = 0.35  # the chance that a new signal is added to a linear elite, which no other move has bent yet
_FAVOURED_ORDERS = 3  # an island leans to one of the best few of those
_STRAIGHTENED = 0.25  # and that the elite first loses the bends of its filters
_ANY_MOVE, _ANY_VARIANTS = 0.6, 8  # the chance that several kinds of move compete, and with how many variants
_NEXT_WIRING = 0.35  # the chance to pass over a wiring for the next best
_HOPE = 15  # a walk ends if so many steps at its pace wouldn't catch up with the best
_UNOFFERED_STEPS, _TRIAL_RUNS, _MOST_FAILURES = 6, 2, 3


class Wirer:
    """Works on the elites of any island of one criterion."""

    def __init__(self, fitter: NetworkFitter) -> None:
        self._fitter, self._space = fitter, fitter.space
        self._local, self._has_niches = LocalSearch(fitter), self._space.settings.niching != "none"
        # A slow output's longer window affords fewer walks, and linear ones must not take them all.
        self._first_starts = _FIRST_STARTS * min(self._space.settings.search_rows / fitter.training.rows, 1.0)

    def begin(self) -> WiredElites:
        return WiredElites(price=self._local.price_after(math.inf))

    def share_out(self, own: WiredElites, common: WiredElites, allowance: float, random: np.random.Generator) -> None:
        """Work on an island's own elites, and on the common ones while those are better."""
        if not own.starts:
            own.taste = common.taste = int(random.integers(2**32))
        # Linear models are common ground, since most wirings grow from them.
        for elite in common.by_wiring(own.price).get(LINEAR, []):
            self.admit(own, elite)
        if common.elites and own.best and (share := common_share(own.best, common.elites[0], own.price)):
            common.starts = max(common.starts, _FIRST_STARTS)
            self.work(common, share * allowance, random, own.elites[:1] + common.elites[:2])
            allowance *= 1 - share
        before = set(own.elites)
        self.work(own, allowance, random)
        if not own.elites:
            return
        for elite in own.elites:
            if elite not in before:
                self.admit(common, elite)
        if own.lineage.ends(own.elites[0], own.price, allowance / refinement_allowance(self._fitter.training.rows)):
            own.elites, own.walk = [each for each in own.elites if each.wiring == LINEAR], None
            own.taste = int(random.integers(2**32))

    def work(
        self, elites: WiredElites, allowance: float, random: np.random.Generator, donors: Sequence[Wired] = ()
    ) -> None:
        """The `donors` lend blocks."""
        spent = self._fitter.work
        spent[0], elites.credit = 0.0, elites.credit + allowance
        networks = [each.network for each in donors if each.network.hidden]
        while elites.credit > spent[0]:
            spent[0] += WALK_STEP_WORK
            if elites.walk:
                self._step(elites, elites.walk, random)
            else:
                self._set_out(elites, Rewiring(self._fitter, random, elites.taste, networks), random)
        elites.credit -= spent[0]

    def receive(self, common: WiredElites, migrant: Wired, source: NetworkFitter) -> None:
        """One that was fitted on another window, by the `source`, has to prove itself on this one."""
        if migrant.window == self._fitter.window:
            self.admit(common, migrant)
            return
        network = started_for(self._fitter.training, migrant.network, source)
        if refitted := self._local.fit(network, migrant.error, ITERATIONS):
            self._offer(common, [refitted])

    def admit(self, elites: WiredElites, wired: Wired) -> None:
        if not (changed := elites.with_elite(wired, self._has_niches)):
            return
        elites.elites = changed
        if wired is min(elites.elites, key=lambda each: each.held_out_error):
            # The most accurate one's residual is the nearest to the plant's own noise.
            elites.price = self._local.price_after(self._fitter.correlation(wired))
            elites.elites.sort(key=lambda each: each.score(elites.price))

    def _step(self, elites: WiredElites, walk: WiredWalk, random: np.random.Generator) -> None:
        goes_on = False
        for fitted in self._local.improvements(walk.at, walk.price, random, walk.stays_linear):
            score = fitted.training_score(walk.price)
            if (gain := walk.at.training_score(walk.price) - score) > 0:
                is_first, walk.path, walk.pace = not walk.pace, (*walk.path, fitted), max(gain, walk.pace / 2)
                best = min((each.training_score(walk.price) for each in elites.elites), default=math.inf)
                goes_on = score - best < _HOPE * walk.pace or is_first or walk.stays_linear
                break
        if not goes_on or len(walk.path) > _UNOFFERED_STEPS or not elites.elites:
            goes_on &= self._offer(elites, [each for each in walk.path if each.training_score(walk.price) < walk.bar])
            walk.path = walk.path[-1:]
        elites.walk = walk if goes_on else None

    def _offer(self, elites: WiredElites, path: list[Wired]) -> bool:
        """False if they keep failing the stress test, which only would-be elites take.

        One walk's models are so alike that one trial in use serves them all.
        """
        excess, failures = None, 0
        for wired in sorted(path, key=lambda each: each.score(elites.price)):
            wired = self._charged(wired, excess or 0.0)
            if failures == _MOST_FAILURES or not elites.with_elite(wired, self._has_niches):
                continue
            if not self._local.is_sound(wired.network):
                failures += 1
                continue
            if excess is None and wired.network.hidden:
                excess = float(excesses_in_use(self._fitter, wired.network, _TRIAL_RUNS).mean())
                wired = self._charged(wired, excess)
            if math.isfinite(wired.held_out_error):
                self.admit(elites, wired)
        return failures < _MOST_FAILURES

    def _charged(self, wired: Wired, excess: float) -> Wired:
        if not (excess and wired.network.hidden) or self._fitter.criterion != "free run":
            return wired
        return replace(wired, held_out_error=math.hypot(wired.held_out_error, self._fitter.unit * math.sqrt(excess)))

    def _set_out(self, elites: WiredElites, rewiring: Rewiring, random: np.random.Generator) -> None:
        """Begin a walk from a linear model, from an elite as it is, or from an elite rewired."""
        # Walks at different prices work on different parts of the front.
        least = max(self._space.sample_price, elites.price / _PRICE_RANGE)
        price = least * math.exp(random.uniform(0, math.log(_PRICE_RANGE)))
        kind, niches = random.uniform(), elites.by_wiring(price)
        elites.starts, bar, stays_linear = elites.starts + 1, math.inf, False
        if elites.starts <= round(self._first_starts) or not niches or kind < 0.1:
            start, stays_linear = self._fresh(rewiring, price, random), random.uniform() < 0.7
        elif kind < 0.2:
            parent = self._draw(list(niches.values()), random)
            start = self._local.fit(parent.network, parent.error, ITERATIONS)
        else:
            move, variants = rewiring.draw()
            if move not in rewiring.adjustments and random.uniform() < _ANY_MOVE:
                move, variants = rewiring.add_any, _ANY_VARIANTS
            if move not in rewiring.adjustments and LINEAR in niches and random.uniform() < _FROM_LINEAR:
                rank = elites.taste % _FAVOURED_ORDERS + random.geometric(0.35) - 1
                parent = niches[LINEAR][rank % len(niches[LINEAR])]
            else:
                parent = self._draw(list(niches.values()), random)
            network = parent.network
            if move not in rewiring.adjustments and random.uniform() < _STRAIGHTENED:
                straight = self._local.best_of(partial(rewiring.straighten, network), 1, parent.error, price)
                network = straight.network if straight else network
            start = self._local.best_of(partial(move, network), variants, parent.error, price)
            if start and len(start.network.hidden) > len(parent.network.hidden):
                bar = parent.training_score(price)
        if start:
            elites.walk = WiredWalk((start,), price, 0.0, bar, stays_linear and start.wiring == LINEAR)

    def _fresh(self, rewiring: Rewiring, price: float, random: np.random.Generator) -> Wired | None:
        """One equation with random poles or a subspace model's, a rectified filter, or a subspace model's modes."""
        space, kind, level = self._space, random.uniform(), self._fitter.unit / 2
        is_single, shift = len(space.outputs) == 1, int(random.integers(3))
        if kind < 0.2 and is_single and space.settings.is_nonlinear:
            return self._local.best_of(rewiring.rectified, 8, level, price)
        if (kind < 0.4 and is_single) or not space.modes:
            poles = starts.random_poles(int(random.integers(1, 5)), space, random)
            return self._local.best_of(partial(starts.direct, poles, space, shift), 1, level, price)
        if kind < 0.85 and is_single:
            poles = space.modes[random.integers(min(len(space.modes), MOST_DIRECT_ORDER))].poles.tolist()
            return self._local.best_of(partial(starts.direct, poles, space, shift), 1, level, price)
        return self._local.best_of(
            lambda: starts.modal(space.modes[random.integers(len(space.modes))], space), 4, level, price
        )

    def _draw(self, niches: list[list[Wired]], random: np.random.Generator) -> Wired:
        """Without clustering, the elites that could be chosen get no more work than the rest."""
        if not self._space.settings.clustering:
            own = niches[random.integers(len(niches))]
            return own[random.integers(len(own))]
        own = niches[(random.geometric(1 - _NEXT_WIRING) - 1) % len(niches)]
        return own[(random.geometric(0.4) - 1) % len(own)]


class Wirers:
    """One for each window of the data, made when it is first needed. Each group of islands has a window."""

    def __init__(self, space: HiddenSpace, criterion: Criterion = "free run") -> None:
        self._space, self._criterion = space, criterion
        self._made: dict[int, tuple[Wirer, NetworkFitter]] = {}

    def of(self, island: int) -> Wirer:
        return self._on(group_of(island, self._space.settings.islands) % len(self._space.windows))[0]

    def receive(self, island: int, common: WiredElites, migrant: Wired) -> None:
        self.of(island).receive(common, migrant, self._on(migrant.window)[1])

    def _on(self, window: int) -> tuple[Wirer, NetworkFitter]:
        if window not in self._made:
            fitter = NetworkFitter(self._space, self._space.windows[window], self._criterion, window)
            self._made[window] = Wirer(fitter), fitter
        return self._made[window]
