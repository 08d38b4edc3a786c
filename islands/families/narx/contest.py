"""Which of one output's finalists the model is chosen among: those by the free run, or those by likelihood."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from islands.core.errors import IslandsError
from islands.core.training import Training
from islands.families.halves import error_on_halves
from islands.families.narx.leaders import in_turns
from islands.families.narx.model.model import NarxModel
from islands.families.narx.peers import good_teams
from islands.families.narx.results import equations_of, model_of
from islands.fitting.choice import rules
from islands.fitting.choice.joint import Team
from islands.fitting.choice.rules import Finalist, Rests, best_of, price_among
from islands.fitting.choice.stability import StressTest

_LONG_RUN_ROWS = 6000


class Winners(NamedTuple):
    finalists: list[Finalist]
    price: float
    rivals: list[Team]
    """If those by likelihood have won, the fits to the free run that run as well."""
    opinions: Sequence[Finalist] = ()
    """With several groups of islands, those that each finds good."""

    def good_beside(self, chosen: Finalist) -> list[Team]:
        """The `chosen` one first."""
        if self.opinions:
            return [(each,) for each in dict.fromkeys([chosen, *self.opinions])]
        return good_teams([(each,) for each in self.finalists], (chosen,), [self.price]) + self.rivals


class Contest:
    """`white` is the price for a white residual. The data are `short` if the search saw all of their rows."""

    def __init__(self, training: Training, output: str, white: float, short: Training | None) -> None:
        self._output, self._white, self._short = output, white, short
        self._stress = StressTest(training.sample(_LONG_RUN_ROWS, output), [output])
        self._excursions, self._rests = cache(self._excursions_of), cache(self._rests_of)

    def winners(self, plain: list[Finalist], likely: list[Finalist]) -> Winners:
        plain, likely = self._without_strays(plain, likely)
        if not (group := rules.contest(plain, likely, self._white)):
            raise IslandsError(f"no model of {self._output!r} stays bounded in a free run; require fewer terms")
        rivals: list[Team] = []
        if plain and group is likely and (likeliest := best_of(likely, self._white)).stability == "stable":
            if self._is_fragile(likeliest, best_of(plain, self._white)):
                group = plain
            else:
                rivals = [(each,) for each in self._good(plain) if each.free_run_error <= likeliest.free_run_error]
        if group is plain:
            group = self._without_traps(plain)
        return Winners(group, price_among(group, self._white), rivals)

    def with_opinions(self, winners: Winners, groups: Iterable[list[Finalist]]) -> Winners:
        """Each of the `groups` has the free-run fits of some islands, and is judged by its own best.

        By the best of all, one lucky line and its relatives would shut the others out, the more so the more groups.
        """
        good = [self._good(self._without_traps(self._without_strays(group)[0])) for group in groups if group]
        stable = [each for each in in_turns(good) if each.stability == "stable"]
        finalists, opinions = list(winners.finalists), list[Finalist]()
        for each in stable:
            if len(opinions) == rules.MOST_PEERS:
                break
            known = next(filter(each.is_same_model, finalists), each)
            if known not in finalists:
                finalists.append(known)
            if known not in opinions:
                opinions.append(known)
        opinions.sort(key=lambda each: rules.merit(each, winners.price))
        return winners._replace(finalists=finalists, opinions=opinions)

    def _good(self, group: list[Finalist]) -> list[Finalist]:
        best, price = best_of(group, self._white), price_among(group, self._white)
        return [each for (each,) in good_teams([(each,) for each in group], (best,), [price])]

    def _without_strays(self, *groups: list[Finalist]) -> list[list[Finalist]]:
        """Good free-run fits set the standard. A linear model has no trap, and a plant's own law is as it is."""
        if not groups[0]:
            return list(groups)
        least = _least_excursions([self._excursions(each) for each in self._good(groups[0])])

        def strays(each: Finalist) -> bool:
            is_own_law = each.criterion != "free run" and not each.hidden
            return not (each.is_linear or is_own_law) and any(map(rules.strays, self._excursions(each), least))

        return [[each for each in group if not strays(each)] for group in groups]

    def _without_traps(self, group: list[Finalist]) -> list[Finalist]:
        """A second level of rest is the fit's invention if a model with only one does nearly as well.

        A short record may never lead a model there, and the next one would leave it stuck.
        """

        def has_trap(each: Finalist) -> bool:
            rivals = (other for other in group if other.held_out_error < rules.FRAGILE * each.held_out_error)
            return not each.is_linear and self._rests(each) == "several" and "one" in map(self._rests, rivals)

        return [each for each in group if not (self._short and has_trap(each))]

    def _excursions_of(self, finalist: Finalist) -> list[float]:
        return self._stress.excursions(self._unlimited(finalist))

    def _rests_of(self, finalist: Finalist) -> Rests:
        return self._stress.rests(self._unlimited(finalist))

    def _unlimited(self, finalist: Finalist) -> NarxModel:
        """Its limits would hide a runaway."""
        return NarxModel(self._stress.inputs, equations_of([finalist]), self._stress.ranges | finalist.hidden_ranges)

    def _is_fragile(self, likeliest: Finalist, rival: Finalist) -> bool:
        """Whether it does far worse on halves. Hidden signals can leave white noise by learning a record by heart."""
        if not (self._short and likeliest.hidden):
            return False
        own, other = (error_on_halves(model_of(self._short, (each,)), self._short) for each in (likeliest, rival))
        return own is not None and other is not None and own > rules.FRAGILE * other


def _least_excursions(models: list[list[float]]) -> list[float]:
    """In each long run. A model that has strayed in one sets no standard for the next, or the runs could drop all."""
    least = []
    for run in range(len(models[0])):
        least.append(min(each[run] for each in models))
        models = [each for each in models if not rules.strays(each[run], least[run])]
    return least
