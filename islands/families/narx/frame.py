"""An output's scaled data about one origin, and the way back to the user's units."""

from collections import Counter

import numpy as np

from islands.core.arrays import Floats, Ints
from islands.core.training import Training
from islands.families.narx.alphabet import Alphabet
from islands.families.narx.breeding.columns import Regression
from islands.families.narx.breeding.householder import solve_by_qr
from islands.families.narx.model.assembly import series_table
from islands.families.narx.model.equation import Equation, Factor, Term
from islands.fitting.equations.series import SeriesTable, compute_series


class Frame:
    """Each series is divided by its largest magnitude in the sample. Shifting it too would hide a sparse law."""

    def __init__(self, alphabet: Alphabet, origins: dict[str, float], sample: Training, required: Ints) -> None:
        self.alphabet = alphabet
        self.series = alphabet.about(origins)
        self.table = series_table(self.series, sample.names)
        largest = np.abs(compute_series(self.table, np.array(sample.signals))).max(axis=1)
        self.table["scale"] = 1 / np.where(largest > 0, largest, 1.0)
        self.output_origin = origins[alphabet.output]
        self.output_size = float(1 / self.table["scale"][0])
        # An equation about an operating point has a constant whatever its coefficients are.
        self.fixed = np.union1d(required, [0]) if self.output_origin else required
        """The terms that every structure holds."""

    def lay_out(self, training: Training, terms: Ints | None = None) -> tuple[Regression, SeriesTable]:
        """The scaled series on these rows, and their table. Given `terms`, only those that they read."""
        alphabet, training = self.alphabet, training.for_regression
        factors = slice(None) if terms is None else [0, *alphabet.factors_in(terms)]
        needed = np.unique(alphabet.factor_series[factors])
        table = self.table[needed]
        data = Regression(
            values=compute_series(table, np.array(training.signals)),
            weights=np.sqrt(training.weights * training.complete(alphabet.output_depth)),
            lag=training.lag,
            rows=training.weight,
            bits=alphabet.bits,
            factor_series=np.searchsorted(needed, alphabet.factor_series),
            factor_lag=alphabet.factor_lag.copy(),
        )
        return data, table

    def least_squares(self, data: Regression, terms: Ints) -> tuple[Ints, Floats, float]:
        """The independent terms, their scaled coefficients, and the one-step RMSE in the user's units."""
        coefficients, kept = np.zeros(len(terms)), np.zeros(len(terms), bool)
        error = solve_by_qr(data, np.array(terms, np.int64), coefficients, kept)
        return terms[kept], coefficients[kept], self.output_size * (error / data.rows) ** 0.5

    def equation(self, terms: Ints, coefficients: Floats) -> Equation:
        """In the user's units, with the output's own lags first and the constant last."""
        alphabet, spelled = self.alphabet, []
        for term, coefficient in zip(terms.tolist(), coefficients.tolist(), strict=True):
            numbers = alphabet.unpack(term)
            value = coefficient * self.output_size * self.table["scale"][alphabet.factor_series[numbers]].prod()
            factors = tuple(
                Factor(self.series[alphabet.factor_series[number]], alphabet.factors[number].lag, power)
                for number, power in Counter(numbers).items()
            )
            foreign = any(factor.series.signal != alphabet.output for factor in factors)
            order = (not numbers, len(numbers), foreign, numbers)
            spelled.append((order, Term(float(value if numbers else value + self.output_origin), factors)))
        return Equation(alphabet.output, tuple(term for _, term in sorted(spelled, key=lambda pair: pair[0])))
