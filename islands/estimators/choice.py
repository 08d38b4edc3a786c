"""Picks one equation from an output's archive, on the training data alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from islands.core.records import Record
from islands.core.search import Candidate
from islands.narx.equation import Equation
from islands.narx.frame import Frame
from islands.narx.scoring import ROUNDING_ERROR
from islands.narx.search import Genome, NarxSearch


@dataclass(frozen=True)
class Finalist:
    """A member of the front, fitted on every training row. Errors are RMSEs in the output's units."""

    equation: Equation
    complexity: float
    one_step_error: float


def finalists(search: NarxSearch, archive: Sequence[Candidate[Genome]]) -> list[Finalist]:
    """In order of complexity."""
    front = []
    for number, origins in enumerate(search.origins):
        frame = Frame(search.alphabet, origins, search.training)
        for candidate in archive:
            if candidate.genome.frame == number:
                terms, coefficients, error = frame.least_squares(candidate.genome.terms)
                error = max(error, ROUNDING_ERROR * search.frames[-1].output_size)
                front.append(Finalist(frame.equation(terms, coefficients), candidate.objectives[1], error))
    return sorted(front, key=lambda finalist: finalist.complexity)


def choose(search: NarxSearch, front: Sequence[Finalist], records: Sequence[Record]) -> int:
    if search.settings.choice == "accurate":
        return min(range(len(front)), key=lambda i: front[i].one_step_error)
    rows = search.sample.rows_with_history(search.sample.lag)
    alphabet = search.alphabet
    price = math.log(rows) + 2 * math.log(math.comb(len(alphabet.factors) + alphabet.degree, alphabet.degree))
    scores = [2 * rows * math.log(each.one_step_error) + price * len(each.equation.terms) for each in front]
    return scores.index(min(scores))
