"""From training data and the user's equations to a model: a search on the islands, then the choice."""

from dataclasses import dataclass, replace

from islands.core.errors import InputError, listed
from islands.core.expressions import Named, nodes
from islands.core.limits import MAX_SUBSTEPS
from islands.core.training import Training
from islands.families.family import Searches
from islands.families.fit import Fit, GroupFit, Member
from islands.families.model import errors_of, pooled_error
from islands.families.physical import descent
from islands.families.physical.elites import Solution
from islands.families.physical.equations_file import read_physics
from islands.families.physical.finalists import Polished, finalists_from, history_for, repeatably, winners_among
from islands.families.physical.model import PhysicalModel
from islands.families.physical.moves import Space
from islands.families.physical.runs import Runs
from islands.families.physical.search import ParameterSearch
from islands.families.physical.settings import PhysicalSettings
from islands.families.physical.system import System
from islands.families.physical.terms import with_additions
from islands.fitting.choice import rules
from islands.runner.loop import RunResult

_SEARCH_ROWS = 4000
_MOST_FINALISTS = 12
_TIED = 1e-4  # of the error
_POOR = 0.5  # of an output's deviation
_DIVERGING = f"the equations diverge from the parameters' starts, even in {MAX_SUBSTEPS:,} steps for each sample"
_CURE = "check their signs and units, and if a state is far faster than a sample, give it an equation for its rest"


def fit_parameters(given: Training, settings: PhysicalSettings, searches: Searches) -> Fit:
    model = _written_model(given, settings)
    training, sample = history_for(model, given), history_for(model, given, _SEARCH_ROWS)
    with repeatably():
        substeps = descent.substeps_for(Runs(model, sample), model.number_values)
    space = Space(replace(model, substeps=substeps or 1), sample, settings)
    run = searches.run(given.outputs, ParameterSearch(space))
    polish = _Polish(space.model, training, sample.rows == training.rows)
    found = [each for fits in searches.each(polish, [None, *_contenders(run, space)]) for each in fits]
    if not found:
        raise InputError(f"{_DIVERGING}, and from all others that were tried; {_CURE}")
    front, chosen = winners_among(_start_first(found), rules.white_price(training.rows, len(model.all_signals)))
    members = [_member(each, given) for each in front]
    trade_off = [(member.figures["free_run_rmse"], member.figures["added_terms"]) for member in members]
    group = GroupFit(members, [each is chosen for each in front].index(True), trade_off, run)
    warnings = [f"{_DIVERGING}, so the fit is from other values; if it is poor, {_CURE}"] * (substeps is None)
    notes = _notes(chosen, settings) + _left_out(training, given)
    return Fit([group], settings, given, warnings + _doubts(chosen.model, given), notes)


def _written_model(training: Training, settings: PhysicalSettings) -> PhysicalModel:
    """With the parameters at their starts."""
    if not settings.equations:
        raise InputError("--method physical fits your own equations; give them with --equations FILE.toml")
    if training.from_prior.any():
        raise InputError("your own equations take the place of a prior; leave out --prior")
    parameters, equations = read_physics(settings.equations, training.outputs)
    system = System(training.inputs, equations, parameters, training.sample_time, 1)
    used = {node.name for node in nodes(*system.written.values()) if isinstance(node, Named)}
    if unused := [each.name for each in parameters if not (each.fixed or each.name in used)]:
        raise InputError(f"no formula has the parameter {listed(unused)}; use it, or take it out")
    hidden, by_name = [name for name in system.order if name not in training.outputs], {e.output: e for e in equations}
    return PhysicalModel(
        training.inputs,
        tuple(by_name[name] for name in (*hidden, *training.outputs)),
        training.ranges | dict.fromkeys(hidden, (0.0, 1.0)),
        training.sample_time,
        parameters=parameters,
    )


def _contenders(run: RunResult[Solution], space: Space) -> list[Solution]:
    """The archive's best, and other islands' too, since a minimum may owe its lead to the integrator's error."""
    leaders = sorted((each.genome for island in run.leaders for each in island), key=lambda each: each.error)
    if not leaders:
        return []
    price = space.price_among(leaders)
    ranked = sorted(leaders, key=lambda each: rules.score(each.error, each.complexity, price))
    different = list({(each.additions, f"{each.error:.2e}"): each for each in reversed(ranked)}.values())
    best = sorted(different, key=ranked.index)[:3]
    simplest = sorted((each.genome for each in run.archive), key=lambda each: each.complexity)
    return list({each.key: each for each in (*best, *simplest)}.values())[:_MOST_FINALISTS]


@dataclass(frozen=True)
class _Polish:
    """Fits one solution to all rows. None stands for the user's own start."""

    model: PhysicalModel
    training: Training
    was_searched: bool

    def __call__(self, solution: Solution | None) -> list[Polished]:
        runs = Runs(with_additions(self.model, solution.additions if solution else ()), self.training)
        with repeatably():
            if solution and self.was_searched:
                return finalists_from(runs, solution.point, solution.complexity)
            values = solution.point.values if solution else self.model.number_values
            start = descent.started(runs, values, (solution or self.model).substeps)
            return finalists_from(runs, start, solution.complexity if solution else 0.0)


def _start_first(found: list[Polished]) -> list[Polished]:
    """Of fits that tie, the one from the user's start is kept. The others differ in what the data can't tell."""
    kept: list[Polished] = []
    for each in found:
        kind, error = (each.figures.criterion, each.figures.complexity), each.figures.held_out_error
        rivals = (other.figures for other in kept if (other.figures.criterion, other.figures.complexity) == kind)
        if all(error * (1 + _TIED) < other.held_out_error for other in rivals):
            kept.append(each)
    return kept


def _member(fitted: Polished, training: Training) -> Member:
    model = fitted.model
    one_step, free_run = (pooled_error(errors_of(model, training.records, steps).values()) for steps in (1, None))
    added = sum(len(each.added) for each in model.equations)
    figures = {"added_terms": added, "complexity": fitted.figures.complexity * len(model.outputs)}
    return Member(model, model.outputs, figures | {"one_step_rmse": one_step, "free_run_rmse": free_run})


def _doubts(model: PhysicalModel, training: Training) -> list[str]:
    """A drift that is the noise's can leave a right model a large error."""
    errors, found = errors_of(model, training.records, None), []
    for name in (each for each in model.outputs if each not in model.fitted_by_likelihood):
        if errors[name] > _POOR * training.signal(name).std():
            found.append(
                f"these equations leave most of {name!r} unexplained, so don't trust their parameters; "
                "check the formulas, the starts and the sample time, or try --add-terms"
            )
    return found


def _left_out(fitted: Training, given: Training) -> list[str]:
    if fitted.rows == (rows := given.rows_with_history(fitted.lag)):
        return []
    return [f"Of the {rows:,} rows, {fitted.rows:,} were fitted, and the standard errors are theirs."]


def _notes(chosen: Polished, settings: PhysicalSettings) -> list[str]:
    if any(each.added for each in chosen.model.equations):
        return []
    if settings.add_terms:
        return ["No further term pays for itself."]
    return (
        [] if chosen.figures.leaves_only_noise else ["More than noise is left; --add-terms looks for what is lacking."]
    )
