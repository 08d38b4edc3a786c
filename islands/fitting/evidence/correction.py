"""What makes one simulated output agree with the measured one: how it is applied, and how it is told."""

import math
from dataclasses import dataclass

import numpy as np

from islands.core.arrays import Floats
from islands.core.expressions import Sample
from islands.fitting.evidence.mismatch import Mismatch, Rows
from islands.fitting.evidence.surrogate import Surrogate

_ROOM = 30.0  # deviations from its mean, at which a corrected run has run away


@dataclass(frozen=True, eq=False)
class Correction:
    surrogate: Surrogate
    delay: int
    regressors: list[Sample]
    """Of the smooth error. They include the delayed simulator's."""
    mismatch: Mismatch | None
    """None if the simulator stands as it is."""

    @property
    def reach(self) -> int:
        """The largest lag that the corrected simulator reads."""
        return max(each.lag for each in self.regressors)

    @property
    def flaws(self) -> list[str]:
        """In words. The plant is the gain times the simulator, plus the offset."""
        if self.mismatch is None:
            return []
        shift, log_gain, log_pace = self.mismatch.adjustment
        offset = shift - math.expm1(log_gain) * self.surrogate.mean
        flaws = {
            f"a gain of {math.exp(log_gain):.3g}": log_gain,
            f"an offset of {offset:.3g}": offset,
            f"a pace of {math.exp(log_pace):.2g} times its own": log_pace,
            f"a delay of {self.delay} sample{'s' * (abs(self.delay) > 1)}": self.delay,
            "a smooth change to each step": self.mismatch.account.error.variance,
        }
        return [text for text, size in flaws.items() if size]

    def applied(self, signals: dict[str, Floats]) -> tuple[Floats, float]:
        """The corrected output of one simulated span, and the doubt about its steps, in variances of the noise.

        The output is NaN where it is unknown, and the doubt is infinite if it runs away.
        """
        found, name = self.mismatch, self.surrogate.output
        if found is None:
            return signals[name], 0.0
        output = np.full(len(signals[name]), np.nan)
        known = np.arange(max(self.delay, 0), len(output) + min(self.delay, 0))
        if len(known) <= self.reach:
            return output, 0.0
        output[known] = self.surrogate.scaled(signals[name], found.adjustment)[known - self.delay]
        rows = Rows(signals | {name: output}, known[self.reach :])
        if (found.adjustment.log_pace or found.account.error.variance) and not self._rerun(rows, found):
            return output, math.inf
        effects = self.surrogate.effects(rows.points(self._own_regressors), found.adjustment, found.widths)
        return output, found.doubt(rows.points(self.regressors), effects) / found.account.noise

    @property
    def _own_regressors(self) -> list[Sample]:
        return self.surrogate.delayed_regressors(self.delay)

    def _rerun(self, rows: Rows, found: Mismatch) -> bool:
        """A change to each step feeds back, so the output is simulated again, in place. False if it runs away."""
        surrogate, adjustment, own = self.surrogate, found.adjustment, self._own_regressors
        output = rows.signals[surrogate.output]
        # What the surrogate misses of the simulator is kept.
        missed = output[rows.numbers] - surrogate.predict(rows.points(own), adjustment._replace(log_pace=0.0))
        room = _ROOM * math.exp(adjustment.log_gain) * surrogate.deviation
        for number, rest in zip(rows.numbers, missed * math.exp(adjustment.log_pace), strict=True):
            row = Rows(rows.signals, np.array([number]))
            step = surrogate.predict(row.points(own), adjustment) + found.error_at(row.points(self.regressors))
            output[number] = step[0] + rest
            if not abs(output[number] - surrogate.mean - adjustment.shift) < room:
                return False
        return True
