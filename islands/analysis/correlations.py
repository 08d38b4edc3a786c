"""The correlation tests of Billings and Voon: whether a model's residual holds anything that could be modelled."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.fft import next_fast_len
from scipy.special import ndtri

from islands.analysis.spans import residuals, spans_of
from islands.core.arrays import Floats
from islands.core.errors import DivergenceError, InputError
from islands.core.records import Record
from islands.families.model import Model
from islands.fitting.choice.rules import ROUNDING_ERROR

LEAST_ROWS = 50
_LEVEL = 0.05  # for all lags and tests of one output together
_SLIGHT = 0.05  # a long record proves correlations that are too small to matter
_LAGS, _INPUT_LAGS = 25, 500  # beyond the model's own; and as far as a dead time that it has missed is looked for
_VERDICTS = {
    "exact": "The model fits exactly, up to rounding.",
    "follows an input": (
        "The residual follows an input, so the model misses some dynamics; try larger lags or a longer run."
    ),
    "nonlinear link": "The residual has a nonlinear link to an input: a term is missing, or the noise varies with it.",
    "not white": "No input explains the residual, but it isn't white: noise is coloured, or a disturbance unmeasured.",
    "only noise": "The residual looks like noise: these tests find nothing more to model.",
}

Kind = Literal["whiteness", "linear", "nonlinear"]


@dataclass(frozen=True, eq=False)
class Correlation:
    name: str
    kind: Kind
    values: Floats
    """From lag 0. That lag is NaN where it is trivial."""
    limit: float

    @property
    def largest(self) -> float:
        return float(np.nanmax(np.abs(self.values)))

    @property
    def passed(self) -> bool:
        return self.largest <= self.limit


@dataclass(frozen=True)
class ResidualTests:
    residual: Literal["one-step", "free-run"]
    """The smaller one. A right model whitens the first if noise enters the plant, and the second for sensor noise."""
    tests: list[Correlation]
    """There are none if the residual is only rounding."""

    @property
    def worst_first(self) -> list[Correlation]:
        return sorted(self.tests, key=lambda test: -test.largest / test.limit)

    @property
    def verdict(self) -> str:
        return _VERDICTS[self.brief]

    @property
    def brief(self) -> str:
        """The verdict in a word or two."""
        failed = {test.kind for test in self.tests if not test.passed}
        if "linear" in failed or "nonlinear" in failed:
            return "follows an input" if "linear" in failed else "nonlinear link"
        return "not white" if failed else "only noise" if self.tests else "exact"


def residual_tests(model: Model[Any], records: Sequence[Record]) -> dict[str, ResidualTests]:
    """Test whether a model's residual on some records still holds anything that could be modelled.

    Returns, for each output, a `verdict` in words and the `tests`, each with its `name` and whether it `passed`.
    """
    pieces, found = spans_of(model, records), {}
    kinds = {"one-step": residuals(model, pieces, 1)}
    try:
        kinds["free-run"] = residuals(model, pieces, None)
    except DivergenceError:
        kinds["free-run"] = kinds["one-step"]
    lengths = [each.shape[1] for each in kinds["one-step"]]
    if sum(lengths) < LEAST_ROWS:
        raise InputError(f"the tests need {LEAST_ROWS} samples, and there are {sum(lengths)}")
    inputs = {
        name: np.concatenate([each.signals[name][model.start_rows :] for each in pieces]) for name in model.inputs
    }
    reach = sum(each.largest_lag for each in model.equations) if model.hidden else model.largest_lag
    for place, output in enumerate(model.outputs):
        one_step, free_run = (np.hstack(each)[place] for each in kinds.values())
        error = free_run if (free := free_run.std() < one_step.std()) else one_step
        exact = np.abs(error).max() < 10 * ROUNDING_ERROR * np.abs(model.ranges[output]).max()
        found[output] = ResidualTests(
            "free-run" if free else "one-step", [] if exact else _tests(error, inputs, lengths, reach)
        )
    return found


def _tests(error: Floats, inputs: dict[str, Floats], lengths: list[int], reach: int) -> list[Correlation]:
    """The model reads as far back as `reach`."""
    error, near = error - error.mean(), min(_LAGS, len(error) // 10)
    far = min(reach + near, len(error) // 2)
    counts = {"whiteness": near, "nonlinear": far, "linear": max(far, min(_INPUT_LAGS, len(error) // 10))}
    pairs: list[tuple[str, Kind, Floats, Floats, int]] = [("residual with itself", "whiteness", error, error, 1)]
    for name, signal in inputs.items():
        centred = signal - signal.mean()
        pairs += [
            (f"residual with {name}", "linear", error, centred, 0),
            (f"residual with {name}²", "nonlinear", error, centred**2, 0),
            (f"residual² with {name}²", "nonlinear", error**2, centred**2, 0),
            (f"residual with residual·{name}", "nonlinear", error, error * centred, 1),
        ]
    pairs = [pair for pair in pairs if all(np.ptp(each) > 1e-9 * np.abs(each).max() for each in pair[2:4])]
    tests, joins = [], np.repeat(np.cumsum(lengths), counts["linear"])  # zeros, so that no lag spans a gap
    for name, kind, now, past, first in pairs:
        lags = counts[kind]
        deviations = -ndtri(_LEVEL / (2 * len(pairs) * (lags + 1)))
        now, past = (
            np.insert((each - each.mean()) / np.linalg.norm(each - each.mean()), joins, 0) for each in (now, past)
        )
        values = _correlation(now, past, lags)
        values[:first] = np.nan
        # By Bartlett's formula, two slow signals correlate more by chance.
        spread = 1.0 if kind == "whiteness" else 2 * _correlation(now, now, near) @ _correlation(past, past, near) - 1
        tests.append(
            Correlation(name, kind, values, max(float(deviations * np.sqrt(max(spread, 1) / len(error))), _SLIGHT))
        )
    return tests


def _correlation(now: Floats, past: Floats, lags: int) -> Floats:
    size = next_fast_len(len(now) + lags, real=True)
    return np.fft.irfft(np.fft.rfft(now, size) * np.fft.rfft(past, size).conj(), size)[: lags + 1]
