"""Simulated plants with known equations, for the demo, tests and benchmarks."""

from dataclasses import dataclass

import numpy as np

from islands.core.errors import DivergenceError
from islands.core.expressions import Sample
from islands.core.records import Record

_SETTLING_ROWS = 100
_DRAWS = 100

# A coefficient, the lags of u and the lags of y. A repeated lag is a power.
PlantTerm = tuple[float, tuple[int, ...], tuple[int, ...]]


@dataclass(frozen=True)
class Plant:
    """A simulated plant: y[k] as a sum of `terms`, driven by uniform noise u of some `amplitude`.

    A term is (coefficient, lags of u, lags of y). Noise levels are Gaussian deviations. `record(rows, seed)` runs it.
    """

    terms: tuple[PlantTerm, ...]
    amplitude: float = 1.0
    slow_input: bool = False
    """Filter the input by 1/(1 - 0.8/z)^2."""
    equation_noise: float = 0.0
    """Enters the recursion."""
    output_noise: float = 0.0
    """Is added afterwards."""

    @property
    def coefficients(self) -> dict[str, float]:
        """By each term's name in an equation."""
        return {"*".join(_spell("u", u) + _spell("y", y)) or "1": value for value, u, y in self.terms}

    def __str__(self) -> str:
        law = " + ".join(f"{value:g}*{term}" for term, value in self.coefficients.items())
        return f"y[k] = {law}" + (f" + noise of deviation {self.equation_noise:g}" if self.equation_noise else "")

    def record(self, rows: int, seed: int) -> Record:
        """So many rows of the signals u and y; one seed gives one record.

        An input that drives the plant itself unstable is drawn again.
        """
        generator = np.random.default_rng(seed)
        total = rows + _SETTLING_ROWS
        for _ in range(_DRAWS):
            u = generator.uniform(-1, 1, total).tolist()
            if self.slow_input:
                for k in range(2, total):
                    u[k] += 1.6 * u[k - 1] - 0.64 * u[k - 2]
            inputs = self.amplitude * np.array(u) / (np.abs(u).max() if self.slow_input else 1.0)
            y = np.array(self._respond(inputs.tolist(), generator.normal(0, self.equation_noise, total).tolist()))
            if np.abs(y).max() < 1e12:
                y += generator.normal(0, self.output_noise, total)
                return Record({"u": inputs[-rows:], "y": y[-rows:]}, "the simulated plant")
        raise DivergenceError(f"the plant diverged on each of {_DRAWS} inputs of {rows} rows")

    def _respond(self, u: list[float], y: list[float]) -> list[float]:
        for k in range(max(max((0, *u_lags, *y_lags)) for _, u_lags, y_lags in self.terms), len(y)):
            for product, u_lags, y_lags in self.terms:
                for lag in u_lags:
                    product *= u[k - lag]
                for lag in y_lags:
                    product *= y[k - lag]
                y[k] += product
        return y


def _spell(signal: str, lags: tuple[int, ...]) -> list[str]:
    samples = {lag: str(Sample(signal, lag)) for lag in sorted(lags)}
    return [text if lags.count(lag) == 1 else f"{text}^{lags.count(lag)}" for lag, text in samples.items()]


_SLOW_TERMS = ((0.5, (), (1,)), (0.8, (2,), ()), (1.0, (1, 1), ()), (-0.05, (), (2, 2)), (0.5, (), ()))

PLANTS = {
    "A": Plant(((-1.7, (), (1,)), (-0.8, (), (2,)), (1.0, (1,), ()), (0.81, (2,), ())), equation_noise=0.1),
    "B": Plant(((0.8, (), (1,)), (0.4, (1,), ()), (0.4, (1, 1), ()), (0.4, (1, 1, 1), ())), equation_noise=0.02),
    "C": Plant(
        ((0.2, (), (1, 1, 1)), (0.7, (1,), (1,)), (0.6, (2, 2), ()), (-0.7, (2, 2), (2,)), (-0.5, (), (2,))),
        equation_noise=0.01,
    ),
    "D": Plant(_SLOW_TERMS, slow_input=True, equation_noise=0.02),
    "E": Plant(_SLOW_TERMS, slow_input=True, output_noise=0.05),
    "F": Plant(((0.75, (), (2,)), (0.25, (2,), ()), (-0.2, (2,), (2,))), output_noise=0.03),
    # Equation 9 of Patelli and Ferariu.
    "paper": Plant(((0.2, (), (1,)), (1.5, (1, 1), ()), (1.0, (2, 2), ()), (1.0, (3, 3, 3), ())), amplitude=100),
}
