"""Reads the user's list of regressors."""

import re

from islands.core.errors import InputError
from islands.core.expressions import Sample
from islands.core.limits import MAX_LAG
from islands.core.training import Training

MAX_REGRESSORS = 50


def read_regressors(text: str, training: Training) -> list[Sample]:
    """An input's bare name stands for its present value."""
    regressors = []
    for entry in filter(None, map(str.strip, text.split(","))):
        match = re.fullmatch(r"(.*?)\s*\[\s*k\s*(?:-\s*(\d{1,9})\s*)?\]", entry)
        name, lag = (match[1], int(match[2] or 0)) if match and entry not in training.names else (entry, 0)
        if name not in training.names:
            raise InputError(f"the regressor {entry!r} must be one of {list(training.names)} with a lag, as in u[k-3]")
        if not (least := int(name in training.outputs)) <= lag <= MAX_LAG:
            raise InputError(f"the regressor {entry!r} needs a lag from {least} to {MAX_LAG}")
        regressors.append(Sample(name, lag))
    if not 1 <= len(set(regressors)) <= MAX_REGRESSORS:
        raise InputError(f"{len(set(regressors))} regressors are impossible; give 1 to {MAX_REGRESSORS}")
    return list(dict.fromkeys(regressors))
