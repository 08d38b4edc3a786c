"""From training data to a NARX model: a survey and two searches for each output, then the choice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from islands.core.errors import IslandsError
from islands.core.training import Training
from islands.families.family import Searches
from islands.families.fit import Fit
from islands.families.narx.genome import Genome
from islands.families.narx.refinement.finalists import Shortlist
from islands.families.narx.results import Results, model_of
from islands.families.narx.search import LIKELIHOODS, NarxSearch
from islands.families.narx.search_space import SearchSpace, prepare
from islands.families.narx.settings import NarxSettings
from islands.fitting.choice.joint import JointChoice, Team
from islands.fitting.choice.rules import JUDGED_ROWS, Finalist, contest, front_of, price_among
from islands.fitting.evidence.worth import weighed
from islands.runner.loop import RunResult

_ASIDE_SHARE, _LEAST_GENERATIONS = 6, 10  # the search by likelihood gets a sixth, since a plant's own model is short


@dataclass(frozen=True)
class _Searched:
    """Under feedback there is no search by the free run, which would find the controller."""

    space: SearchSpace
    by_free_run: RunResult[Genome] | None
    by_likelihood: RunResult[Genome] | None


def fit_equations(given: Training, settings: NarxSettings, searches: Searches) -> Fit:
    given = weighed(given, settings, settings.prior_worth, settings.corrects_prior)
    training, spaces = prepare(given, settings)
    searched = [_search(space, searches) for space in spaces]
    fronts, team = _choose(training, searched, settings)
    results = Results(given, team, [space.survey for space in spaces])
    groups = [
        results.group(place, front, each.by_free_run or each.by_likelihood)
        for place, (front, each) in enumerate(zip(fronts, searched, strict=True))
    ]
    worths = dict.fromkeys(given.outputs, given.prior_worth) if given.from_prior.any() else {}
    return Fit(groups, settings, given, results.warnings(), results.notes(), prior_worths=worths)


def _search(space: SearchSpace, searches: Searches) -> _Searched:
    settings, outputs = space.settings, [space.alphabet.output]
    if not settings.refine:
        return _Searched(space, searches.run(outputs, NarxSearch(space)), None)
    likelihood = NarxSearch(space, LIKELIHOODS)
    if space.survey.loops:
        return _Searched(space, None, searches.run(outputs, likelihood))
    generations = max(settings.generation_limit // _ASIDE_SHARE, _LEAST_GENERATIONS)
    aside = {"islands": len(likelihood.kinds), "generations": generations, "edges": None, "target_error": None}
    plain = searches.run(outputs, NarxSearch(space))
    return _Searched(space, plain, searches.run(outputs, likelihood, "likelihood", settings.model_copy(update=aside)))


def _choose(
    training: Training, searched: Sequence[_Searched], settings: NarxSettings
) -> tuple[list[list[Finalist]], Team]:
    """Each output's front, and its chosen finalist."""
    finalists, prices = [], []
    for each in searched:
        shortlist = Shortlist(each.space, training)
        plain = shortlist.finalists(_genomes(each.by_free_run), "free run") if each.by_free_run else []
        likely = shortlist.finalists(_genomes(each.by_likelihood), "whitened") if each.by_likelihood else []
        if each.by_free_run and any(finalist.leaves_only_noise for finalist in likely):
            likely += shortlist.refitted_with_noise(_genomes(each.by_free_run))
        if not (group := contest(plain, likely, shortlist.white_price)):
            raise IslandsError(
                f"no model of {each.space.alphabet.output!r} stays bounded in a free run; require fewer terms"
            )
        finalists.append(group)
        prices.append(price_among(group, shortlist.white_price))
    if settings.choice == "accurate":
        return finalists, tuple(min(group, key=lambda each: each.prediction_error) for group in finalists)
    judged = training.sample(JUDGED_ROWS, training.outputs[0])
    choice = JointChoice(judged, finalists, prices, partial(model_of, judged))
    team = choice.best()
    return [front_of(choice.beside(team, place), team[place]) for place in range(len(team))], team


def _genomes(run: RunResult[Genome]) -> list[Genome]:
    return [candidate.genome for candidate in run.archive]
