"""Corrects a simulator's rows by the measured ones before any fit uses them, or sets them aside."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from islands.core.arrays import Floats
from islands.core.expressions import Sample
from islands.core.records import stretches
from islands.core.training import Training
from islands.fitting.evidence.correction import Correction
from islands.fitting.evidence.diagnosis import diagnose

# All together, the errors left in the corrected rows may weigh as much as the noise of so many measured samples.
_NOISY_SAMPLES = 3.0


@dataclass(frozen=True)
class Calibration:
    training: Training
    """With the corrected rows, and with sentences that say what was done."""
    most_worths: dict[str, float]
    """By output, the most measured samples that they can count as. It is 0 where they were set aside."""


def calibrate(training: Training, candidates: Mapping[str, Sequence[Sample]], all_read: bool = False) -> Calibration:
    """`candidates` has the regressors that each output's model may read, or with `all_read` those that it must."""
    signals, worths, notes, reaches = training.signals.copy(), dict.fromkeys(training.outputs, math.inf), [], []
    for output in training.outputs:
        subject = "The simulator" if len(training.outputs) == 1 else f"The simulator's {output!r}"
        verdict = diagnose(training, output, candidates[output], all_read)
        if verdict == "useless":
            worths[output] = 0.0
        elif isinstance(verdict, Correction):
            corrected, worths[output] = _corrected(training, verdict)
            if worths[output]:
                signals[training.names.index(output)] = corrected
                reaches.append(verdict.reach)
                notes += [f"{subject} was corrected by {_listed(verdict.flaws)}."] if verdict.flaws else []
        if not worths[output]:
            notes.append(f"{subject} was set aside, since no correction of it helps to explain the measured samples.")
    known = np.isfinite(signals.sum(axis=0))
    spans = [(start + a, start + b) for start, stop in training.spans for a, b in stretches(known[start:stop])]
    training = replace(training, signals=signals, prior_notes=tuple(notes), prior_reach=max(reaches, default=None))
    return Calibration(training.cut(spans, training.lag), worths)


def _corrected(training: Training, correction: Correction) -> tuple[Floats, float]:
    """The output's whole signal, and the most that its simulated rows are worth."""
    signal, doubt = training.signals[training.names.index(correction.surrogate.output)].copy(), 0.0
    for start, stop in training.spans:
        if training.from_prior[start]:
            span = dict(zip(training.names, training.signals[:, start:stop], strict=True))
            signal[start:stop], span_doubt = correction.applied(span)
            doubt = max(doubt, span_doubt)
    return signal, _NOISY_SAMPLES / doubt if doubt else math.inf


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
