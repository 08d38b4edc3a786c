"""Equations in the user's terms, as the flat arrays that compiled code reads."""

from collections.abc import Sequence

import numpy as np

from islands.core.arrays import Floats
from islands.families.narx.model.equation import Equation, Series
from islands.fitting.equations.series import SeriesTable, tabulate
from islands.fitting.equations.structure import Structure


def series_of(equations: Sequence[Equation]) -> list[Series]:
    """Each once, in the order of a structure's series."""
    return list(dict.fromkeys(factor.series for equation in equations for factor in equation.factors))


def series_table(series: Sequence[Series], signals: Sequence[str]) -> SeriesTable:
    return tabulate((signals.index(s.signal), s.shape, s.difference, s.origin, s.width) for s in series)


def assemble(equations: Sequence[Equation], signals: Sequence[str]) -> tuple[Structure, Floats]:
    """The structure and the coefficients, for a table whose rows are these signals and then the series."""
    terms = [term for equation in equations for term in equation.terms]
    factors = [factor for term in terms for factor in term.factors for _ in range(factor.power)]
    numbers = {series: number for number, series in enumerate(series_of(equations))}
    structure = Structure(
        series=series_table(list(numbers), signals),
        first_series=len(signals),
        targets=np.array([signals.index(equation.output) for equation in equations], np.int64),
        offsets=np.zeros(len(equations)),
        units=np.ones(len(equations)),
        first_term=np.cumsum([0] + [len(equation.terms) for equation in equations]),
        first_factor=np.cumsum([0] + [term.degree for term in terms]),
        factor_series=np.array([numbers[factor.series] for factor in factors], np.int64),
        factor_lag=np.array([factor.lag for factor in factors], np.int64),
    )
    return structure, np.array([term.coefficient for term in terms], np.float64)
