"""From training data to a NARX model: a survey and two searches for each output, then the choice."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from islands.core.training import Training
from islands.families.ensemble import Ensemble
from islands.families.family import Searches, SearchRequest
from islands.families.fit import Fit
from islands.families.narx.budget import generation_work
from islands.families.narx.contest import Contest, Winners
from islands.families.narx.genome import Genome, Refined
from islands.families.narx.hidden.finalists import WiredShortlist
from islands.families.narx.hidden.network import Wired
from islands.families.narx.hidden.search import SharedSearch
from islands.families.narx.hidden.space import HiddenSpace
from islands.families.narx.leaders import put_forward, runs_of_groups
from islands.families.narx.peers import Peers, good_teams, joined
from islands.families.narx.refinement.finalists import Shortlist
from islands.families.narx.results import Results, error_in_use, model_of
from islands.families.narx.search import LIKELIHOODS, Elite, NarxSearch
from islands.families.narx.search_space import SearchSpace, prepare
from islands.families.narx.settings import NarxSettings
from islands.fitting.choice.joint import JointChoice, Team, exchanged, team_front, team_merit
from islands.fitting.choice.rules import (
    JUDGED_ROWS,
    MOST_PEERS,
    Criterion,
    Finalist,
    best_of,
    blurred,
    charged,
    front_of,
)
from islands.fitting.evidence.worth import weighed
from islands.runner.loop import RunResult
from islands.runner.topology import GROUP, group_count

Kind = TypeVar("Kind")
_log = logging.getLogger(__name__)

_ASIDE_SHARE, _LEAST_GENERATIONS = 3, 10  # the search by likelihood gets a third, since a plant's own model is short
_WALK_SHARE = 0.15  # of a group's work, for a last walk on all rows


@dataclass(frozen=True)
class _Searched:
    """Under feedback there is no search by the free run, which would find the controller."""

    space: SearchSpace
    hidden: HiddenSpace | None
    by_free_run: RunResult[Elite] | None
    by_likelihood: RunResult[Elite] | None

    @property
    def main(self) -> RunResult[Elite]:
        """The one that looked for hidden signals too."""
        run = self.by_free_run or self.by_likelihood
        assert run
        return run


class _Choice(NamedTuple):
    """Each has an entry for each output."""

    fronts: list[list[Finalist]]
    team: Team
    prices: Sequence[float]
    ensembles: list[Ensemble]


def fit_equations(given: Training, settings: NarxSettings, searches: Searches) -> Fit:
    given = weighed(given, settings, settings.prior_worth, settings.corrects_prior)
    training, spaces = prepare(given, settings)
    searched, surveys = _search(training, spaces, searches), [space.survey for space in spaces]
    fronts, team, prices, ensembles = _choose(training, searched, settings, searches)
    shared, run = _search_shared(training, searched, team, searches)
    best = min([team, *shared], key=partial(team_merit, prices=prices))
    results = Results(given, best, surveys)
    if best is team:
        groups = [
            results.group([place], [exchanged(team, place, each) for each in front], searched[place].main)
            for place, front in enumerate(fronts)
        ]
    else:
        groups = [results.group(range(len(team)), team_front([team, *shared], best), run)]
        ensembles = [Peers(good_teams([team, *shared], best, prices), training).ensemble_of(best)]
    worths = dict.fromkeys(given.outputs, given.prior_worth) if given.from_prior.any() else {}
    return Fit(
        groups, settings, given, results.warnings(), results.notes(), prior_worths=worths, ensemble=joined(ensembles)
    )


def _search(training: Training, spaces: Sequence[SearchSpace], searches: Searches) -> list[_Searched]:
    settings = spaces[0].settings
    hidden = [
        HiddenSpace.if_possible(training, [each.survey], settings) if settings.refine else None for each in spaces
    ]
    criteria = LIKELIHOODS[:1] if training.is_slow else LIKELIHOODS  # no sample is known one step before another
    pairs = list(zip(spaces, hidden, strict=True))
    runs = iter(searches.run_all(request for pair in pairs for request in _requests(*pair, criteria)))
    searched = []
    for space, own in pairs:
        by_free_run = None if settings.refine and space.survey.loops else next(runs)
        searched.append(_Searched(space, own, by_free_run, next(runs) if settings.refine else None))
    return searched


def _requests(space: SearchSpace, hidden: HiddenSpace | None, criteria: Sequence[Criterion]) -> Iterator[SearchRequest]:
    """One output's: by the free run, then by likelihood."""
    settings, outputs = space.settings, [space.alphabet.output]
    if settings.refine and space.survey.loops:
        yield SearchRequest(outputs, NarxSearch(space, criteria, hidden))
        return
    yield SearchRequest(outputs, NarxSearch(space, hidden=hidden))
    if settings.refine:
        likelihood, generations = (
            NarxSearch(space, criteria),
            max(settings.generation_limit // _ASIDE_SHARE, _LEAST_GENERATIONS),
        )
        aside = {"islands": len(likelihood.kinds), "generations": generations, "edges": None, "target_error": None}
        yield SearchRequest(outputs, likelihood, "likelihood", settings.model_copy(update=aside))


def _search_shared(
    training: Training, searched: Sequence[_Searched], team: Team, searches: Searches
) -> tuple[list[Team], RunResult[Wired] | None]:
    """Teams whose outputs share hidden signals. They aren't looked for where an output has its plant's own model."""
    settings, surveys = searched[0].space.settings, [each.space.survey for each in searched]
    if len(team) == 1 or any(each.criterion != "free run" for each in team):
        return [], None
    if all(each.main.stopped_by == "target" for each in searched):
        return [], None
    if not (space := HiddenSpace.if_possible(training, surveys, settings)):
        return [], None
    _log.info("Looking for hidden signals that the outputs share")
    search, aside = SharedSearch(space, generation_work(settings, training.rows)), {"target_error": None}
    run = searches.run(space.outputs, search, "shared", settings.model_copy(update=aside))
    return _wired_teams(training, space, "free run", run, searches), run


def _choose(training: Training, searched: Sequence[_Searched], settings: NarxSettings, searches: Searches) -> _Choice:
    winners = [_winners(training, each, searches) for each in searched]
    finalists, prices = [each.finalists for each in winners], [each.price for each in winners]
    if settings.choice == "accurate":
        team = tuple(min(group, key=lambda each: each.prediction_error) for group in finalists)
        return _Choice(finalists, team, prices, [])
    judged = training.sample(JUDGED_ROWS, training.outputs[0])
    choice = JointChoice(judged, finalists, prices, partial(model_of, judged))
    team, ensembles = choice.best(), []
    for place, own in enumerate(winners):
        peers = Peers(own.good_beside(team[place]), training)
        # The plant's own model, by likelihood, needs no second opinion.
        is_alone = team[place].signals <= {*training.inputs, training.outputs[place]}
        if settings.refine and is_alone and team[place].criterion == "free run":
            ranked = peers.ranked(own.price, _if_short(training, settings))
            team = next(filter(choice.is_sound, (exchanged(team, place, each) for each in ranked)), team)
        ensembles.append(peers.ensemble_of((team[place],)))
    fronts = [front_of(choice.beside(team, place), team[place]) for place in range(len(team))]
    return _Choice(fronts, team, prices, ensembles)


def _if_short(training: Training, settings: NarxSettings) -> Training | None:
    return training if training.rows <= settings.search_rows and not training.from_prior.any() else None


def _winners(training: Training, searched: _Searched, searches: Searches) -> Winners:
    settings = searched.space.settings
    shortlist, short = Shortlist(searched.space, training), _if_short(training, settings)
    contest = Contest(training, searched.space.alphabet.output, shortlist.white_price, short)
    winners = contest.winners(*_finalists(training, searched, shortlist, searches))
    has_groups = group_count(settings.islands) > 1
    if not (short and has_groups and settings.refine) or winners.finalists[0].criterion != "free run":
        return winners
    groups = runs_of_groups(searched.main)[:MOST_PEERS]
    apart = (replace(searched, by_free_run=run, by_likelihood=None) for run in groups)
    return contest.with_opinions(winners, (_finalists(training, each, shortlist, searches)[0] for each in apart))


def _finalists(
    training: Training, searched: _Searched, shortlist: Shortlist, searches: Searches
) -> tuple[list[Finalist], list[Finalist]]:
    """Those by the free run, and those by likelihood."""
    free_run, likelihood = searched.by_free_run, searched.by_likelihood
    plain = (
        shortlist.finalists(_found(free_run, Genome), "free run", searches, put_forward(free_run, Refined))
        if free_run
        else []
    )
    likely = shortlist.finalists(_found(likelihood, Genome), "whitened", searches) if likelihood else []
    if free_run and any(finalist.leaves_only_noise for finalist in likely):
        likely += shortlist.refitted_with_noise(_found(free_run, Genome), searches)
    if searched.hidden:
        for (finalist,) in _wired_teams(
            training, searched.hidden, "free run" if free_run else "whitened", searched.main, searches
        ):
            (plain if finalist.criterion == "free run" else likely).append(finalist)
    if any(finalist.hidden for finalist in plain):
        plain = _charged_for_starts(plain, training, shortlist.white_price)
    blur = training.blur.get(searched.space.alphabet.output, 0.0)
    return [blurred(each, blur) for each in plain], [blurred(each, blur) for each in likely]


def _charged_for_starts(finalists: list[Finalist], training: Training, white: float) -> list[Finalist]:
    """One with hidden signals has paid for taking its start values from a few rows. So must any that is to beat it."""
    finalists, unpaid = list(finalists), [each for each in finalists if not each.hidden]
    while (best := best_of(finalists, white)) in unpaid and best.signals <= {*training.inputs, best.equation.output}:
        unpaid.remove(best)
        finalists[finalists.index(best)] = charged(best, error_in_use(training, best))
    return finalists


def _wired_teams(
    training: Training, space: HiddenSpace, criterion: Criterion, run: RunResult[Any], searches: Searches
) -> list[Team]:
    work = generation_work(space.settings, training.rows) * min(space.settings.islands, GROUP) * run.generations
    shortlist = WiredShortlist(space, training, criterion, _WALK_SHARE * work)
    return shortlist.teams(_found(run, Wired), put_forward(run, Wired), searches)


def _found(run: RunResult[Any], kind: type[Kind]) -> list[Kind]:
    return [candidate.genome for candidate in run.archive if isinstance(candidate.genome, kind)]
