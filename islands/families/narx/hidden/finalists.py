"""From an archive's networks to finalists: fitted to the whole training data, and run as a user would run them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from islands.core.arrays import Floats
from islands.core.caches import Caching
from islands.core.noise import Noise
from islands.core.training import Training
from islands.families.family import Searches
from islands.families.narx.hidden.elites import LINEAR
from islands.families.narx.hidden.fitter import NetworkFitter
from islands.families.narx.hidden.in_use import excesses_in_use, ranges_of, residual_sizes, seen_states_of, started_for
from islands.families.narx.hidden.local_search import LocalSearch
from islands.families.narx.hidden.network import Wired
from islands.families.narx.hidden.readable import readable
from islands.families.narx.hidden.space import HiddenSpace
from islands.fitting.choice import rules
from islands.fitting.choice.adequacy import NOISE_ROUNDS, is_only_noise, noise_of
from islands.fitting.choice.joint import Team
from islands.fitting.choice.rules import Criterion, Finalist
from islands.fitting.correlation import correlation_length
from islands.runner.topology import group_count

_ITERATIONS, _START_ITERATIONS = 40, 4
_PRICE_FACTORS = (1, 1 / 3, 3, 10, 40)
_CONTENDERS, _WITH_NOISE = 5, 2
_TRIAL_RUNS = 5


class _Last(NamedTuple):
    """The last steps for one network. With a `price`, it first walks on."""

    wired: Wired
    price: float | None
    is_leader: bool


class WiredShortlist(Caching):
    def __init__(self, space: HiddenSpace, training: Training, criterion: Criterion, allowance: float) -> None:
        """Where the search saw only a part of the rows, the `allowance` of work goes into a walk on all of them."""
        self._space, self._criterion, self._allowance = space, criterion, allowance
        self._judged = space.standard(training.sample(rules.JUDGED_ROWS, space.outputs[0]))
        self._is_sample = self._judged.rows == space.sample.rows

    @cached_property
    def _fitter(self) -> NetworkFitter:
        return NetworkFitter(self._space, self._judged, self._criterion)

    @cached_property
    def _searched(self) -> list[NetworkFitter]:
        return [NetworkFitter(self._space, each, self._criterion) for each in self._space.windows]

    @cached_property
    def _local(self) -> LocalSearch:
        return LocalSearch(self._fitter)

    def teams(self, archive: Sequence[Wired], leaders: Sequence[Wired], searches: Searches) -> list[Team]:
        """Each has a finalist for each output. Those that leave only noise come a second time, fitted with it.

        `leaders` are those that the islands put forward. Fewer are fitted to long data, which takes long.
        """
        if not archive:
            return []
        most_accurate = min(archive, key=lambda each: each.held_out_error)
        price = self._price_among([most_accurate], self._searched[most_accurate.window])
        best = [min(archive, key=lambda each: each.score(price * factor)) for factor in _PRICE_FACTORS]
        ranked = sorted(archive, key=lambda each: each.score(price))
        groups = group_count(self._space.settings.islands)
        if self._is_sample:
            good = [each for each in leaders if each.score(price) < ranked[0].score(price) + rules.GOOD * price]
            listed, count = best + ranked[:3] + good, rules.MOST_PEERS
        else:  # errors on different windows can't be compared, so each group's best takes part
            listed, count = [*best[:1], *leaders[:groups], *ranked[:3], *best[1:]], _CONTENDERS + groups - 1
        contenders = list({each.key: each for each in listed}.values())[: min(count, rules.MOST_PEERS)]
        if not (polished := list(filter(None, searches.each(self._polished, contenders)))):
            return []
        price = self._price_among(polished, self._fitter)
        polished.sort(key=lambda each: each.score(price))
        walks = [] if self._is_sample else [_Last(each, price, True) for each in polished[:groups]]
        leading = _WITH_NOISE - len(walks[:1]) if self._criterion == "free run" else len(polished)
        lasts = walks + [_Last(each, None, place < leading) for place, each in enumerate(polished)]
        return [team for teams in searches.each(self._teams_of, lasts) for team in teams]

    def _teams_of(self, last: _Last) -> list[Team]:
        wired = last.wired if last.price is None else self._walked(last.wired, last.price)
        if last.price is not None and wired is last.wired:
            return []
        teams = [self._team(wired)] if self._criterion == "free run" else []
        if last.is_leader and len(self._space.outputs) == 1 and wired.wiring != LINEAR:
            teams.append(self._team_with_noise(wired))
        return list(filter(None, teams))

    def _price_among(self, networks: Sequence[Wired], fitter: NetworkFitter) -> float:
        return self._local.price_after(fitter.correlation(min(networks, key=lambda each: each.held_out_error)))

    def _polished(self, wired: Wired) -> Wired | None:
        network = wired.network
        if not self._is_sample:
            network = started_for(self._fitter.training, network, self._searched[wired.window])
        fitted = self._local.fit(network, wired.error, _ITERATIONS)
        if fitted and self._local.is_sound(fitted.network):
            return fitted
        return self._fitter.fit(network, wired.error, _START_ITERATIONS, only_starts=True)

    def _walked(self, at: Wired, price: float) -> Wired:
        """More rows support more terms."""
        random, work, setbacks = np.random.default_rng(0), self._fitter.work, 0
        work[0] = 0.0
        while work[0] < self._allowance and setbacks < 3:
            moved = (
                each for each in self._local.improvements(at, price, random) if each.score(price) < at.score(price)
            )
            better = next((each for each in moved if self._local.is_sound(each.network)), None)
            at, setbacks = (better, 0) if better else (at, setbacks + 1)
        return at

    def _team_with_noise(self, wired: Wired) -> Team | None:
        """The plant and its noise in turn. Beside a free-run fit, only if nothing but noise is left."""
        fitter, first = self._fitter, self._fitter.noise.copy()
        try:
            for _ in range(NOISE_ROUNDS):
                residual = fitter.residual(wired.network)
                fitter.noise[:] = noise = self._noise_of(residual[0])[0]
                if self._criterion == "free run" and not self._is_only_noise(fitter.whitened(residual)[0]):
                    return None
                if not (fitted := self._local.fit(wired.network, wired.error, _ITERATIONS)):
                    return None
                wired = fitted
                if not any(noise):
                    break
            if not (self._local.is_sound(wired.network) and (team := self._team(wired, noise))):
                return None
            white = fitter.whitened(fitter.residual(wired.network))[0]
            finalist = replace(
                team[0],
                complexity=team[0].complexity + rules.NOISE_COST * sum(map(bool, noise)),
                criterion="whitened",
                correlation_length=fitter.correlation(wired),
                leaves_only_noise=self._is_only_noise(white),
            )
            return (finalist,)
        finally:
            fitter.noise[:] = first

    def _is_only_noise(self, white: Floats) -> bool:
        return is_only_noise(white[self._fitter.training.fitted], self._fitter.least_error / self._fitter.unit)

    def _noise_of(self, residual: Floats) -> tuple[Noise, float]:
        training = self._fitter.training
        return noise_of(residual, training.fitted, training, self._fitter.least_error / self._fitter.unit)

    def _team(self, wired: Wired, known_noise: Noise | None = None) -> Team | None:
        """None if it diverges in use."""
        fitter, network = self._fitter, readable(self._fitter.with_seen_states(wired.network), self._space)
        hidden = tuple(each for each in network.equations if each.hidden)
        ranges = {name: levels for name, levels in ranges_of(network).items() if name in network.hidden}
        seen = seen_states_of(network) if hidden else {}
        residuals, least, team = fitter.residual(wired.network), fitter.least_error / fitter.unit, []
        for name, residual, white in zip(self._space.outputs, residuals, fitter.whitened(residuals), strict=True):
            size, (noise, predicted) = self._space.units[name][1], self._noise_of(residual)
            error, own = (max(math.sqrt(np.mean(e[fitter.training.fitted] ** 2)), least) for e in (residual, white))
            length = correlation_length(residual, least)
            finalist = Finalist(
                equation=network.equation(name),
                complexity=network.cost(rules.NARROW_SHARE if hidden and known_noise is None else 1.0) / len(residuals),
                held_out_error=size * own * wired.held_out_error / wired.error,
                free_run_error=size * error,
                prediction_error=size * predicted,
                noise=noise if known_noise is None else known_noise,
                correlation_length=length,
                free_run_length=length,
                hidden=hidden,
                hidden_ranges=ranges,
                seen_states=seen,
                errors={name: residual_sizes(fitter, residual, size)} if hidden else {},
            )
            team.append(finalist)
        if not hidden:
            return tuple(team)
        sizes = np.array([self._space.units[name][1] for name in self._space.outputs])
        if not np.isfinite(excesses := sizes**2 * excesses_in_use(fitter, wired.network, _TRIAL_RUNS)).all():
            return None
        return tuple(
            replace(each, held_out_error=each.held_out_error * math.sqrt(1 + excess / each.free_run_error**2))
            for each, excess in zip(team, excesses.tolist(), strict=True)
        )
