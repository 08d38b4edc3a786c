"""What is to be found for one output: the data, the factors, the origins and the limits."""

import numpy as np

from islands.core.allowed_lags import allowed_lags, named_lags
from islands.core.arrays import Ints
from islands.core.errors import InputError
from islands.core.limits import MAX_TERMS
from islands.core.training import Training
from islands.families.narx.alphabet import Alphabet
from islands.families.narx.frame import Frame
from islands.families.narx.model.equation import Factor
from islands.families.narx.settings import NarxSettings
from islands.families.narx.shapes import choose_origins
from islands.families.narx.term_lists import read_terms
from islands.families.narx.terms import Grammar
from islands.fitting.survey.steps import REST_ROWS, is_step_test, is_two_level_test, with_rest
from islands.fitting.survey.survey import Survey, survey

_DEFAULT_LAG = 12
_LEAST_ROWS = 10
_BRED_TERMS = 20  # unless the user sets a limit; local moves take elites beyond it
_ROWS_PER_TERM = 3
_SHAPED_SHARE = 0.25  # of the factors drawn


def prepare(given: Training, settings: NarxSettings) -> tuple[Training, list["SearchSpace"]]:
    """The training data with enough history for every allowed lag, and each output's space."""
    rest = REST_ROWS * settings.survey
    allowed = allowed_lags(rested := with_rest(given, 2 * rest), settings, _DEFAULT_LAG)
    surveys = [Survey(output, allowed) for output in given.outputs]
    if settings.survey:
        unlimited = [name for name in given.inputs if settings.nu is None and name not in named_lags(given, settings)]
        surveys = [survey(rested, output, allowed, unlimited) for output in given.outputs]
        if is_two_level_test(given) and not (settings.require or settings.forbid or settings.factors):
            settings = settings.model_copy(update={"degree": 1})
    lag = max(max(lags, default=0) for each in surveys for lags in each.lags.values())
    training = with_rest(given, (rest + lag) * settings.survey).with_history(lag, _LEAST_ROWS)
    return training, [SearchSpace(training, each, settings) for each in surveys]


class SearchSpace:
    """It holds only the rows that are searched, since it travels to every worker."""

    def __init__(self, training: Training, survey: Survey, settings: NarxSettings) -> None:
        self.settings, self.survey, output, lags = settings, survey, survey.output, survey.lags
        self.sample = training.sample(settings.search_rows, output)
        self.is_step_test = is_step_test(self.sample)
        self.alphabet = Alphabet(training, output, lags, settings)
        self.sample.for_regression.require_complete(self.alphabet.output_depth)
        origins = choose_origins(training, settings)
        required, self._forbidden = (
            read_terms(text, self.alphabet, origins[0], training.outputs)
            for text in (settings.require, settings.forbid)
        )
        self.allows_mean = not len(np.setdiff1d(required, [0])) and 0 not in self._forbidden
        """Whether a constant alone is an allowed equation."""
        self.frames = [Frame(self.alphabet, each, self.sample, required) for each in origins]
        fixed = self.frames[0].fixed
        self.max_terms = min(settings.max_terms or MAX_TERMS, self.sample.weight // _ROWS_PER_TERM)
        self.bred_terms = min(settings.max_terms or len(fixed) + _BRED_TERMS, self.max_terms)
        self._check(fixed)

    def grammar(self, frame: int, coupled: bool) -> Grammar:
        """Without `coupled`, no factor reads another output."""
        alphabet, fixed = self.alphabet, self.frames[frame].fixed
        numbers = np.arange(len(alphabet.factors))
        barred = np.array([self.survey.bars(factor.series.signal, factor.lag) for factor in alphabet.factors])
        allowed = (numbers > 0) & ~barred & (coupled | ~alphabet.couples)
        plain = numbers <= alphabet.terminals
        weights = allowed / (1 + np.array([self._age(factor) for factor in alphabet.factors]) / 6)
        if (allowed & ~plain).any():
            weights[~plain] *= _SHAPED_SHARE / (1 - _SHAPED_SHARE) * weights[plain].sum() / weights[~plain].sum()
        return Grammar(
            bits=alphabet.bits,
            degree=alphabet.degree,
            max_terms=self.bred_terms - len(fixed),
            excluded=np.union1d(fixed, self._forbidden),
            max_power=alphabet.max_power * allowed,
            draws=np.repeat(numbers, np.round(2 * weights / weights[allowed].min()).astype(int)),
            terminals=np.append(0, numbers[allowed & plain]),
            neighbours=alphabet.neighbours(),
        )

    def is_coupled(self, terms: Ints) -> bool:
        """Whether they read another output."""
        couples = self.alphabet.couples
        return bool(couples.any() and couples[self.alphabet.factors_in(terms)].any())

    def _age(self, factor: Factor) -> int:
        """Its lag, counted from its signal's dead time if that is nearer."""
        return min(abs(factor.lag - delay) for delay in [0, *self.survey.dead_times.get(factor.series.signal, [])])

    def _check(self, fixed: Ints) -> None:
        frame = self.frames[0]

        def first_name(terms: Ints) -> str:
            return frame.equation(terms[:1], np.ones(1)).terms[0].name

        if len(both := np.intersect1d(fixed, self._forbidden)):
            raise InputError(f"the term {first_name(both)} is forbidden, but `require` or `origin` needs it")
        if not len(fixed) and np.isin(np.arange(self.alphabet.terminals + 1), self._forbidden).all():
            raise InputError("the constant and every linear term are forbidden; allow one, or require a term")
        if len(fixed) > self.max_terms:
            raise InputError(f"{len(fixed)} terms are required, but the rows and --max-terms allow {self.max_terms}")
        independent = frame.least_squares(frame.lay_out(self.sample, fixed)[0], fixed)[0]
        if len(dependent := np.setdiff1d(fixed, independent)):
            raise InputError(f"in these data the required term {first_name(dependent)} repeats others; leave it out")
